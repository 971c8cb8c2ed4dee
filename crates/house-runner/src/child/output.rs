// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What one or more commands have printed, and the result that tells of it.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use authority::Secrets;
use mcp_catalog::{Content, ToolResult};
use sandbox::Sandbox;

use super::SecretSource;
use super::capture::Capture;

const ASK_FOR_NETWORK: &str = " If the line needs the network, repeat it with `network: true`.";

pub(crate) struct Output {
    pub(super) stdout: Capture,
    pub(super) stderr: Capture,
    uncut: Option<SecretSource>,
    sandbox: Option<Sandbox>,
    /// Whether the commands send their errors to stdout.
    pub(crate) has_errors_in_stdout: bool,
    /// Whether the caller could ask for the network, and has not.
    pub(crate) can_ask_for_network: bool,
}

impl Output {
    pub(super) fn new(limit: usize, uncut: Option<SecretSource>, sandbox: Option<Sandbox>) -> Self {
        Self {
            stdout: Capture::new(limit),
            stderr: Capture::new(limit),
            uncut,
            sandbox,
            has_errors_in_stdout: false,
            can_ask_for_network: false,
        }
    }

    /// Adds to the error output.
    pub(crate) fn push_stderr(&mut self, text: &str) {
        self.stderr.push(text.as_bytes());
    }

    /// The result for `subject` having ended with `status`.
    pub(crate) fn report(self, subject: &str, status: ExitStatus) -> ToolResult {
        let ending = match (status.code(), status.signal()) {
            (Some(0), _) => return self.success(),
            (Some(code), _) => format!("{subject} exited with status {code}"),
            (None, signal) => {
                format!("{subject} was ended by signal {}", signal.unwrap_or_default())
            }
        };
        ToolResult::error(self.after(ending))
    }

    /// `ending`, then whatever was printed.
    pub(crate) fn after(self, ending: String) -> String {
        let (secrets, hint) = (self.secrets(), self.hint());
        let parts = [
            Some(ending),
            labelled("stderr", self.stderr, &secrets),
            labelled("stdout", self.stdout, &secrets),
        ];
        let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
        match hint(&text) {
            Some(hint) => format!("{}\n\n{hint}", text.trim_end()),
            None => text,
        }
    }

    fn secrets(&self) -> Arc<Secrets> {
        self.uncut.as_ref().map(|source| source()).unwrap_or_default()
    }

    /// Gives what the sandbox allows, for a text that looks as if it has refused something.
    fn hint(&self) -> impl Fn(&str) -> Option<String> + use<> {
        let sandbox = self.sandbox.clone();
        let advice = if self.can_ask_for_network { ASK_FOR_NETWORK } else { "" };
        move |printed| Some(sandbox.as_ref()?.explain(printed)? + advice)
    }

    fn success(self) -> ToolResult {
        let (secrets, hint) = (self.secrets(), self.hint());
        let stdout = Some(self.stdout.into_text(&secrets)).filter(|text| !text.is_empty());
        let stderr = labelled("stderr", self.stderr, &secrets);
        // A pipeline succeeds if its last command does, whatever was refused before it.
        let merged = stdout.iter().filter(|_| self.has_errors_in_stdout);
        let hint = stderr.iter().chain(merged).find_map(|errors| hint(errors));
        match [stdout, stderr, hint] {
            [None, None, _] => ToolResult::text("(no output)"),
            blocks => ToolResult::new(blocks.into_iter().flatten().map(Content::text)),
        }
    }
}

fn labelled(label: &str, capture: Capture, secrets: &Secrets) -> Option<String> {
    let text = capture.into_text(secrets);
    (!text.is_empty()).then(|| format!("{label}:\n{text}"))
}
