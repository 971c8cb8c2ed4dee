// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeping a program from reading a guarded path as anything but a path.
//!
//! `--` is not enough: `find` reads `-delete` and `!` after it, and `rsync` reads `host:path`.

/// No program reads what starts with this as an option, and it names the same file.
pub(super) const ANCHOR: &str = "./";

/// Whether `path` needs the [`ANCHOR`]. The owner may start one with a sign on purpose.
pub(super) fn needs_anchor(path: &str, caller_starts_it: bool) -> bool {
    let is_sign = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"./_".contains(c);
    let first_name = path.split('/').next().unwrap_or_default();
    path.starts_with('-')
        || (caller_starts_it && path.starts_with(is_sign))
        // A host, a URL's scheme, or a setting such as `of=file`.
        || first_name.contains([':', '='])
}

/// Whether `path`, between these parts of its word, makes an option that no anchor would undo.
pub(super) fn makes_an_option(before: &str, path: &str, after: &str) -> bool {
    let is_set_off_by = |delimiter| before.ends_with(delimiter) || after.starts_with(delimiter);
    let is_option = |word: &str| word.len() > 1 && word.starts_with('-');
    let completes_a_name = before == "--";
    // `-f` alone takes the next word for its value.
    let leaves_a_bare_option =
        before.len() == 2 && is_option(before) && path.is_empty() && after.is_empty();
    let adds_to_a_list = is_set_off_by(',') && path.contains(',');
    let adds_to_a_line = is_set_off_by(' ') && path.split_whitespace().skip(1).any(is_option);
    completes_a_name || leaves_a_bare_option || adds_to_a_list || adds_to_a_line
}
