// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a hook answers each client.

use serde_json::{Value, json};

use super::{Fields, HookClient, Moment, parse};

/// All that a hook's process says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// Its exit code.
    pub exit_code: u8,
}

impl HookClient {
    /// Lets the tool run. Only Claude Code has a way to be spared its own question.
    pub fn pass(self, event: &[u8]) -> Reply {
        if self == Self::ClaudeCode && self.is_before(event) && !needs_own_question(event) {
            return printing(&decision("allow", "Housekey allows this"));
        }
        self.no_opinion(event)
    }

    /// Leaves the tool to the client's own rules.
    pub fn no_opinion(self, event: &[u8]) -> Reply {
        match self {
            Self::ClaudeCode | Self::Codex => Reply::default(),
            // With `failClosed`, Cursor takes any other answer for a failure.
            Self::Cursor if self.is_before(event) => printing(&json!({"permission": "allow"})),
            Self::Gemini | Self::Cursor => printing(&json!({})),
            Self::Opencode => printing(&json!({"decision": "allow"})),
        }
    }

    /// Blocks the tool, and tells the model why. If the tool has run already, `reason` only goes to
    /// standard error: a refusal would hide the result, and the model would run the tool again.
    pub fn refuse(self, event: &[u8], reason: &str) -> Reply {
        // Codex and Gemini run the tool if a refusal has no reason.
        let reason = if reason.trim().is_empty() { "Housekey refused this" } else { reason };
        let refusal = printing(&match self {
            Self::ClaudeCode | Self::Codex => decision("deny", reason),
            Self::Gemini | Self::Opencode => json!({"decision": "deny", "reason": reason}),
            Self::Cursor => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
        });
        let stderr = format!("{reason}\n");
        match self.moment_of(event) {
            Some(Moment::Before) => refusal,
            Some(Moment::After | Moment::AfterFailure) => {
                Reply { stderr, ..self.no_opinion(event) }
            }
            // The form of the answer may be wrong for this event, but every client heeds this code.
            None => Reply { stderr, exit_code: 2, ..refusal },
        }
    }

    fn moment_of(self, event: &[u8]) -> Option<Moment> {
        self.moment(Fields::of_event(&parse(event).ok()?)).ok()
    }

    fn is_before(self, event: &[u8]) -> bool {
        self.moment_of(event) == Some(Moment::Before)
    }
}

/// Housekey has not judged whether Claude Code may leave plan mode or its own sandbox.
fn needs_own_question(event: &[u8]) -> bool {
    let Ok(event) = parse(event) else { return true };
    event.get("permission_mode").is_some_and(|mode| mode == "plan")
        || event.pointer("/tool_input/dangerouslyDisableSandbox").is_some_and(|flag| flag != false)
}

fn decision(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}

fn printing(answer: &Value) -> Reply {
    Reply { stdout: format!("{answer}\n"), ..Reply::default() }
}
