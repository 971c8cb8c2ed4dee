// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One list of tools, split into what is shown and what can be found.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_catalog::{ToolList, ToolSpec};
use serde_json::{Value, json};

use super::fit::{self, Room};
use super::rank::{Field, Terms, rank};
use super::{Group, GroupSettings, SearchWords};

const RUN_HINT: &str = "Run one of these tools with call_tool.";

#[derive(Debug)]
pub(super) struct View {
    pub(super) shown: ToolList,
    pub(super) groups: Vec<Members>,
}

#[derive(Debug)]
pub(super) struct Members {
    group: Group,
    tools: Vec<Arc<ToolSpec>>,
    terms: Terms,
}

/// A group that a query matches.
pub(super) struct Found<'a> {
    pub(super) group: &'a Group,
    /// All of its tools, best first.
    pub(super) tools: Vec<&'a ToolSpec>,
    /// How many of them match the query themselves.
    pub(super) matching: usize,
}

impl View {
    /// The answer to `find_tools`. Without a query it lists the groups.
    pub(super) fn find(&self, query: &str, settings: &GroupSettings) -> Value {
        let (max_groups, max_tools) = settings.limits;
        let ranked = rank(query, self.groups.iter().map(|members| &members.terms));
        let best = ranked.iter().filter_map(|at| self.groups.get(*at)).take(max_groups);
        let found: Vec<_> = best.map(|members| members.search(query)).collect();
        let room_if_too_large = |answer: &Value| {
            settings.max_bytes.filter(|max| !Room::new(*max).take(answer)).map(Room::new)
        };
        if !found.is_empty() {
            let groups = found.iter().map(|it| with_schemas(it.group, &it.tools, max_tools));
            let answer = json!({"groups": groups.collect::<Vec<_>>(), "hint": RUN_HINT});
            let room = room_if_too_large(&answer);
            return room.map_or(answer, |room| fit::tools(&found, max_tools, room));
        }
        let names = self.groups.iter().map(|members| members.group.name());
        let (answer, key, brief): (_, _, Vec<_>) = if query.trim().is_empty() {
            let all: Vec<_> = self.groups.iter().map(Members::summary).collect();
            let hint = "Search for a group's name to see its tools.";
            let brief = names.map(|name| json!({"name": name})).collect();
            (json!({"groups": all, "hint": hint}), "groups", brief)
        } else {
            let names: Vec<_> = names.map(Value::from).collect();
            let hint = "Nothing matches. Try a group's name.";
            (json!({"groups": [], "allGroups": names, "hint": hint}), "allGroups", names)
        };
        room_if_too_large(&answer).map_or(answer, |room| fit::groups(key, brief, room))
    }

    /// The answer that has just the grouped tool called `name`, however large it is.
    pub(super) fn describe(&self, name: &str) -> Option<Value> {
        self.groups.iter().find_map(|members| {
            let tool = members.tools.iter().find(|tool| tool.name() == name)?;
            let group = with_schemas(&members.group, &[tool.as_ref()], 1);
            Some(json!({"groups": [group], "hint": RUN_HINT}))
        })
    }
}

impl Members {
    /// The groups that the tools of `list` are in, sorted by name.
    pub(super) fn of(list: &ToolList) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for tool in list.iter() {
            let Some(group) = tool.attachment::<Group>() else { continue };
            let members = groups.entry(group.name()).or_insert_with(|| Self {
                group: group.clone(),
                tools: Vec::new(),
                terms: Terms::default(),
            });
            members.group.merge(group);
            members.terms.add(Field::Topic, tool.name());
            add_search_words(&mut members.terms, tool, Field::Topic);
            members.tools.push(tool.clone());
        }
        for Self { group, terms, .. } in groups.values_mut() {
            terms.add(Field::Name, &group.name);
            terms.add(Field::Description, &group.description);
            for keyword in &group.keywords {
                terms.add(Field::Keyword, keyword);
            }
        }
        groups.into_values().collect()
    }

    fn summary(&self) -> Value {
        group_with(&self.group, [("toolCount", self.tools.len().into())])
    }

    fn search(&self, query: &str) -> Found<'_> {
        let mut tools: Vec<&ToolSpec> = self.tools.iter().map(Arc::as_ref).collect();
        let terms: Vec<_> = tools.iter().map(|tool| terms_of(tool)).collect();
        let ranked = rank(query, terms.iter());
        let places: BTreeMap<_, _> =
            ranked.iter().filter_map(|at| Some(tools.get(*at)?.name())).zip(0..).collect();
        tools.sort_by_key(|tool| {
            (tool.name() != query.trim(), *places.get(tool.name()).unwrap_or(&usize::MAX))
        });
        Found { group: &self.group, tools, matching: ranked.len() }
    }
}

/// Of a group that is too large, the best tools in full and the rest by name.
fn with_schemas(group: &Group, tools: &[&ToolSpec], max_tools: usize) -> Value {
    match tools.split_at_checked(max_tools) {
        None | Some((_, [])) => group_with(group, [("tools", json!(tools))]),
        Some((best, rest)) => {
            let rest: Vec<_> = rest.iter().map(|tool| tool.name()).collect();
            group_with(group, [("tools", json!(best)), ("moreTools", rest.into())])
        }
    }
}

fn group_with<const N: usize>(group: &Group, fields: [(&str, Value); N]) -> Value {
    let mut group = json!(group);
    if let Some(group) = group.as_object_mut() {
        group.extend(fields.map(|(key, value)| (key.to_owned(), value)));
    }
    group
}

fn terms_of(tool: &ToolSpec) -> Terms {
    let mut terms = Terms::default();
    terms.add(Field::Name, tool.name());
    terms.add(Field::Description, tool.description().unwrap_or_default());
    add_search_words(&mut terms, tool, Field::Keyword);
    terms
}

fn add_search_words(terms: &mut Terms, tool: &ToolSpec, synonym: Field) {
    let Some(SearchWords { synonyms, topics }) = tool.attachment() else { return };
    synonyms.iter().for_each(|word| terms.add(synonym, word));
    topics.iter().for_each(|word| terms.add(Field::Topic, word));
}
