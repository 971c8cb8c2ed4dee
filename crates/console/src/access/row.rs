// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One tool in a table: what it is, who holds it, and on what terms.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use authority::Mode;
use hub_api::{AccessOverview, ToolInfo};
use wording::{Access, brief, capability_group, is_of_house};

use super::note::{Note, listed};
use super::search::Search;

const DESCRIPTION_CHARS: usize = 100;
/// Any more notes are folded.
const SHOWN_NOTES: usize = 4;

pub(super) struct Row<'a> {
    pub(super) tool: &'a ToolInfo,
    pub(super) description: Option<String>,
    pub(super) notes: Vec<Note>,
    pub(super) folded_notes: Vec<Note>,
    pub(super) cells: Vec<Cell<'a>>,
    /// Set if folding would hide what was searched for.
    pub(super) is_unfolded: bool,
}

/// How one account holds the tool.
pub(super) struct Cell<'a> {
    pub(super) account: &'a str,
    access: Option<Access>,
    /// "2 of 36", if it holds the tool for only some of its entities.
    pub(super) part: Option<String>,
}

/// Makes the rows that a search finds.
pub(super) struct Rows<'a> {
    pub(super) overview: &'a AccessOverview,
    pub(super) search: &'a Search,
}

impl Rows<'_> {
    /// `held` is each account, and the tool as that holds it.
    pub(super) fn for_all<'a>(
        &self,
        tool: &'a ToolInfo,
        held: impl Iterator<Item = (&'a str, Option<&'a ToolInfo>)>,
    ) -> Option<Row<'a>> {
        let (mut cells, mut terms) = (Vec::new(), Vec::<Note>::new());
        for (account, own) in held {
            let some = own.map(|own| own.targets.len()).filter(|some| *some < tool.targets.len());
            let part = some.map(|some| format!("{some} of {}", tool.targets.len()));
            cells.push(Cell { account, access: own.and_then(Access::to), part });
            for text in own.map(|own| self.differences(own, tool)).unwrap_or_default() {
                match terms.iter_mut().find(|note| note.text == text) {
                    Some(same) => same.accounts.push(account.to_owned()),
                    None => {
                        terms.push(Note { accounts: vec![account.into()], ..Note::of_terms(text) });
                    }
                }
            }
        }
        terms.sort_by_cached_key(|note| Reverse(self.search.words_in(&note.text)));
        let mut notes = self.facts(tool);
        notes.append(&mut terms);
        self.if_found(tool, notes, cells)
    }

    /// `tool` is as `account` holds it.
    pub(super) fn for_one<'a>(&self, account: &'a str, tool: &'a ToolInfo) -> Option<Row<'a>> {
        let mut notes = self.facts(tool);
        notes.extend(self.terms(tool).into_iter().map(Note::of_terms));
        self.if_found(tool, notes, vec![Cell { account, access: Access::to(tool), part: None }])
    }

    /// What the tool acts on, and when it asks. For an account that always asks, neither the
    /// file's rules nor when it asks would say anything.
    fn facts(&self, tool: &ToolInfo) -> Vec<Note> {
        let must_ask = tool.mode == Some(Mode::Approval);
        let mut facts = Vec::new();
        if has_rules(tool) {
            facts.extend((!must_ask).then(|| format!("Rules in the file: {}", self.targets(tool))));
        } else if !tool.targets.is_empty() {
            facts.push(format!("Covers {}", self.targets(tool)));
        }
        let when = tool.asks_when.as_ref().filter(|_| !must_ask);
        facts.extend(when.map(|when| format!("Asks when {when}")));
        facts.into_iter().map(Note::of_tool).collect()
    }

    /// Where [`Self::facts`] of the `whole` tool are not true of an account's `own`, and its terms.
    fn differences(&self, own: &ToolInfo, whole: &ToolInfo) -> Vec<String> {
        let mut texts = Vec::new();
        if own.targets.len() < whole.targets.len() {
            texts.push(format!("only {}", self.targets(own)));
        }
        if own.mode == Some(Mode::Approval) {
            texts.extend(has_rules(own).then(|| "asks in spite of the file's rules".to_owned()));
        } else if own.asks_when != whole.asks_when {
            texts.extend(own.asks_when.as_ref().map(|when| format!("asks when {when}")));
        }
        texts.extend(self.terms(own));
        texts
    }

    fn terms(&self, own: &ToolInfo) -> Vec<String> {
        let learned = (!own.learned.is_empty()).then(|| {
            let rules = listed(own.learned.clone(), " · ", self.search);
            format!("learned, so it does not ask: {rules}")
        });
        own.conditions.iter().cloned().chain(learned).collect()
    }

    /// An entity has its name beside it, unless its id says the same.
    fn targets(&self, tool: &ToolInfo) -> String {
        let names = self.overview.entity_names.get(&tool.service);
        let named = |id: &String| match names.and_then(|names| names.get(id)) {
            Some(name) if !Search::new(name).finds(&[id]) => format!("{id} ({name})"),
            _ => id.clone(),
        };
        listed(tool.targets.iter().map(named).collect(), ", ", self.search)
    }

    fn if_found<'a>(
        &self,
        tool: &'a ToolInfo,
        mut notes: Vec<Note>,
        cells: Vec<Cell<'a>>,
    ) -> Option<Row<'a>> {
        // A house's tool ends its description with its entities, which have a note of their own.
        let description = tool.description.as_deref().map(|text| match text.split_once(" For: ") {
            Some((start, _)) if is_of_house(tool) => short_description(start),
            _ => short_description(text),
        });
        let risk = tool.risk.to_string();
        let mut texts = vec![tool.name.as_str(), &risk, &tool.capability];
        texts.extend(description.as_deref());
        for cell in cells.iter().filter(|cell| cell.access.is_some()) {
            texts.extend([cell.account, cell.label()]);
        }

        // Folding a single note would save no room.
        let shown = if notes.len() > SHOWN_NOTES + 1 { SHOWN_NOTES } else { notes.len() };
        texts.extend(notes.iter().take(shown).map(|note| note.start().unwrap_or(&note.text)));
        let is_unfolded = !self.search.finds(&texts);
        texts.extend(notes.iter().map(|note| note.text.as_str()));
        if !self.search.finds(&texts) {
            return None;
        }
        let folded_notes = notes.split_off(shown);
        Some(Row { tool, description, notes, folded_notes, cells, is_unfolded })
    }
}

