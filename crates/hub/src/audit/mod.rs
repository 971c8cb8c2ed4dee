// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The audit trail: what a record holds, and how it gets to the store.

mod bodies;
mod log;
mod recorder;

use std::sync::Arc;

use hub_api::Outcome;

pub(crate) use self::bodies::Masking;
pub(crate) use self::log::Log;
pub(crate) use self::recorder::Recorder;
use crate::Time;

/// A record on its way to the store, with its bodies masked and serialised.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) time: Time,
    pub(crate) account: Option<Arc<str>>,
    pub(crate) service: Option<Arc<str>>,
    pub(crate) tool: Arc<str>,
    pub(crate) capability: Option<Arc<str>>,
    pub(crate) outcome: Outcome,
    pub(crate) duration_ms: Option<u32>,
    pub(crate) arguments: Option<String>,
    pub(crate) result: Option<String>,
    pub(crate) approval: Option<String>,
    pub(crate) detail: Option<String>,
}

impl Entry {
    pub(crate) fn new(tool: impl Into<Arc<str>>, outcome: Outcome) -> Self {
        Self {
            time: Time::now(),
            account: None,
            service: None,
            tool: tool.into(),
            capability: None,
            outcome,
            duration_ms: None,
            arguments: None,
            result: None,
            approval: None,
            detail: None,
        }
    }

    /// About how much memory it holds.
    fn weight(&self) -> usize {
        let texts = [&self.arguments, &self.result, &self.detail];
        size_of::<Self>() + texts.into_iter().flatten().map(String::len).sum::<usize>()
    }
}
