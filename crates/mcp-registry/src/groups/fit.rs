// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Answers of `find_tools` that would be too large, cut to the bytes that they may take.

use mcp_catalog::{Object, ToolSpec};
use serde_json::{Value, json};

use super::Group;
use super::view::Found;

/// What a result has around its text and its structured content, with room to spare.
const FRAME_BYTES: usize = 200;
/// This many of the best tools come shortened if they do not fit whole.
const BEST_FEW: usize = 3;
const MAX_DESCRIPTION_CHARS: usize = 200;
const MAX_PARAMETER_BYTES: usize = 200;
const CUT_TOOLS_HINT: &str = "These are the best matches; run one with call_tool. For others, \
    search with other words. For all of any one schema, give find_tools that tool's `name`.";
const CUT_GROUPS_HINT: &str = "Not every group is named. Search with a few words on your task.";

/// The bytes that an answer has left.
pub(super) struct Room(usize);

/// One group in an answer.
struct Part<'a> {
    head: Value,
    /// Best first.
    ranked: &'a [&'a ToolSpec],
    /// How many of those are worth their schemas.
    wanted: usize,
    tools: Vec<Value>,
    shortened: Vec<&'a str>,
}

impl Room {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self(max_bytes.saturating_sub(FRAME_BYTES))
    }

    /// Takes the room for `value`, if there is enough. An answer is sent twice: as JSON, and as a
    /// text that holds that JSON.
    pub(super) fn take(&mut self, value: &Value) -> bool {
        let text = value.to_string();
        let bytes = text.len() + Value::String(text).to_string().len();
        let left = self.0.checked_sub(bytes);
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }

    /// As many of the first `values` as there is room for.
    fn take_first(&mut self, values: impl Iterator<Item = Value>) -> Vec<Value> {
        values.take_while(|value| self.take(value)).collect()
    }
}

/// The best tools of the groups that were found, and then the names of the next best.
pub(super) fn tools(found: &[Found<'_>], max_tools: usize, mut room: Room) -> Value {
    room.take(&json!({"groups": [], "hint": CUT_TOOLS_HINT}));
    let parts = found.iter().map(Part::new);
    let mut parts: Vec<_> = parts.take_while(|part| room.take(&part.frame())).collect();
    let kept_for_names = room.0 / 8;
    room.0 -= kept_for_names;

    // Each group's best tool comes before any group's second.
    let mut added = 0;
    for per_group in [max_tools.min(1), max_tools] {
        for part in &mut parts {
            while part.tools.len() < per_group.min(part.wanted) && part.add_next(&mut room, added) {
                added += 1;
            }
        }
    }
    room.0 += kept_for_names;
    let groups: Vec<_> = parts.into_iter().map(|part| part.finish(&mut room)).collect();
    json!({"groups": groups, "hint": CUT_TOOLS_HINT})
}

/// The first of the groups' names, under `key`, in an answer that has no tools.
pub(super) fn groups(key: &str, entries: Vec<Value>, mut room: Room) -> Value {
    let count = entries.len();
    let answer = |entries: Vec<Value>| {
        let hint =
            if entries.len() < count { CUT_GROUPS_HINT } else { "Search for a group's name." };
        json!({"groups": [], key: entries, "groupCount": count, "hint": hint})
    };
    room.take(&answer(Vec::new()));
    answer(room.take_first(entries.into_iter()))
}

impl<'a> Part<'a> {
    fn new(Found { group, tools, matching }: &'a Found<'_>) -> Self {
        let wanted = if *matching == 0 { tools.len() } else { *matching };
        let brief = Group::new(&group.name).description(cut(&group.description));
        Self { head: json!(brief), ranked: tools, wanted, tools: Vec::new(), shortened: Vec::new() }
    }

    /// At least as large as the group without any of its tools.
    fn frame(&self) -> Value {
        let count = self.ranked.len();
        json!([self.head, {"toolCount": count, "tools": [], "shortened": [], "moreTools": []}])
    }

    /// `added` is the number of tools in the whole answer so far.
    fn add_next(&mut self, room: &mut Room, added: usize) -> bool {
        let Some(tool) = self.ranked.get(self.tools.len()) else { return false };
        let whole = json!(tool);
        if room.take(&whole) {
            self.tools.push(whole);
            return true;
        }
        let schemas = [outline(tool.input_schema().json()), json!({"type": "object"})];
        let tries = match added {
            0 => 2,
            1..BEST_FEW => 1,
            _ => 0,
        };
        for schema in schemas.into_iter().take(tries) {
            let description = cut(tool.description().unwrap_or_default());
            let short =
                json!({"name": tool.name(), "description": description, "inputSchema": schema});
            if room.take(&json!([short, tool.name()])) {
                self.tools.push(short);
                self.shortened.push(tool.name());
                return true;
            }
        }
        false
    }

    fn finish(mut self, room: &mut Room) -> Value {
        let rest = self.ranked.iter().skip(self.tools.len());
        let more = room.take_first(rest.map(|tool| tool.name().into()));
        if let Some(group) = self.head.as_object_mut() {
            group.insert("toolCount".to_owned(), self.ranked.len().into());
            group.insert("tools".to_owned(), self.tools.into());
            if !self.shortened.is_empty() {
                group.insert("shortened".to_owned(), self.shortened.into());
            }
            if !more.is_empty() {
                group.insert("moreTools".to_owned(), more.into());
            }
        }
        self.head
    }
}

/// A schema's parameters, of which the large ones keep only their type. It accepts all that
/// `schema` does.
fn outline(schema: &Value) -> Value {
    let brief = |(name, parameter): (&String, &Value)| {
        let text = parameter.to_string();
        let kept = match parameter.get("type") {
            _ if text.len() <= MAX_PARAMETER_BYTES && !text.contains("\"$ref\"") => {
                parameter.clone()
            }
            Some(kind) => json!({"type": kind}),
            None => json!({}),
        };
        (name.clone(), kept)
    };
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let required = schema.get("required").cloned().unwrap_or_else(|| json!([]));
    json!({"type": "object", "properties": properties.map(brief).collect::<Object>(), "required": required})
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(MAX_DESCRIPTION_CHARS) {
        Some((end, _)) => format!("{}...", text.split_at(end).0),
        None => text.to_owned(),
    }
}
