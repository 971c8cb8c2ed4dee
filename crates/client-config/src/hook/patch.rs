// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The files that an `apply_patch` patch touches.
//!
//! Codex and opencode each forgive different slips. A line that they might read differently is an
//! error here, so that neither can touch a file that is not on the list.

use super::paths::is_space;
use super::{Result, Unreadable};

/// What the lines after a header may be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Body {
    Nothing,
    NewFile,
    MoveOrChanges,
    Changes,
}

/// Each file that `patch` adds, updates, deletes, or moves from or to.
pub(super) fn files(patch: &str) -> Result<Vec<&str>> {
    let lines = Vec::from_iter(patch.trim().lines());
    let ["*** Begin Patch", lines @ .., "*** End Patch"] = lines.as_slice() else {
        let why = "the patch is not between the lines `*** Begin Patch` and `*** End Patch`";
        return Err(Unreadable(why.to_owned()));
    };
    let (mut files, mut body) = (Vec::new(), Body::Nothing);
    for (line, number) in lines.iter().zip(2..) {
        let error = |fault| Unreadable(format!("line {number} of the patch {fault}"));
        let is_update = matches!(body, Body::MoveOrChanges | Body::Changes);
        let (file, next) = match line.split_once(": ") {
            Some(("*** Add File", file)) => (file, Body::NewFile),
            Some(("*** Delete File", file)) => (file, Body::Nothing),
            Some(("*** Update File", file)) => (file, Body::MoveOrChanges),
            Some(("*** Move to", file)) if body == Body::MoveOrChanges => (file, Body::Changes),
            _ if body == Body::NewFile && line.starts_with('+') => continue,
            _ if is_update && is_change(line) => {
                body = Body::Changes;
                continue;
            }
            _ if line.is_empty() => continue,
            _ => return Err(error("is neither a file's header nor one of its lines")),
        };
        if file.is_empty() || file.trim_matches(is_space) != file {
            return Err(error("has no file name, or spaces around it"));
        }
        files.push(file);
        body = next;
    }
    Ok(files)
}

fn is_change(line: &str) -> bool {
    line.is_empty()
        || line.starts_with(['+', '-', ' '])
        || line.starts_with("@@")
        || line == "*** End of File"
}

/// The folder and the patch, if the shell line is nothing but `apply_patch` with a well-formed one as a
/// here-document, perhaps after a plain `cd FOLDER &&`.
pub(super) fn in_shell_line(line: &str) -> Option<(&str, &str)> {
    const BLANKS: [char; 3] = [' ', '\t', '\n'];
    let (first, rest) = line.trim_matches(BLANKS).split_once('\n')?;
    let (patch, last) = rest.rsplit_once('\n')?;
    let (folder, first) = match first.strip_prefix("cd ") {
        Some(rest) => {
            rest.split_once(" && ").and_then(|(word, rest)| Some((plain_folder(word)?, rest)))?
        }
        None => (".", first),
    };
    let word = first.strip_prefix("apply_patch")?.trim_matches(BLANKS).strip_prefix("<<")?;
    let word = word.trim_matches(BLANKS);
    let is_quoted = word == format!("'{last}'") || word == format!("\"{last}\"");
    // Without quotes, a shell expands what is in the document.
    let is_literal = is_quoted || (word == last && !patch.contains(['$', '`', '\\']));
    // No line of a patch is such a word, so the document cannot end early.
    let is_word = !last.is_empty() && last.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_literal && is_word && files(patch).is_ok()).then_some((folder, patch))
}

