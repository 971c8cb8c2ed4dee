// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `history`: what to ask Home Assistant's recorder, and what to keep of its replies.
//!
//! It asks for states alone. Past attributes, with their tokens and positions, never arrive.

use std::collections::VecDeque;

use jiff::{Timestamp, Zoned};
use mcp_catalog::{Object, ToolResult};
use serde_json::{Value, json};

use super::filter::{Filter, shown};
use super::span::{FORMS, Span};
use super::timeline::{Change, MAX_LINES, Timeline, Track};
use super::{Entity, House, HouseTool, list_at, text};

const DEFAULT_LINES: usize = 100;
const MAX_ENTITIES: usize = 500;
const ENTITIES_PER_REQUEST: usize = 25;
/// Each has a request of its own: a week of several could outgrow a message, and end the connection.
const MAX_METERS: usize = 20;

/// One call to `history`. For Housekey's own crates only.
#[doc(hidden)]
pub struct History<'a> {
    filter: Filter<'a>,
    /// The entities of each request that is yet to be answered.
    unanswered: VecDeque<Vec<&'a Entity>>,
    timeline: Timeline<'a>,
}

impl House {
    /// The name of the tool that reads entities' past states.
    pub const HISTORY: &str = "history";

    /// Starts a call to `history`. `now` is in the house's time zone. For Housekey's own crates only.
    ///
    /// # Errors
    ///
    /// If the settings have no `history`, or an argument is wrong.
    #[doc(hidden)]
    pub fn history(&self, arguments: &Object, now: &Zoned) -> Result<History<'_>, String> {
        if !self.settings.history {
            return Err("the service does not have `history: true`".to_owned());
        }
        let (filter, span) = (Filter::new(self, arguments)?, Span::new(arguments, now)?);
        let limit = arguments.get("limit").and_then(Value::as_u64);
        let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(DEFAULT_LINES);

        // A word that an entity's names lack may yet be one of its past states.
        let is_named = |entity: &Entity| filter.has_words(entity, "");
        let mut entities = filter.entities.clone();
        entities.retain(|entity| is_named(entity) || !entity.is_meter());
        entities.sort_by_cached_key(|entity| (!is_named(entity), !entity.guards_the_house()));
        let (meters, others): (Vec<_>, Vec<_>) =
            entities.into_iter().partition(|entity| entity.is_meter());
        let unread =
            meters.len().saturating_sub(MAX_METERS) + others.len().saturating_sub(MAX_ENTITIES);
        let others = others.chunks(ENTITIES_PER_REQUEST).take(MAX_ENTITIES / ENTITIES_PER_REQUEST);
        let unanswered = others.chain(meters.chunks(1).take(MAX_METERS)).map(Vec::from).collect();
        let timeline = Timeline::new(self, span, limit, unread);
        Ok(History { filter, unanswered, timeline })
    }

    pub(super) fn history_tool(&self) -> Option<HouseTool> {
        if !self.settings.history {
            return None;
        }
        let mut properties = Filter::properties("Only changes to this state, such as `unlocked`");
        let since = format!("{FORMS}, in the house's time. Default: 24 hours before `until`");
        let until = "In the same forms. Default: now";
        let limit = json!({"type": "integer", "minimum": 1, "maximum": MAX_LINES, "default": DEFAULT_LINES});
        properties.insert("since".to_owned(), json!({"type": "string", "description": since}));
        properties.insert("until".to_owned(), json!({"type": "string", "description": until}));
        properties.insert("limit".to_owned(), limit);
        let description = "Read what happened in the house: changes of state, oldest first, over at \
            most 7 days. A sensor that measures is summed up, unless `entity_id` names it.";
        Some(self.reading_tool(Self::HISTORY, description, properties))
    }
}

impl<'a> History<'a> {
    /// The next command to send, if there is one. Give its reply to [`Self::take_reply`].
    pub fn command(&self) -> Option<Value> {
        let ids: Vec<_> = self.unanswered.front()?.iter().map(|entity| entity.id()).collect();
        Some(json!({
            "type": "history/history_during_period",
            "start_time": self.timeline.span.since.timestamp().to_string(),
            "end_time": self.timeline.span.until.timestamp().to_string(),
            "entity_ids": ids,
            "minimal_response": true,
            "no_attributes": true,
        }))
    }

    /// Takes the reply to [`Self::command`].
    ///
    /// # Errors
    ///
    /// If Home Assistant refused.
    pub fn take_reply(&mut self, reply: &Value) -> Result<(), String> {
        if reply.get("success") != Some(&Value::Bool(true)) {
            let error = reply.get("error").unwrap_or(&Value::Null);
            return Err(match text(error, "code") {
                Some("unknown_command") => "this Home Assistant keeps no history; its owner must \
                    turn on the integrations `recorder` and `history`"
                    .to_owned(),
                code => {
                    let code = shown(code.unwrap_or("no reason"));
                    format!("Home Assistant could not read its history ({code})")
                }
            });
        }
        let result = reply.get("result").unwrap_or(&Value::Null);
        for entity in self.unanswered.pop_front().unwrap_or_default() {
            match list_at(result, entity.id()) {
                [] if self.filter.has_words(entity, "") => self.timeline.unrecorded.push(entity),
                [] => {}
                rows => self.timeline.add(self.track(entity, rows)),
            }
        }
        Ok(())
    }

    /// The answer for the model.
    pub fn finish(self) -> ToolResult {
        if self.filter.entities.is_empty() {
            return ToolResult::text(super::states::NO_MATCH);
        }
        ToolResult::text(self.timeline.lines().join("\n"))
    }

    fn track(&self, entity: &'a Entity, rows: &[Value]) -> Track<'a> {
        let Span { since, until, .. } = &self.timeline.span;
        let is_summed_up = entity.is_meter() && !self.filter.has_ids && self.filter.state.is_none();
        let mut track = Track::new(entity, is_summed_up);
        let mut rows: Vec<_> = rows.iter().filter_map(read_row).collect();
        // The recorder writes every few seconds, so it may lack the latest change.
        let is_new = |at: &Timestamp| {
            *at <= until.timestamp() && rows.last().is_some_and(|(last, _)| last < at)
        };
        let latest = entity.last_changed().filter(is_new).filter(|_| !entity.is_hidden());
        rows.extend(latest.map(|at| (at, entity.state())));

        let mut previous = None;
        for (at, state) in rows {
            let was = previous.replace(state);
            // The filter sees only what is shown, so that it cannot be used to guess a secret.
            let shown_state = entity.past_state(state);
            if was != Some(state)
                && at > since.timestamp()
                && self.filter.passes(entity, shown_state)
            {
                let was = was.map(|was| entity.past_state(was));
                track.add(Change::new(at, shown_state, was));
            }
        }
        track
    }
}

impl std::fmt::Debug for History<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("History").field("span", &self.timeline.span).finish_non_exhaustive()
    }
}

/// An entity that was removed has a row with no state.
fn read_row(row: &Value) -> Option<(Timestamp, &str)> {
    let microseconds = (row.get("lu")?.as_f64()? * 1e6).round() as i64;
    let state = text(row, "s").filter(|state| !state.is_empty())?;
    Some((Timestamp::from_microsecond(microseconds).ok()?, state))
}
