// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which records a query stands for. Listing, counting and the summary share these definitions, so
//! their figures agree.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use authority::{Pattern, check_patterns};
use hub_api::{AuditQuery, Error, Record, RecordKind, Result, Time};
use rusqlite::{Row, params};
use serde_json::json;

use crate::audit::outcome_entry;
use crate::transaction::{Db, text, time};

/// An entry is a record unless the one with its outcome has taken its place.
pub(crate) const IS_RECORD: &str =
    concat!("(outcome NOT IN ('started', 'allowed') OR NOT EXISTS ", outcome_entry!(), ")");

/// The owner's decision on an approval. A call has a duration unless it is still running.
pub(crate) const IS_DECISION: &str =
    "(duration_ms IS NULL AND outcome NOT IN ('started', 'allowed') AND approval IS NOT NULL)";

pub(crate) const IS_REFUSAL: &str = "outcome IN ('denied', 'invalid', 'unavailable', 'rejected')";

/// The columns that a search reads. The account is the first.
const SEARCHED: &str =
    "account, tool, capability, arguments, detail, service, outcome, approval, hidden, token,
     CASE WHEN token IS NOT NULL THEN (SELECT label FROM token_details WHERE id = audit.token) END";

/// One bit of a `u32` for each.
const MAX_WORDS: usize = 32;

/// The aggregate, over the entries of one approval, of the id of the record that stands for it.
pub(crate) fn question_record() -> String {
    format!(
        "coalesce(max(CASE WHEN {IS_DECISION} THEN id END),
                  min(CASE WHEN outcome IN ('pending', 'cancelled') THEN id END))"
    )
}

impl Db<'_> {
    /// Gives `visit` the id and the time of each match: oldest first with `after`, else newest first.
    pub(crate) fn each_match(
        &self,
        query: &AuditQuery,
        mut visit: impl FnMut(i64, Time) -> ControlFlow<()>,
    ) -> Result<()> {
        let tool = query.tool.as_deref().map(ToolFilter::new);
        let mut search = Search::new(query.search.as_deref().unwrap_or_default())?;
        let approvals: HashSet<_> = query.approvals.iter().map(String::as_str).collect();
        // SQLite must step over the bodies to reach a column behind them.
        let more = match (&search, approvals.is_empty()) {
            (Some(_), _) => format!(", approval, {IS_DECISION}, {SEARCHED}"),
            (None, false) => ", approval".to_owned(),
            (None, true) => String::new(),
        };
        let sql = format!(
            "SELECT id, time, service, tool {more} FROM audit
             WHERE id > $1 AND id < $2 AND time >= $3 AND time < $4
               AND ($5 IS NULL OR account = $5) AND ($6 IS NULL OR service = $6)
               AND ($7 IS NULL OR tool = $7) AND ($8 IS NULL OR outcome = $8)
               AND {kind} AND {IS_RECORD}
             ORDER BY id {order}",
            kind = query.kind.map_or_else(|| "TRUE".to_owned(), is_of_kind),
            order = if query.after.is_some() { "ASC" } else { "DESC" },
        );
        let params = params![
            query.after.unwrap_or(0),
            query.before.unwrap_or(i64::MAX),
            query.since.map_or(i64::MIN, Time::unix_millis),
            query.until.map_or(i64::MAX, Time::unix_millis),
            query.account,
            query.service,
            query.exact_tool,
            query.outcome.map(|outcome| outcome.as_str()),
        ];
        self.each(&sql, params, |row| {
            let is_match = tool.as_ref().is_none_or(|it| it.matches(text(row, 2), text(row, 3)))
                && (approvals.is_empty() || approvals.contains(text(row, 4)))
                && search.as_mut().map_or(Ok(true), |search| search.matches(self, row))?;
            Ok(if is_match { visit(row.get(0)?, time(row, 1)?) } else { ControlFlow::Continue(()) })
        })
    }
}

/// The texts of the columns from `first` on.
fn texts<'a>(row: &'a Row<'_>, first: usize) -> impl Iterator<Item = &'a str> {
    (first..row.as_ref().column_count()).map(move |column| text(row, column))
}