/// The folder that a shell makes of `word`, if there is no doubt about it.
fn plain_folder(word: &str) -> Option<&str> {
    let quoted =
        ['\'', '"'].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote));
    let is_plain =
        |c: char| c.is_alphanumeric() || "_./-".contains(c) || (c == ' ' && quoted.is_some());
    let folder = quoted.unwrap_or(word);
    let is_sure = !folder.is_empty() && !folder.starts_with('-') && !folder.contains("..");
    (is_sure && folder.chars().all(is_plain)).then_some(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADERS: [&str; 4] =
        ["*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"];

    /// A well-formed patch, whose content looks like headers, and the files that it touches.
    fn random_patch(random: &mut fastrand::Rng) -> (Vec<String>, Vec<String>) {
        let (mut lines, mut files) = (vec!["*** Begin Patch".to_owned()], Vec::new());
        for _ in 0..random.usize(1..5) {
            let kind = random.usize(..4);
            for header in [&HEADERS[..1], &HEADERS[1..2], &HEADERS[2..3], &HEADERS[2..]][kind] {
                let folder = random.choice(["", "/", "../", "a b/", "ü: "]).unwrap();
                files.push(format!("{folder}{}", random.u32(..)));
                lines.push(format!("{header} {}", files.last().unwrap()));
            }
            let signs = [&["+"][..], &[], &["+", "-", " ", "@@ "], &["+", "-"]][kind];
            for _ in 0..random.usize(1..4) {
                let text = random.choice(["", "x", "*** Add File: decoy", "EOF", "$(x)"]).unwrap();
                lines.extend(random.choice(signs).map(|sign| format!("{sign}{text}")));
            }
        }
        lines.push("*** End Patch".to_owned());
        (lines, files)
    }

    #[test]
    fn a_patch_gives_exactly_its_files_also_through_the_shell() {
        for seed in 0..2000 {
            let (lines, expected) = random_patch(&mut fastrand::Rng::with_seed(seed));
            for end in ["\n", "\r\n"] {
                assert_eq!(files(&lines.join(end)).unwrap(), expected, "seed {seed}");
            }
            let line = format!("apply_patch <<'EOF'\n{}\nEOF\n", lines.join("\n"));
            assert_eq!(in_shell_line(&line).unwrap().1, lines.join("\n"), "seed {seed}");
        }
    }

    /// The most that a client could take for a header: any line that starts like one, and after an
    /// added or deleted file also one that is indented.
    fn lenient_files(patch: &str) -> Vec<&str> {
        let (mut files, mut is_update) = (Vec::new(), false);
        for line in patch.split('\n') {
            let line = if is_update { line } else { line.trim() };
            for (kind, header) in HEADERS.iter().enumerate() {
                if let Some(file) = line.strip_prefix(header) {
                    files.push(file.trim());
                    is_update = kind >= 2;
                }
            }
        }
        files
    }

    #[test]
    fn a_damaged_patch_is_refused_or_hides_no_file() {
        let slips =
            [" ", "\t", "\u{a0}", "\r", "\n", "*** Add File:x\n", "\n *** Delete File: y\n"];
        let mut accepted = 0;
        for seed in 0..20_000 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let (mut lines, _) = random_patch(random);
            for _ in 0..random.usize(1..3) {
                let (at, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
                match random.usize(..4) {
                    0 => lines[at].insert_str(0, random.choice(slips).unwrap()),
                    1 => lines[at].push_str(random.choice(slips).unwrap()),
                    2 => lines[at] = lines[at].replacen(": ", ":", 1),
                    _ => lines.swap(at, other),
                }
            }
            let patch = lines.join("\n");
            if let Ok(found) = files(&patch) {
                assert_eq!(found, lenient_files(&patch), "seed {seed}: {patch:?}");
                accepted += 1;
            }
        }
        assert!((1000..19_000).contains(&accepted), "{accepted}");
    }

    #[test]
    fn a_shell_line_that_does_more_than_patch_is_no_patch() {
        let patch = "*** Begin Patch\n*** Add File: a\n+$(date)\n*** End Patch";
        for line in [
            format!("apply_patch <<EOF\n{patch}\nEOF"),
            format!("apply_patch <<'EOF'; date\n{patch}\nEOF"),
            format!("cd a;date && apply_patch <<'EOF'\n{patch}\nEOF"),
            format!("cd .. && apply_patch <<'EOF'\n{patch}\nEOF"),
            format!("apply_patch <<'EOF'\n{patch}\nEOF\ndate\nEOF"),
            format!("apply_patch <<'+$(date)'\n{patch}\n+$(date)"),
            format!("apply_patch2 <<'EOF'\n{patch}\nEOF"),
            format!("apply_patch <<''\n{patch}\n\nx"),
        ] {
            assert_eq!(in_shell_line(&line), None, "{line}");
        }
        let plain = "apply_patch <<END\n*** Begin Patch\n*** Delete File: a\n*** End Patch\nEND";
        assert_eq!(files(in_shell_line(plain).unwrap().1).unwrap(), ["a"]);
        assert_eq!(in_shell_line(&format!("cd /a/b && {plain}")).unwrap().0, "/a/b");
        assert_eq!(in_shell_line(&format!("cd 'a b' && {plain}")).unwrap().0, "a b");
    }
}
