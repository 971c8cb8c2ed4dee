// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The roles of an imported service: its read-only tools, and those that its client had on.

use std::collections::BTreeSet;

use authority::{DeclaredRole, Pattern, check_patterns};
use mcp_catalog::{Hint, ToolSpec};
use serde_json::json;

use super::{Draft, ToolCount};
use crate::restrictions::stands_for;

/// The role whose tools run without asking.
pub const READER: &str = "reader";
/// The role that takes the place of `all` where the client had some tools off.
pub const ENABLED: &str = "enabled";

impl Draft {
    /// Fills in the `reader` role from the server's tools. `also_offers` has the other capabilities
    /// that it announced, such as `prompts`.
    pub fn learn(&mut self, tools: &[ToolSpec], also_offers: &[&str]) {
        // A rule may spell a tool otherwise than its server does, as `a_b` for `a.b`.
        let off = &mut self.entry.restrictions.off;
        for tool in tools.iter().map(ToolSpec::name) {
            if off.iter().any(|name| stands_for(name, tool)) && !tool.chars().all(is_plain) {
                off.push(tool.to_owned());
            }
        }
        if let Err(why) = self.restrict() {
            self.service.roles.insert(ENABLED.to_owned(), DeclaredRole::Tools(Vec::new()));
            self.notes.push(format!("`{ENABLED}` is empty, since {why}"));
        }
        let restrictions = &self.entry.restrictions;
        let names = tools.iter().filter(|tool| only_reads(tool)).map(ToolSpec::name);
        let names: BTreeSet<_> =
            names.filter(|name| restrictions.is_on(name) && !restrictions.asks_for(name)).collect();
        let (patterns, _) = patterns(&Vec::from_iter(names.iter().copied()), Star::Itself);
        self.listed = tools.to_vec();
        if !also_offers.is_empty() {
            let more = also_offers.join(" and ");
            self.notes
                .push(format!("to pass on its {more}, add them to `capabilities` and to a role"));
        }
        self.tools = Some(ToolCount { all: tools.len(), read_only: names.len() });
        self.service.roles.insert(READER.to_owned(), DeclaredRole::Tools(patterns));
    }

    /// The tools before which its client asked the user, in words. They do not belong in `reader`.
    pub fn asked_for(&self) -> Option<String> {
        let restrictions = &self.entry.restrictions;
        if restrictions.asks_all_but.is_some() {
            return Some("its tools by default".to_owned());
        }
        let names =
            Vec::from_iter(BTreeSet::from_iter(restrictions.asks.iter().map(String::as_str)));
        (!names.is_empty()).then(|| format!("`{}`", names.join("`, `")))
    }

    /// Declares the role `enabled`, if any tool is off. The error is why no role can keep those off.
    pub(super) fn restrict(&mut self) -> Result<(), String> {
        let restrictions = &self.entry.restrictions;
        let role = if let Some(only) = &restrictions.only {
            let on = only.iter().map(String::as_str).filter(|name| restrictions.is_on(name));
            DeclaredRole::Tools(patterns(&Vec::from_iter(BTreeSet::from_iter(on)), Star::Itself).0)
        } else if restrictions.off.is_empty() {
            return Ok(());
        } else {
            let off = BTreeSet::from_iter(restrictions.off.iter().map(String::as_str));
            let (except, is_whole) = patterns(&Vec::from_iter(off), Star::AnyText);
            let role = serde_json::from_value(json!({"tools": ["*"], "except": except})).ok();
            role.filter(|_| is_whole).ok_or("the tools that are off do not fit in a role")?
        };
        self.service.roles.insert(ENABLED.to_owned(), role);
        Ok(())
    }
}

fn only_reads(tool: &ToolSpec) -> bool {
    tool.hint(Hint::ReadOnly) == Some(true) && tool.hint(Hint::Destructive) != Some(true)
}

/// What a `*` in a name stands for. A server's own names must not become wildcards.
#[derive(Clone, Copy, PartialEq)]
enum Star {
    Itself,
    AnyText,
}

/// Patterns for as many of the names as fit in a role, and whether that is all of them.
fn patterns(names: &[&str], star: Star) -> (Vec<String>, bool) {
    let is_literal = |name: &str| {
        name.chars().all(|c| is_plain(c) || c == '.')
            || (star == Star::AnyText && name.chars().all(|c| is_plain(c) || c == '*'))
    };
    let each = names.iter().map(|&it| if is_literal(it) { it.into() } else { escaped(it, star) });
    let mut patterns: Vec<String> = each.filter(|pattern| is_valid_pattern(pattern)).collect();
    if check_patterns(&patterns).is_empty() {
        let is_whole = patterns.len() == names.len();
        return (patterns, is_whole);
    }
    patterns.clear();
    let mut packed = 0;
    for name in
        names.iter().map(|name| escaped(name, star)).filter(|pattern| is_valid_pattern(pattern))
    {
        match patterns.last_mut() {
            Some(last) if is_valid_pattern(&format!("{last}|{name}")) => last.extend(["|", &name]),
            _ => patterns.push(name),
        }
        if !check_patterns(&patterns).is_empty() {
            patterns.pop();
            break;
        }
        packed += 1;
    }
    (patterns, packed == names.len())
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

fn is_valid_pattern(pattern: &str) -> bool {
    Pattern::new(pattern).is_ok() && check_patterns(&[pattern.to_owned()]).is_empty()
}

fn escaped(name: &str, star: Star) -> String {
    let escape = |c: char| match c {
        '*' if star == Star::AnyText => ".*".to_owned(),
        _ if is_plain(c) => c.to_string(),
        _ => format!("\\x{{{:x}}}", u32::from(c)),
    };
    name.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use authority::Patterns;

    use super::*;

    #[test]
    fn a_name_matches_itself_alone() {
        let names = ["*", "get_*", ".*", "a|delete", "(", "a.b", "two words", "日記"];
        let patterns = Patterns::new(patterns(&names, Star::Itself).0).unwrap();
        assert!(names.iter().all(|name| patterns.find(name).is_some()));
        assert!(["delete", "get_x", "a", "a_b"].iter().all(|name| patterns.find(name).is_none()));
    }

    #[test]
    fn many_names_are_packed_into_a_valid_role() {
        for (count, all_fit) in [(300, true), (2000, false)] {
            let names: Vec<_> = (0..count).map(|n| format!("get.thing_{n}")).collect();
            let listed: Vec<_> = names.iter().map(String::as_str).collect();
            let (packed, is_whole) = patterns(&listed, Star::Itself);
            assert_eq!(is_whole, all_fit);
            assert_eq!(check_patterns(&packed), []);
            let packed = Patterns::new(packed).unwrap();
            assert_eq!(packed.find(&names[count - 1]).is_some(), all_fit);
            assert!(packed.find(&names[0]).is_some() && packed.find("get_thing_0").is_none());
        }
    }
}
