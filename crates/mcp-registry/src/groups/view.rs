// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One list of tools, split into what is shown and what can be found.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_catalog::{ToolList, ToolSpec};
use serde_json::{Value, json};

use super::Group;
use super::rank::{Field, Terms, rank};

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

impl View {
    /// The answer to `find_tools`. Without a query it lists the groups.
    pub(super) fn find(&self, query: &str, (max_groups, max_tools): (usize, usize)) -> Value {
        let ranked = rank(query, self.groups.iter().map(|members| &members.terms));
        let best = ranked.iter().filter_map(|at| self.groups.get(*at)).take(max_groups);
        let found: Vec<_> = best.map(|members| members.with_schemas(query, max_tools)).collect();
        if !found.is_empty() {
            return json!({"groups": found, "hint": "Run one of these tools with call_tool."});
        }
        if query.trim().is_empty() {
            let all: Vec<_> = self.groups.iter().map(Members::summary).collect();
            return json!({"groups": all, "hint": "Search for a group's name to see its tools."});
        }
        let names: Vec<_> = self.groups.iter().map(|members| members.group.name()).collect();
        json!({"groups": [], "allGroups": names, "hint": "Nothing matches. Try a group's name."})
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
            members.terms.add(Field::ToolName, tool.name());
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
        self.group_with([("toolCount", self.tools.len().into())])
    }

    /// Of a group that is too large, the best tools in full and the rest by name.
    fn with_schemas(&self, query: &str, max_tools: usize) -> Value {
        let mut tools: Vec<&ToolSpec> = self.tools.iter().map(Arc::as_ref).collect();
        if tools.len() <= max_tools {
            return self.group_with([("tools", json!(tools))]);
        }
        let terms: Vec<_> = tools.iter().map(|tool| terms_of(tool)).collect();
        let ranked = rank(query, terms.iter());
        let places: BTreeMap<_, _> =
            ranked.iter().filter_map(|at| Some(tools.get(*at)?.name())).zip(0..).collect();
        tools.sort_by_key(|tool| {
            (tool.name() != query.trim(), *places.get(tool.name()).unwrap_or(&usize::MAX))
        });
        let rest: Vec<_> = tools.drain(max_tools..).map(ToolSpec::name).collect();
        self.group_with([("tools", json!(tools)), ("moreTools", rest.into())])
    }

    fn group_with<const N: usize>(&self, fields: [(&str, Value); N]) -> Value {
        let mut group = json!(self.group);
        if let Some(group) = group.as_object_mut() {
            group.extend(fields.map(|(key, value)| (key.to_owned(), value)));
        }
        group
    }
}

fn terms_of(tool: &ToolSpec) -> Terms {
    let mut terms = Terms::default();
    terms.add(Field::Name, tool.name());
    terms.add(Field::Description, tool.description().unwrap_or_default());
    terms
}
