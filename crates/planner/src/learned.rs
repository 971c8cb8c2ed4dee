// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Learned rules as text for the file.

use authority::ToolRule;
use serde_json::{Value, json};

use crate::export::fragment;

/// Learned rules, gathered to be written as the keys that would say the same in the file.
#[derive(Clone, Debug, Default)]
pub struct RuleFragment {
    content: Value,
    comments: Vec<(Vec<String>, String)>,
}

impl RuleFragment {
    /// Adds a prefix to the `shell.allow` of a service.
    pub fn add_prefix(&mut self, service: &str, prefix: &str, comment: Option<String>) {
        let path = ["services", service, "shell", "allow"];
        self.push(&path, prefix.into());
        self.comment(&path, comment);
    }

    /// Adds a role to a service, and grants it to `account`. The role is named after `id`.
    pub fn add_tool_rule(
        &mut self,
        account: &str,
        service: &str,
        id: &str,
        rule: &ToolRule,
        comment: Option<String>,
    ) {
        let name = format!("learned-{id}");
        let path = ["services", service, "roles", &name];
        *self.place(&path) = json!(rule.to_role());
        self.comment(&path, comment);
        self.push(&["service_accounts", account, "grants", service], name.as_str().into());
    }

    /// YAML to merge into the file by hand. It is empty if no rule was added.
    pub fn to_yaml(&self) -> String {
        let Some(content) = self.content.as_object() else { return String::new() };
        fragment(content, &|path| {
            let here = self.comments.iter().filter(|(at, _)| at.iter().eq(path));
            let lines: Vec<_> = here.map(|(_, comment)| comment.as_str()).collect();
            (!lines.is_empty()).then(|| lines.join("\n"))
        })
    }

    fn push(&mut self, path: &[&str], item: Value) {
        match self.place(path) {
            Value::Array(items) if items.contains(&item) => {}
            Value::Array(items) => items.push(item),
            place => *place = json!([item]),
        }
    }

    fn place(&mut self, path: &[&str]) -> &mut Value {
        let mut place = &mut self.content;
        for key in path {
            // Null becomes a mapping, and all that lies on these paths is one.
            place = std::ops::IndexMut::index_mut(place, *key);
        }
        place
    }

    fn comment(&mut self, path: &[&str], comment: Option<String>) {
        let path = path.iter().map(|&key| key.to_owned()).collect();
        self.comments.extend(comment.map(|comment| (path, comment)));
    }
}
