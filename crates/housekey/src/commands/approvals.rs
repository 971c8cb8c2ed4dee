// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey approvals`

mod watch;

use hub::{Approval, ApprovalStatus};
use hub_api::request::ListApprovals;
use wording::{Shown, offered_rules, rule_with_end, time, wider_rules};

use crate::app::App;
use crate::failure::Result;
use crate::output::{detail, hidden_details, style, value_details};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also list those that were decided, used or have expired lately
    #[arg(long)]
    all: bool,

    /// Keep going: ask about each as it arrives, or with no terminal print it
    #[arg(long, conflicts_with = "all")]
    watch: bool,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        if self.watch {
            return watch::run(app).await;
        }
        let approvals = app.admin(ListApprovals { all: self.all }).await?;
        app.show(&approvals, |approvals| {
            let mut blocks: Vec<_> = approvals.iter().map(render).collect();
            if approvals.iter().any(|approval| approval.status == ApprovalStatus::Pending) {
                let advice = "Decide with `housekey approve ID` or `housekey reject ID`.";
                blocks.push(style::dim(advice).to_string());
            } else if approvals.is_empty() {
                blocks.push("Nothing waits for you.".to_owned());
            }
            blocks.join("\n\n")
        })
    }
}

/// A call, and the rules that were learned from it.
pub(super) fn render(approval: &Approval) -> String {
    let learned = approval.learned.iter().map(rule_with_end);
    let mut lines = render_call(approval);
    lines.extend(learned.map(|rule| detail("learned", style::quoting(&rule))));
    lines.join("\n")
}

/// Everything that the owner decides on. The arguments are never cut short.
pub(super) fn render_call(approval: &Approval) -> Vec<String> {
    let Approval { id, account, tool, status, .. } = approval;
    let is_pending = *status == ApprovalStatus::Pending;
    let status = match status {
        ApprovalStatus::Pending => style::caution(status),
        ApprovalStatus::Approved => style::good(status),
        ApprovalStatus::Rejected => style::bad(status),
        ApprovalStatus::Allowed => style::good("allowed by a rule or grant"),
        _ => style::dim(status),
    };
    let mut lines = vec![format!(
        "{}  {status}  {} calls {}",
        style::accent(id),
        style::bold(account),
        style::bold(tool)
    )];
    if let Some(summary) = &approval.summary {
        lines.push(detail("to", style::summary(summary)));
    }
    lines.extend(hidden_details(&approval.hidden));
    lines.extend(value_details("arguments", &approval.arguments));
    let mut add = |label, text: String| lines.push(detail(label, text));
    add("risk", format!("{} ({})", style::risk(approval.risk), style::plain(&approval.capability)));
    if is_pending {
        add("because", style::quoting(&approval.reasons.join("; ")).to_string());
        let would_allow = |rules| {
            style::quoting(&format!("would allow {}", offered_rules(approval, rules))).to_string()
        };
        if !approval.suggest.is_empty() {
            add("--always", would_allow(approval.suggest.as_slice()));
        }
        let tied = approval.tool_rule.iter().flat_map(|rule| rule.tied_arguments());
        let tied = Vec::from_iter(tied.map(|name| Shown::name(name).text().to_owned()));
        if !tied.is_empty() {
            add("--free", style::quoting(&format!("takes any of {}", tied.join(", "))).to_string());
        }
        if let Some(rules) = wider_rules(approval) {
            add("--wide", would_allow(rules));
        }
        let (asked, expires) =
            (time::relative(approval.created_at), time::relative(approval.expires_at));
        add("asked", format!("{asked}, expires {expires}"));
    }
    if let Some(reason) = &approval.rejection_reason {
        add("reason", style::quoting(reason).to_string());
    }
    lines
}
