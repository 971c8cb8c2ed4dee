// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The shell line that runs the hook: writing it, and knowing it again.

use std::time::Duration;

use super::Moment;
use crate::edit::TOKEN;
use crate::entries::is_housekey_program;

/// What the shell says if the hook cannot answer.
const FAILED: &str = "the housekey hook failed";

/// What follows the hook's words. Most clients run the tool after any failure but exit code 2 with a
/// message. After the tool, that code would hide its result.
pub(super) fn guard(moment: Moment) -> String {
    if moment == Moment::Before {
        format!(" || {{ echo '{FAILED}' >&2; exit 2; }}")
    } else {
        format!(" || echo '{FAILED}' >&2")
    }
}

/// The program and its arguments, if `connect` wrote `command` and only options were changed since.
pub(super) fn own_words(command: &str) -> Option<Vec<String>> {
    let unguarded = |moment| command.strip_suffix(&guard(moment));
    let line = unguarded(Moment::Before).or_else(|| unguarded(Moment::After))?;
    let reads_token = line.starts_with(&format!("{TOKEN}=$(cat "));
    let words =
        Vec::from_iter(shlex::split(line)?.into_iter().skip(if reads_token { 2 } else { 0 }));
    let is_literal = |word: &String| {
        !word.contains([';', '&', '|', '<', '>', '$', '`'])
            || shlex::try_quote(word).is_ok_and(|quoted| line.contains(&*quoted))
    };
    let is_hook = words.get(1).is_some_and(|verb| verb == "hook") && !line.contains('\n');
    (is_hook && words.iter().all(is_literal)).then_some(words)
}

/// Whether `command` runs the hook in a way that the user wrote.
pub(super) fn is_handwritten(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let starts_hook = |[a, b]: &[String; 2]| is_housekey_program(a) && b == "hook";
    (command.contains(FAILED) || words.array_windows().any(starts_hook))
        && own_words(command).is_none()
}

/// The hook's options that outlast a reconnect.
pub(super) struct Options {
    pub(super) service: Option<String>,
    pub(super) approval_wait: Option<Duration>,
    pub(super) mcp_names: Vec<String>,
}

impl Options {
    pub(super) fn among(words: &[String]) -> Self {
        let words = Vec::from_iter(words.iter().flat_map(|word| word.splitn(2, '=')));
        let values = |flag: &'static str| {
            words.array_windows().filter(move |[name, _]| *name == flag).map(|[_, value]| *value)
        };
        Self {
            service: values("--service").map(str::to_owned).next(),
            approval_wait: values("--approval-wait")
                .find_map(|it| it.parse().ok().map(Duration::from_secs)),
            mcp_names: values("--mcp-name").map(str::to_owned).collect(),
        }
    }
}
