// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Approvals, as the command line prints them.

use hub_api::{Approval, ApprovalStatus};

use super::{detail, hidden_details, style, value_details};
use crate::approval::offered_rules;
use crate::{Shown, Standing, Tone, count, rule_with_end, time, wider_rules};

/// The pending ones of `approvals`, or else all, and what to do next.
pub fn render_list(approvals: &[Approval], only_pending: bool) -> String {
    let with = |status| approvals.iter().filter(move |approval| approval.status == status);
    let listed =
        approvals.iter().filter(|it| !only_pending || it.status == ApprovalStatus::Pending);
    let mut blocks = Vec::from_iter(listed.map(render));
    if with(ApprovalStatus::Pending).next().is_some() {
        let advice = "Decide with `housekey approve ID` or `housekey reject ID`.";
        blocks.push(style::dim(advice).to_string());
    } else if blocks.is_empty() {
        blocks.push("Nothing waits for you.".to_owned());
    }
    let unused = with(ApprovalStatus::Approved).count();
    if only_pending && unused > 0 {
        let calls = count(unused, "call");
        let advice = format!("Approved, and not run yet: {calls}. See `housekey approvals --all`.");
        blocks.push(style::dim(advice).to_string());
    }
    blocks.join("\n\n")
}

/// A call, and the rules that were learned from it.
pub fn render(approval: &Approval) -> String {
    let learned = approval.learned.iter().map(rule_with_end);
    let mut lines = render_call(approval);
    lines.extend(learned.map(|rule| detail("learned", style::quoting(&rule))));
    lines.join("\n")
}

/// Everything that the owner decides on. The arguments are never cut short.
pub fn render_call(approval: &Approval) -> Vec<String> {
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
    let Standing { label, advice, tone } = Standing::of(approval);
    let label = match tone {
        Tone::Good => style::good(label),
        Tone::Caution => style::caution(label),
        Tone::Bad => style::bad(label),
        Tone::Plain => style::plain(label),
    };
    add("state", format!("{label}. {advice}").trim_end().to_owned());
    if approval.status == ApprovalStatus::Approved && approval.agent_waits != Some(true) {
        add("withdraw", style::accent(format!("housekey withdraw {id}")).to_string());
    }
    lines
}
