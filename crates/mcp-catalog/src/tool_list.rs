// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A fixed set of tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{SpecError, ToolSpec};

/// Tools with distinct names, sorted by name. It never changes, and cloning is cheap.
///
/// Keep one and hand out clones until the tools change: a server then serialises it only once.
#[derive(Clone, Debug, Default)]
pub struct ToolList {
    id: u64,
    tools: Arc<[Arc<ToolSpec>]>,
}

impl ToolList {
    /// Sorts `tools` into a list.
    ///
    /// # Errors
    ///
    /// If two have the same name.
    pub fn new(
        tools: impl IntoIterator<Item = impl Into<Arc<ToolSpec>>>,
    ) -> Result<Self, SpecError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let mut tools: Vec<Arc<ToolSpec>> = tools.into_iter().map(Into::into).collect();
        tools.sort_by(|a, b| a.name().cmp(b.name()));
        if let Some([twin, _]) = tools.array_windows().find(|[a, b]| a.name() == b.name()) {
            return Err(SpecError::Duplicate(twin.name().to_owned()));
        }
        Ok(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), tools: tools.into() })
    }

    /// A key for caches: lists with the same id hold the same tools.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The tool called `name`.
    pub fn get(&self, name: &str) -> Option<&Arc<ToolSpec>> {
        self.tools.get(self.tools.binary_search_by(|tool| tool.name().cmp(name)).ok()?)
    }
}

impl std::ops::Deref for ToolList {
    type Target = [Arc<ToolSpec>];

    fn deref(&self) -> &Self::Target {
        &self.tools
    }
}
