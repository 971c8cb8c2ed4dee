// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A slug for a name of any spelling.

/// It leaves room for a tool's own name in the 46 characters of `<slug>_<tool>`.
const LONGEST: usize = 24;
const ACCENTED: &str = "àáâãäåçèéêëìíîïñòóôõöøùúûüýÿß";
const UNACCENTED: &str = "aaaaaaceeeeiiiinoooooouuuuyys";

/// `My_Notes` is `my-notes`.
pub(super) fn of(name: &str) -> String {
    let unaccent =
        |c| ACCENTED.chars().zip(UNACCENTED.chars()).find(|(accented, _)| *accented == c);
    let plain: String =
        name.to_lowercase().chars().map(|c| unaccent(c).map_or(c, |(_, plain)| plain)).collect();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").chars().take(LONGEST).collect();
    if slug.is_empty() { "server".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

/// `wanted`, or the first of `wanted-2`, `wanted-3`... that may be used.
pub(super) fn free(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut slug = wanted.to_owned();
    for number in 2.. {
        if !is_taken(&slug) && !authority::is_reserved(&slug) {
            break;
        }
        slug = format!("{wanted}-{number}");
    }
    slug
}
