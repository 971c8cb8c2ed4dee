// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Changes in access as lines. A house has too many for one each, so they are grouped.

use std::collections::{BTreeMap, BTreeSet};

use authority::Risk;
use hub_api::{AccessChange, Shift};

use crate::count;
use crate::text::wrapped;

/// With more changes than this on houses, they are grouped.
const FEW: usize = 12;
/// How many entities a line names before it counts the rest.
const NAMED: usize = 3;
/// Leaves room in 100 columns for a mark before the text, and "critical" after it.
const WIDTH: usize = 84;

/// One entry of the access in a plan. Escape its texts before showing them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessLine {
    /// Which way it goes. `None` for a remark.
    pub shift: Option<Shift>,
    /// Whether something critical is gained.
    pub is_critical: bool,
    /// Its first line.
    pub text: String,
    /// The lines that go under that.
    pub more: Vec<String>,
}

/// What is critical on a house comes first. With `every_entity`, each of its tools has an entry that
/// names them all.
pub fn access_lines(changes: &[AccessChange], every_entity: bool) -> Vec<AccessLine> {
    let (house, others): (Vec<_>, Vec<_>) = changes.iter().partition(|it| tool_of(it).is_some());
    let mut lines = if house.len() > FEW && !every_entity {
        grouped(&house)
    } else {
        let line = |change: &&AccessChange| entry(change, whole(change, every_entity));
        house.iter().map(line).collect()
    };
    lines.sort_by_key(|line| !line.is_critical);
    let after_critical = lines.iter().take_while(|line| line.is_critical).count();
    lines.splice(after_critical..after_critical, harmless_covers(&house));
    if house.len() > FEW && !every_entity {
        lines.push(remark("`housekey diff --entities` shows every tool and entity"));
    }
    lines.extend(others.iter().map(|change| entry(change, vec![change.summary.clone()])));
    lines
}

/// The domain and the action of a change to a house's tool.
fn tool_of(change: &AccessChange) -> Option<(&str, &str)> {
    change.capability.as_deref()?.strip_prefix("house.")?.split_once('.')
}

fn whole(change: &AccessChange, every_entity: bool) -> Vec<String> {
    if !every_entity {
        return wrapped(&change.summary, WIDTH);
    }
    let capability = change.capability.as_deref().unwrap_or_default();
    let mut text = format!("{} {capability} on {}{}", start(change), change.service, noted(change));
    for part in [Some(change.targets.join(", ")), change.conditions.clone()].into_iter().flatten() {
        text.extend((!part.is_empty()).then(|| format!(": {part}")));
    }
    wrapped(&text, WIDTH)
}

fn grouped(changes: &[&AccessChange]) -> Vec<AccessLine> {
    let mut lines = Vec::new();
    for changes in changes.chunk_by(|a, b| (&a.account, &a.service) == (&b.account, &b.service)) {
        let (mut critical, mut rest) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for &change in changes {
            let Some((domain, _)) = tool_of(change) else { continue };
            if change.conditions.is_some() || change.targets.is_empty() {
                lines.push(entry(change, whole(change, false)));
                continue;
            }
            let (of_critical, of_rest) = notes(change);
            let is_split = is_critical(change);
            if is_split {
                critical
                    .entry((domain, of_critical, &change.critical_targets))
                    .or_default()
                    .push(change);
            }
            if !is_split || change.critical_targets.len() < change.targets.len() {
                rest.entry((start(change), of_rest)).or_default().push(change);
            }
        }
        lines.extend(
            critical
                .into_iter()
                .filter_map(|((domain, note, _), all)| critical_line(domain, &note, &all)),
        );
        lines.extend(rest.into_iter().filter_map(|((_, note), all)| counted_line(&note, &all)));
    }
    lines
}

