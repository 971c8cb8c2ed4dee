// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The path patterns of REUSE.toml and .gitignore.

/// Whether `pattern` matches all of `path`. `*` stops at a `/`, and `**` does not.
pub(super) fn matches(pattern: &str, path: &str) -> bool {
    let Some((literal, rest)) = pattern.split_once('*') else { return pattern == path };
    let Some(path) = path.strip_prefix(literal) else { return false };
    let (rest, reach) = match rest.strip_prefix('*') {
        // `**/` also stands for no folder at all.
        Some(rest) if rest.strip_prefix('/').is_some_and(|rest| matches(rest, path)) => {
            return true;
        }
        Some(rest) => (rest, path.len()),
        None => (rest, path.find('/').unwrap_or(path.len())),
    };
    (0..=reach).filter_map(|start| path.get(start..)).any(|tail| matches(rest, tail))
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn one_star_stays_in_its_folder_and_two_do_not() {
        assert!(matches("docs/*.md", "docs/é.md"));
        assert!(!matches("docs/*.md", "docs/deep/page.md"));
        assert!(matches("**/*.md", "README.md"));
        assert!(matches("**/*.md", "docs/deep/page.md"));
        assert!(!matches("**/*.md", "page.md.rs"));
        assert!(!matches("**/Cargo.lock", "NotCargo.lock"));
    }
}
