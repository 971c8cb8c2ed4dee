// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The names that clients see: `<slug>_<tool>`, in `[A-Za-z0-9_-]{1,46}`.

use std::borrow::Cow;
use std::collections::HashSet;

/// Clients put a prefix of their own in front, and models take 64 characters.
const LONGEST: usize = 46;
const LONGEST_PREFIX: usize = 24;
const DIGEST: usize = 8;

/// The hub's own tools, which the services `find` and `call` could otherwise spell.
const RESERVED: [&str; 2] = ["find_tools", "call_tool"];

/// The exposed name of each of one service's tools or prompts, in order.
///
/// One that does not fit is cleaned, cut and given a digest of the original, so it depends neither
/// on the others nor on the order in which services connect.
pub(crate) fn expose(slug: &str, names: &[&str]) -> Vec<String> {
    let plain = |name: &str| {
        let exposed = format!("{slug}_{name}");
        let fits = exposed.len() <= LONGEST && name.chars().all(is_allowed);
        (fits && !RESERVED.contains(&exposed.as_str())).then_some(exposed)
    };
    let mut taken: HashSet<String> = names.iter().filter_map(|name| plain(name)).collect();
    let mut shorten = |name: &str| {
        // A service may have named one tool after another's short form.
        let mut forms = (0..).map(|attempt| short_form(slug, name, attempt));
        forms.find(|form| taken.insert(form.clone())).unwrap_or_default()
    };
    names.iter().map(|name| plain(name).unwrap_or_else(|| shorten(name))).collect()
}

/// What stands before the first `_` in a service's short forms. No slug holds a `_`.
pub(crate) fn short_prefix(slug: &str) -> Cow<'_, str> {
    if slug.len() <= LONGEST_PREFIX {
        return slug.into();
    }
    format!("{slug:.kept$}-{}", digest(slug), kept = LONGEST_PREFIX - DIGEST - 1).into()
}

/// Whether [`expose`] may have shortened it: such a name ends in a digest.
pub(crate) fn may_be_shortened(exposed: &str) -> bool {
    let last = exposed.rsplit_once('_').map_or("", |(_, last)| last);
    last.len() == DIGEST && last.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn short_form(slug: &str, name: &str, attempt: u32) -> String {
    let prefix = short_prefix(slug);
    let room = LONGEST - prefix.len() - DIGEST - 2;
    let clean = |c| if is_allowed(c) { c } else { '_' };
    let cleaned: String = name.chars().map(clean).take(room).collect();
    format!("{prefix}_{cleaned}_{}", digest(&format!("{attempt} {name}")))
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn digest(text: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    digest.as_ref().iter().take(DIGEST / 2).map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fit_and_stay_apart() {
        let long = "t".repeat(63);
        let squatter = short_form("s", "a.b", 0).split_off(2);
        let names = ["a_b", "a.b", "a b", "日記", &long, &format!("{long}x"), &squatter, "tools"];
        for slug in ["s", "find", &"s".repeat(60)] {
            let exposed = expose(slug, &names);
            assert_eq!(exposed.iter().collect::<HashSet<_>>().len(), names.len());
            for (name, own) in exposed.into_iter().zip(names) {
                assert!(may_be_shortened(&name) || name == format!("{slug}_{own}"), "{name}");
                assert!(name.len() <= LONGEST && name.chars().all(is_allowed), "{name}");
                assert!(!RESERVED.contains(&name.as_str()));
                assert_eq!(name.split_once('_').unwrap().0, short_prefix(slug));
            }
        }
    }

    #[test]
    fn a_short_form_does_not_depend_on_its_neighbours() {
        assert_eq!(expose("s", &["a_b", "a.b"]), ["s_a_b", &expose("s", &["a.b"])[0]]);
    }
}