/// What to say in brackets of a change's critical entities, and of its others.
fn notes(change: &AccessChange) -> (String, String) {
    let own = format!("asks when it acts on {}", change.critical_targets.join(", "));
    match change.note.as_deref() {
        Some(note) if note == own => (" (asks)".to_owned(), String::new()),
        Some(note) if note.starts_with("asks when") => {
            (" (may ask)".to_owned(), " (may ask)".to_owned())
        }
        _ => (noted(change), noted(change)),
    }
}

/// "claude gains house.lock.{open, unlock} on home (asks): lock.front_door"
fn critical_line(domain: &str, note: &str, changes: &[&AccessChange]) -> Option<AccessLine> {
    let first = changes.first()?;
    let actions: Vec<_> = changes.iter().filter_map(|change| Some(tool_of(change)?.1)).collect();
    let actions = match actions[..] {
        [one] => one.to_owned(),
        _ => format!("{{{}}}", actions.join(", ")),
    };
    let mut entities: Vec<_> = first.critical_targets.iter().take(NAMED).cloned().collect();
    if let more @ 1.. = first.critical_targets.len() - entities.len() {
        entities.push(format!("and {more} more"));
    }
    let text = format!(
        "{} house.{domain}.{actions} on {}{note}: {}",
        start(first),
        first.service,
        entities.join(", ")
    );
    Some(entry(first, wrapped(&text, WIDTH)))
}

/// "claude gains 5 tools on home: fan (2 entities), light (6)"
fn counted_line(note: &str, changes: &[&AccessChange]) -> Option<AccessLine> {
    let first = changes.first()?;
    let mut domains = BTreeMap::<_, BTreeSet<_>>::new();
    for change in changes {
        let is_shown = |id: &&String| is_critical(change) && change.critical_targets.contains(id);
        let ids = change.targets.iter().filter(|id| !is_shown(id));
        domains.entry(tool_of(change)?.0).or_default().extend(ids);
    }
    let counted =
        domains.iter().enumerate().map(|(index, (domain, ids))| match (index, ids.len()) {
            (0, 1) => format!("{domain} (1 entity)"),
            (0, many) => format!("{domain} ({many} entities)"),
            (_, many) => format!("{domain} ({many})"),
        });
    let (tools, domains) = (count(changes.len(), "tool"), Vec::from_iter(counted).join(", "));
    let text = format!("{} {tools} on {}{note}: {domains}", start(first), first.service);
    Some(AccessLine { is_critical: false, ..entry(first, wrapped(&text, WIDTH)) })
}

fn harmless_covers(changes: &[&AccessChange]) -> Option<AccessLine> {
    let gains = changes.iter().filter(|change| change.change == Shift::Gains);
    let covers: BTreeSet<_> = gains.flat_map(|change| &change.harmless_covers).cloned().collect();
    (!covers.is_empty()).then(|| {
        let covers = Vec::from_iter(covers).join(", ");
        remark(&format!("covers taken for harmless by their class: {covers}. List any that is a way in under `critical`"))
    })
}

fn is_critical(change: &AccessChange) -> bool {
    let is_about_entities = tool_of(change).is_some() && !change.targets.is_empty();
    change.change == Shift::Gains
        && change.risk == Some(Risk::Critical)
        && !(is_about_entities && change.critical_targets.is_empty())
}

fn start(change: &AccessChange) -> String {
    match change.change {
        Shift::MustAsk => format!("{} must now ask for", change.account),
        shift => format!("{} {}", change.account, shift.as_str()),
    }
}

fn noted(change: &AccessChange) -> String {
    change.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default()
}

fn entry(change: &AccessChange, lines: Vec<String>) -> AccessLine {
    let mut lines = lines.into_iter();
    let text = lines.next().unwrap_or_default();
    AccessLine {
        shift: Some(change.change),
        is_critical: is_critical(change),
        text,
        more: lines.collect(),
    }
}

fn remark(text: &str) -> AccessLine {
    let mut lines = wrapped(text, WIDTH).into_iter();
    AccessLine {
        shift: None,
        is_critical: false,
        text: lines.next().unwrap_or_default(),
        more: lines.collect(),
    }
}
