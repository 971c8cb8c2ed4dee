// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `reader` role: patterns that match a server's read-only tools and no others.

use std::collections::BTreeSet;

use authority::{DeclaredRole, Pattern, check_patterns};
use mcp_catalog::{Hint, ToolSpec};
use serde_json::Value;

use super::{Draft, ToolCount};

/// The role whose tools run without asking.
pub const READER: &str = "reader";

impl Draft {
    /// Fills in the `reader` role from the server's tools. `also_offers` has the other capabilities
    /// that it announced, such as `prompts`.
    pub fn learn(&mut self, tools: &[ToolSpec], also_offers: &[&str]) {
        let listed_in = |key, name: &str| {
            let list = self.entry.field(key).and_then(Value::as_array);
            list.map(|names| names.iter().any(|listed| listed == name))
        };
        let was_on = |name| {
            listed_in("enabled_tools", name).unwrap_or(true)
                && !listed_in("disabled_tools", name).unwrap_or(false)
        };
        let names = tools.iter().filter(|tool| only_reads(tool)).map(ToolSpec::name);
        let names: BTreeSet<_> = names.filter(|name| was_on(name)).collect();
        let patterns = patterns(&Vec::from_iter(names.iter().copied()));
        if tools.iter().any(|tool| !was_on(tool.name())) {
            self.notes.push("the tools that its client had turned off now ask".to_owned());
        }
        if !also_offers.is_empty() {
            let more = also_offers.join(" and ");
            self.notes
                .push(format!("to pass on its {more}, add them to `capabilities` and to a role"));
        }
        self.tools = Some(ToolCount { all: tools.len(), read_only: names.len() });
        self.service.roles.insert(READER.to_owned(), DeclaredRole::Tools(patterns));
    }
}

fn only_reads(tool: &ToolSpec) -> bool {
    tool.hint(Hint::ReadOnly) == Some(true) && tool.hint(Hint::Destructive) != Some(true)
}

/// The names are a server's, so one such as `*` must not become a wildcard. Names that do not fit
/// in a role are left out, and so ask.
fn patterns(names: &[&str]) -> Vec<String> {
    let is_literal =
        |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let each = names.iter().map(|&name| if is_literal(name) { name.into() } else { escaped(name) });
    let mut patterns: Vec<String> = each.filter(|pattern| fits(pattern)).collect();
    if check_patterns(&patterns).is_empty() {
        return patterns;
    }
    patterns.clear();
    for name in names.iter().map(|name| escaped(name)).filter(|pattern| fits(pattern)) {
        match patterns.last_mut() {
            Some(last) if fits(&format!("{last}|{name}")) => last.extend(["|", &name]),
            _ => patterns.push(name),
        }
        if !check_patterns(&patterns).is_empty() {
            patterns.pop();
            break;
        }
    }
    patterns
}

fn fits(pattern: &str) -> bool {
    Pattern::new(pattern).is_ok() && check_patterns(&[pattern.to_owned()]).is_empty()
}

fn escaped(name: &str) -> String {
    let escape = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '-' => c.to_string(),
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
        let patterns = Patterns::new(patterns(&names)).unwrap();
        assert!(names.iter().all(|name| patterns.find(name).is_some()));
        assert!(["delete", "get_x", "a", "a_b"].iter().all(|name| patterns.find(name).is_none()));
    }

    #[test]
    fn many_names_are_packed_into_a_valid_role() {
        for (count, all_fit) in [(300, true), (2000, false)] {
            let names: Vec<_> = (0..count).map(|n| format!("get.thing_{n}")).collect();
            let packed = patterns(&names.iter().map(String::as_str).collect::<Vec<_>>());
            assert_eq!(check_patterns(&packed), []);
            let packed = Patterns::new(packed).unwrap();
            assert_eq!(packed.find(&names[count - 1]).is_some(), all_fit);
            assert!(packed.find(&names[0]).is_some() && packed.find("get_thing_0").is_none());
        }
    }
}
