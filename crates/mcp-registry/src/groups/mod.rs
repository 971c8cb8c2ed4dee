// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that are hidden from the list until a model looks for them.

mod fit;
mod grouped;
mod rank;
mod view;

use serde::Serialize;

pub use grouped::Grouped;
pub(crate) use grouped::{GroupSettings, is_fixed_name};

/// A set of tools that `find_tools` reveals together.
///
/// Give it to [`Command::group`](crate::Command::group), or attach it to any tool with
/// [`ToolSpec::with_attachment`](mcp_catalog::ToolSpec::with_attachment). Tools that name the same
/// group share the first description and all the keywords.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    keywords: Vec<String>,
}

/// More words by which `find_tools` finds one tool, and so its group. They are never sent.
///
/// Attach them with [`ToolSpec::with_attachment`](mcp_catalog::ToolSpec::with_attachment).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchWords {
    synonyms: Vec<String>,
    topics: Vec<String>,
}

impl SearchWords {
    /// Adds other names for the tool. They count almost as much as its own.
    #[must_use]
    pub fn synonyms(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.synonyms.extend(words.into_iter().map(Into::into));
        self
    }

    /// Adds the names of things that the tool acts on. They count half as much as a synonym.
    #[must_use]
    pub fn topics(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.topics.extend(words.into_iter().map(Into::into));
        self
    }
}

impl Group {
    /// The group called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), description: String::new(), keywords: Vec::new() }
    }

    /// Says what the group's tools are for.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Adds words that a model might look for it by.
    #[must_use]
    pub fn keywords(mut self, keywords: impl IntoIterator<Item = impl Into<String>>) -> Self {
        keywords.into_iter().for_each(|keyword| self.add_keyword(&keyword.into()));
        self
    }

    /// The group's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn merge(&mut self, other: &Self) {
        if self.description.is_empty() {
            self.description.clone_from(&other.description);
        }
        for keyword in &other.keywords {
            self.add_keyword(keyword);
        }
    }

    fn add_keyword(&mut self, keyword: &str) {
        if !self.keywords.iter().any(|known| known == keyword) {
            self.keywords.push(keyword.to_owned());
        }
    }
}

impl From<&str> for Group {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}
