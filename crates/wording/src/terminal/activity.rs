// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A summary of what the agents did.

use hub_api::{Activity, DayActivity, Questions};

use super::{headed_table, style, table};
use crate::activity::{counted, figure, rule_steps, rule_words, trail_reach, wait};
use crate::{Calendar, Shown};

const BAR_WIDTH: u64 = 30;
/// How many of the most called tools are listed. `--json` has more.
const TOOLS: usize = 10;

/// The whole of `audit summary`.
pub fn activity(activity: &Activity, calendar: &Calendar) -> String {
    let Activity { calls, refusals, .. } = *activity;
    let headline = format!(
        "Since {}: {}, {} refused, {}.",
        calendar.format(activity.since, "%Y-%m-%d %H:%M"),
        counted(calls, "call"),
        figure(refusals),
        counted(activity.questions.asked, "question"),
    );
    let number = |number| style::plain(figure(number));
    let name = |tool| style::exact(&Shown::name(tool).cut(64)).bold();
    let accounts = activity.accounts.iter().map(|it| {
        [style::bold(&it.account), number(it.calls), number(it.refusals), number(it.questions)]
    });
    let tools = activity.tools.iter().take(TOOLS).map(|it| {
        [name(&it.tool), style::plain(&it.account), number(it.calls), number(it.refusals)]
    });
    let refused = activity.refused.iter().map(|it| {
        let reason = Shown::sentence(it.last_reason.as_deref().unwrap_or_default()).cut(100);
        [name(&it.tool), style::plain(&it.account), number(it.refusals), style::exact(&reason)]
    });
    let sections = [
        Some(style::bold(headline).to_string()),
        chart(&activity.days).filter(|_| calls > 0),
        headed_table(["ACCOUNT", "CALLS", "REFUSED", "QUESTIONS"], accounts),
        headed_table(["MOST CALLED", "ACCOUNT", "CALLS", "REFUSED"], tools),
        headed_table(["MOST REFUSED", "ACCOUNT", "REFUSED", "LAST REASON"], refused),
        questions(&activity.questions),
        rule(activity),
        Some(unused_grants(activity, calendar)),
    ];
    Vec::from_iter(sections.into_iter().flatten()).join("\n\n")
}

fn chart(days: &[DayActivity]) -> Option<String> {
    let most = days.iter().map(|day| day.calls).max()?.max(1);
    let first = days.iter().position(|day| day.calls > 0)?;
    let rows = days.iter().skip(first).map(|day| {
        let bar = "█".repeat((day.calls * BAR_WIDTH).div_ceil(most) as usize);
        [&day.date, &figure(day.calls), &figure(day.refusals), &bar].map(style::plain)
    });
    headed_table(["DAY", "CALLS", "REFUSED", ""], rows)
}

fn questions(questions: &Questions) -> Option<String> {
    let Questions { asked, approved, rejected, unanswered, .. } = *questions;
    let mut text = format!(
        "{} {approved} approved, {rejected} rejected, {unanswered} unanswered.",
        style::bold("Questions:")
    );
    if let (Some(median), Some(longest)) = (questions.median_wait_ms, &questions.longest_wait) {
        text += &format!(
            " The median wait was {}, and the longest {}.",
            wait(median),
            wait(longest.ms)
        );
    }
    (asked > 0).then_some(text)
}

fn rule(activity: &Activity) -> Option<String> {
    let rule = activity.suggested_rule.as_ref()?;
    let saved = counted(rule.approvals.len() as u64, "question");
    let heading = style::bold(format!("One rule would have saved {saved}"));
    let words = format!("{} on {}: {}", rule.account, rule.service, rule_words(rule));
    let (advice, commands) = rule_steps(rule);
    let mut lines = vec![
        format!("{heading}, of which you approved {}.", rule.approved),
        format!("  {}", style::quoting(&words)),
        advice.to_owned(),
    ];
    lines.extend(commands.iter().map(|command| format!("  {}", style::quoting(command))));
    Some(lines.join("\n"))
}

fn unused_grants(activity: &Activity, calendar: &Calendar) -> String {
    let rows = activity.unused_grants.iter().map(|unused| {
        [style::plain(&unused.account), style::plain(&unused.service), style::bold(&unused.grant)]
    });
    let rows = table(rows);
    let heading = if rows.is_empty() { "No grant is unused." } else { "Grants never used." };
    let heading = format!("{} {}", style::bold(heading), trail_reach(activity, calendar));
    rows.iter().fold(heading, |text, row| format!("{text}\n  {row}"))
}