fn is_of_kind(kind: RecordKind) -> String {
    let is_call = format!("account IS NOT NULL AND NOT {IS_DECISION}");
    let is_question = format!(
        "id IN (SELECT {} FROM audit WHERE approval IS NOT NULL GROUP BY approval)",
        question_record()
    );
    match kind {
        RecordKind::Refusals => format!("{IS_REFUSAL} AND {is_call}"),
        RecordKind::Questions => is_question,
        RecordKind::Answered => format!("{is_question} AND {IS_DECISION}"),
        RecordKind::Unanswered => format!("{is_question} AND NOT {IS_DECISION}"),
        _ => is_call,
    }
}

/// A name or a pattern. An agent may have called any text, so what is no pattern is still a name.
struct ToolFilter<'a> {
    name: &'a str,
    pattern: Option<Pattern>,
}

impl<'a> ToolFilter<'a> {
    fn new(name: &'a str) -> Self {
        let is_pattern = check_patterns(&[name.to_owned()]).is_empty();
        Self { name, pattern: is_pattern.then(|| Pattern::new(name).ok()).flatten() }
    }

    fn matches(&self, service: &str, tool: &str) -> bool {
        let own_name = tool.strip_prefix(service).and_then(|rest| rest.strip_prefix('_'));
        [Some(tool), own_name.filter(|_| !service.is_empty())].into_iter().flatten().any(|name| {
            name == self.name || self.pattern.as_ref().is_some_and(|it| it.matches(name))
        })
    }
}

struct Search {
    /// Each in lower case, and again as JSON spells it if that differs.
    words: Vec<(String, Option<String>)>,
    /// By approval: the words in the records of its calls, which a decision is shown with.
    of_calls: Option<HashMap<String, u32>>,
    lowered: String,
}

impl Search {
    /// Where [`SEARCHED`] starts in a row.
    const FIRST_COLUMN: usize = 6;

    fn new(typed: &str) -> Result<Option<Self>> {
        let spellings = |word: &str| {
            let (word, quoted) = (lower(word).collect::<String>(), json!(word).to_string());
            let escaped: String =
                lower(quoted.get(1..quoted.len() - 1).unwrap_or_default()).collect();
            let escaped = (escaped != word).then_some(escaped);
            (word, escaped)
        };
        let words: Vec<_> = typed.split_whitespace().take(MAX_WORDS + 1).map(spellings).collect();
        if words.len() > MAX_WORDS {
            return Err(Error::Refused(format!("a search has at most {MAX_WORDS} words")));
        }
        Ok((!words.is_empty()).then(|| Self { words, of_calls: None, lowered: String::new() }))
    }

    fn matches(&mut self, db: &Db<'_>, row: &Row<'_>) -> Result<bool> {
        let account = Some(text(row, Self::FIRST_COLUMN)).filter(|it| !it.is_empty());
        let actor = Record::actor_of(account, text(row, 3));
        let mut found =
            self.words_in([actor].into_iter().chain(texts(row, Self::FIRST_COLUMN + 1)));
        let is_decision: bool = row.get(5)?;
        if is_decision {
            if self.of_calls.is_none() {
                self.of_calls = Some(self.search_calls(db)?);
            }
            found |= self.of_calls.as_ref().and_then(|it| it.get(text(row, 4))).unwrap_or(&0);
        }
        Ok(found.count_ones() as usize == self.words.len())
    }

    fn search_calls(&mut self, db: &Db<'_>) -> Result<HashMap<String, u32>> {
        let sql = format!(
            "SELECT approval, arguments, detail, hidden FROM audit
             WHERE approval IS NOT NULL AND NOT {IS_DECISION}"
        );
        let mut of_calls = HashMap::new();
        db.each(&sql, [], |row| {
            let found = self.words_in(texts(row, 1));
            if found != 0 {
                *of_calls.entry(text(row, 0).to_owned()).or_default() |= found;
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(of_calls)
    }

    /// A bit for each word that `texts` hold.
    fn words_in<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> u32 {
        self.lowered.clear();
        for text in texts {
            match text {
                ascii if ascii.is_ascii() => self.lowered.push_str(ascii),
                other => self.lowered.extend(lower(other)),
            }
            self.lowered.push('\n');
        }
        self.lowered.make_ascii_lowercase();
        let mut found = 0;
        for (index, (word, escaped)) in self.words.iter().enumerate() {
            if std::iter::once(word).chain(escaped).any(|it| self.lowered.contains(it)) {
                found |= 1 << index;
            }
        }
        found
    }
}

/// Letter by letter, so that part of a word is lowered as the whole is.
fn lower(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase).map(|letter| if letter == 'ς' { 'σ' } else { letter })
}
