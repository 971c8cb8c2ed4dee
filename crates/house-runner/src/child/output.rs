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

pub(crate) struct Output {
    pub(super) stdout: Capture,
    pub(super) stderr: Capture,
    uncut: Option<SecretSource>,
    sandbox: Option<Sandbox>,
}

impl Output {
    pub(super) fn new(limit: usize, uncut: Option<SecretSource>, sandbox: Option<Sandbox>) -> Self {
        Self { stdout: Capture::new(limit), stderr: Capture::new(limit), uncut, sandbox }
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
        let secrets = self.secrets();
        let parts = [
            Some(ending),
            labelled("stderr", self.stderr, &secrets),
            labelled("stdout", self.stdout, &secrets),
        ];
        let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
        with_hint(text, self.sandbox.as_ref())
    }

    fn secrets(&self) -> Arc<Secrets> {
        self.uncut.as_ref().map(|source| source()).unwrap_or_default()
    }

    fn success(self) -> ToolResult {
        let secrets = self.secrets();
        let stdout = Some(self.stdout.into_text(&secrets)).filter(|text| !text.is_empty());
        // A pipeline succeeds if its last command does, whatever was refused before it.
        let stderr = labelled("stderr", self.stderr, &secrets);
        match [stdout, stderr.map(|text| with_hint(text, self.sandbox.as_ref()))] {
            [None, None] => ToolResult::text("(no output)"),
            blocks => ToolResult::new(blocks.into_iter().flatten().map(Content::text)),
        }
    }
}

/// Adds what the sandbox allows, if `text` looks as if it has refused something.
fn with_hint(text: String, sandbox: Option<&Sandbox>) -> String {
    match sandbox.and_then(|sandbox| sandbox.explain(&text)) {
        Some(hint) => format!("{}\n\n{hint}", text.trim_end()),
        None => text,
    }
}

fn labelled(label: &str, capture: Capture, secrets: &Secrets) -> Option<String> {
    let text = capture.into_text(secrets);
    (!text.is_empty()).then(|| format!("{label}:\n{text}"))
}
