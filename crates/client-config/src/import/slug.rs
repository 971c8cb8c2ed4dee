// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A slug for a name of any spelling.

/// It leaves room for a tool's own name in the 46 characters of `<slug>_<tool>`.
const LONGEST: usize = 24;

/// `My_Notes` is `my-notes`, and `Küche` is `kuche`.
pub(super) fn of(name: &str) -> String {
    // A symbol would be spelled out: `📁 Files` as `file-folder-files`. An accent may be a
    // character of its own, and must not split its word.
    let is_kept = |c: char| c.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&c);
    let plain = deunicode::deunicode(&name.replace(|c| !is_kept(c), " ")).to_lowercase();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").chars().take(LONGEST).collect();
    if slug.is_empty() { "server".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

/// `wanted`, or the first of `wanted-2`, `wanted-3`... that may be used.
pub(super) fn first_unused(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut slug = wanted.to_owned();
    for number in 2.. {
        if !is_taken(&slug) && !authority::is_reserved(&slug) {
            break;
        }
        slug = format!("{wanted}-{number}");
    }
    slug
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_any_script_gets_a_valid_slug() {
        for (name, slug) in [
            ("Straße (Łódź)", "strasse-lodz"),
            ("Заметки", "zametki"),
            ("日記", "ri-ji"),
            ("Ku\u{308}che", "kuche"),
            ("?!", "server"),
            ("abcdefghijklmnopqrstuvw xyz", "abcdefghijklmnopqrstuvw"),
        ] {
            assert_eq!(of(name), slug);
            assert_eq!(authority::check_service_slug(slug), Ok(()));
        }
    }

    #[test]
    fn a_symbol_is_not_spelled_out() {
        assert_eq!(of("🏠 Home Assistant™"), "home-assistant");
        assert_eq!(of("Ku\u{308}che"), "kuche");
    }
}
