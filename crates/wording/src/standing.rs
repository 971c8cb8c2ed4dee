// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What has become of an approval, and what the owner can do about it.

use hub_api::{Approval, ApprovalObstacle, ApprovalStatus, Outcome};

use crate::time;

/// Where an approval stands, in words.
#[derive(Clone, Debug)]
pub struct Standing {
    /// What has happened, as a heading.
    pub label: &'static str,
    /// What follows from that, in sentences. It may be empty.
    pub advice: String,
    /// How it is coloured.
    pub tone: Tone,
}

/// What kind of news a [`Standing`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// The call ran, or is about to.
    Good,
    /// Something is still open, or not known.
    Caution,
    /// The call was refused, or failed.
    Bad,
    /// Nothing came of it.
    Plain,
}

const ASK_AGAIN: &str = "If you still want it, have the agent ask again.";

impl Standing {
    /// Where `approval` stands.
    pub fn of(approval: &Approval) -> Self {
        if let Some(obstacle) = approval.obstacle {
            return Self::stopped_by(obstacle, approval);
        }
        let expiry = || format!("The approval expires {}.", time::relative(approval.expires_at));
        match (approval.status, approval.agent_waits) {
            (ApprovalStatus::Pending, Some(true)) => {
                Self::new(Tone::Caution, "The agent is waiting", "")
            }
            (ApprovalStatus::Pending, Some(false)) => Self::new(
                Tone::Caution,
                "The agent has stopped waiting, but can retry",
                "If you approve, it runs when the agent repeats the call.",
            ),
            (ApprovalStatus::Pending, None) => Self::new(Tone::Caution, "Not decided yet", ""),
            (ApprovalStatus::Approved, _) if approval.outcome == Some(Outcome::InputRequired) => {
                Self::ended(Outcome::InputRequired)
            }
            (ApprovalStatus::Approved, Some(true)) => {
                Self::new(Tone::Good, "Approved", "The agent is waiting, so it runs now.")
            }
            (ApprovalStatus::Approved, Some(false)) => Self::new(
                Tone::Caution,
                "Approved, but the agent has stopped waiting",
                format!("Have the agent try again, or withdraw. {}", expiry()),
            ),
            (ApprovalStatus::Approved, None) => Self::new(Tone::Good, "Approved", expiry()),
            (ApprovalStatus::Used, _) => approval.outcome.map_or_else(
                || {
                    Self::new(
                        Tone::Plain,
                        "Used",
                        "A call took it, with no start on record so far.",
                    )
                },
                Self::ended,
            ),
            (ApprovalStatus::Rejected, _) => Self::new(Tone::Bad, "Rejected", "It did not run."),
            (ApprovalStatus::Allowed, _) => Self::new(
                Tone::Good,
                "Allowed by a rule or grant",
                "The call came to need no approval, and went ahead.",
            ),
            _ => Self::new(Tone::Plain, "Expired", ASK_AGAIN),
        }
    }

    fn stopped_by(obstacle: ApprovalObstacle, Approval { learned, .. }: &Approval) -> Self {
        let label = match obstacle {
            ApprovalObstacle::Withdrawn if learned.is_empty() => {
                return Self::new(Tone::Bad, "Withdrawn", "The call now counts as rejected.");
            }
            ApprovalObstacle::Withdrawn => {
                let advice = "This very call now counts as rejected. What was learned from it \
                              stands until you revoke it.";
                return Self::new(Tone::Bad, "Withdrawn", advice);
            }
            ApprovalObstacle::Unused if !learned.is_empty() => {
                let advice = "What was learned from it may still let the call run.";
                return Self::new(Tone::Plain, "Approved, and expired unused", advice);
            }
            ApprovalObstacle::NotGranted => {
                let advice = "The account has lost the tool. That changes if you grant it again.";
                return Self::new(Tone::Plain, "Can no longer run: no grant covers it", advice);
            }
            ApprovalObstacle::Unanswered => "Expired unanswered",
            ApprovalObstacle::Unused => "Can no longer run: the approval expired unused",
            ApprovalObstacle::ServiceChanged => "Can no longer run: its service has changed",
            ApprovalObstacle::ToolChanged => "Can no longer run: its tool has changed",
            _ => "Can no longer run",
        };
        Self::new(Tone::Plain, label, ASK_AGAIN)
    }

    /// For the call that used the approval.
    fn ended(outcome: Outcome) -> Self {
        let (tone, label, advice) = match outcome {
            Outcome::Ok => (Tone::Good, "Ran", ""),
            Outcome::Error => (Tone::Bad, "Ran, and failed", "The audit trail has its record."),
            Outcome::Started => {
                (Tone::Caution, "Started", "It is running, or its process ended while it ran.")
            }
            Outcome::Allowed => {
                (Tone::Good, "Passed to the client", "The client has not said how it ended.")
            }
            Outcome::InputRequired => (
                Tone::Caution,
                "Started, and asked a question",
                "It goes on if the client answers.",
            ),
            Outcome::Denied | Outcome::Invalid | Outcome::Unavailable => (
                Tone::Bad,
                "Approved, but did not run",
                "The audit trail says why. The agent must ask again.",
            ),
            _ => (Tone::Caution, "Started, but did not finish", "It may have acted."),
        };
        Self::new(tone, label, advice)
    }

    fn new(tone: Tone, label: &'static str, advice: impl Into<String>) -> Self {
        Self { label, advice: advice.into(), tone }
    }
}