impl<'a> Row<'a> {
    /// The heading that it is listed under.
    pub(super) fn group(&self) -> &str {
        capability_group(self.tool)
    }

    /// The accounts that hold the tool: each group is the first one's cell, and all that are like it.
    pub(super) fn holders(&self) -> Vec<(&Cell<'a>, Vec<&'a str>)> {
        let mut groups = BTreeMap::new();
        for cell in &self.cells {
            if let Some(rank) = Access::ALL.iter().position(|it| Some(*it) == cell.access) {
                groups.entry((rank, &cell.part)).or_insert((cell, Vec::new())).1.push(cell.account);
            }
        }
        groups.into_values().collect()
    }
}

impl Cell<'_> {
    pub(super) fn label(&self) -> &'static str {
        self.access.map_or("none", Access::label)
    }
}

/// The rows under each heading.
pub(super) fn groups<'r, 'a>(rows: &'r [Row<'a>]) -> Vec<&'r [Row<'a>]> {
    rows.chunk_by(|a, b| a.group() == b.group()).collect()
}

/// As much of a description as a page shows.
pub(super) fn short_description(text: &str) -> String {
    brief(text, DESCRIPTION_CHARS)
}

/// Whether its targets are a shell's rules from the file, and not a house's entities.
fn has_rules(tool: &ToolInfo) -> bool {
    !tool.targets.is_empty() && !is_of_house(tool)
}
