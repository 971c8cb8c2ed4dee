// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A house's tools on one screen: a domain's entities once, then its tools by how they are held.

use std::collections::{BTreeMap, BTreeSet};

use authority::Mode;
use hub::ToolInfo;
use unicode_width::UnicodeWidthStr;
use wording::terms_of;

use super::{asks_when, mode};
use crate::output::style;

const WIDTH: usize = 100;
/// Beyond this, entities are counted by domain. `--json` has them all.
const MAX_ENTITIES: usize = 16;

/// The lines of one `scope.domain` group, for each house that has tools in it.
pub(super) fn render(group: &str, tools: &[ToolInfo]) -> Vec<String> {
    let mut by_house = BTreeMap::<_, Vec<_>>::new();
    for tool in tools {
        by_house.entry(&tool.service).or_default().push(tool);
    }
    by_house.values().flat_map(|tools| render_one(group, tools)).collect()
}

fn render_one(group: &str, tools: &[&ToolInfo]) -> Vec<String> {
    let entities: BTreeSet<_> =
        tools.iter().flat_map(|tool| &tool.targets).map(String::as_str).collect();
    let heading = format!("{}  ", style::bold(group));
    let mut lines = wrap(heading, group.width() + 2, listed(&entities), style::plain);

    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for &tool in tools {
        let asks = tool.mode == Some(Mode::Approval);
        alike.entry((tool.risk, asks, asks_when(tool), terms_of(tool))).or_default().push(tool);
    }
    for ((risk, _, when, conditions), tools) in alike {
        let held = tools
            .first()
            .filter(|tool| tool.mode.is_some())
            .map(|tool| format!("{:<9}", mode(tool)));
        let indent = if held.is_some() { 21 } else { 12 };
        let start = format!("  {:<10}{}", style::risk(risk), held.unwrap_or_default());
        lines.extend(wrap(start, indent, names(&tools, WIDTH - indent), style::accent));
        lines.extend(
            conditions.iter().map(|terms| format!("{:indent$}{}", "", style::quoting(terms))),
        );
        if let Some(when) = when {
            let parts = format!("asks when {when}").split(", ").map(str::to_owned).collect();
            lines.extend(wrap(" ".repeat(indent), indent, parts, style::dim));
        }
    }
    lines
}

/// Names that overflow `room` share their start: `home_climate_{set_humidity`, ..., `turn_on}`.
fn names(tools: &[&ToolInfo], room: usize) -> Vec<String> {
    let mut names: Vec<_> = tools.iter().map(|tool| tool.name.clone()).collect();
    let overflows = names.join(", ").width() > room;
    let Some(first) = tools.first().filter(|_| overflows) else { return names };
    let starts = first.name.rmatch_indices('_').map(|(at, _)| first.name.split_at(at + 1).0);
    let mut shared = starts.filter(|start| names.iter().all(|name| name.starts_with(start)));
    let shared = shared.next().unwrap_or_default();
    names.iter_mut().for_each(|name| name.replace_range(..shared.len(), ""));
    if let [first, .., last] = names.as_mut_slice() {
        first.insert_str(0, &format!("{shared}{{"));
        last.push('}');
    }
    names
}

fn listed(entities: &BTreeSet<&str>) -> Vec<String> {
    if entities.len() <= MAX_ENTITIES {
        return entities.iter().map(|&id| id.to_owned()).collect();
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for (domain, _) in entities.iter().filter_map(|id| id.split_once('.')) {
        *counts.entry(domain).or_default() += 1;
    }
    counts.into_iter().map(|(domain, count)| format!("{count} of {domain}")).collect()
}

/// Lists `items` after `start`, which is `indent` columns wide, and under it when they do not fit.
fn wrap(
    start: String,
    indent: usize,
    items: Vec<String>,
    paint: fn(String) -> style::Styled,
) -> Vec<String> {
    let (mut lines, mut line, mut column) = (Vec::new(), start, indent);
    for item in items {
        let item = paint(item);
        if column > indent && column + item.width() + 3 > WIDTH {
            lines.push(std::mem::replace(&mut line, " ".repeat(indent)) + ",");
            column = indent;
        } else if column > indent {
            line += ", ";
            column += 2;
        }
        column += item.width();
        line += &item.to_string();
    }
    lines.push(line);
    lines
}
