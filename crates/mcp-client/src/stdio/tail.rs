// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The last of what a child wrote that was not MCP.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::lock;
use crate::secrets::Secrets;

pub(crate) struct Tail {
    bytes: Mutex<VecDeque<u8>>,
    limit: usize,
    secrets: Secrets,
}

impl Tail {
    pub(super) fn new(limit: usize, secrets: Secrets) -> Self {
        Self { bytes: Mutex::default(), limit, secrets }
    }

    pub(crate) fn text(&self) -> String {
        let mut bytes = lock(&self.bytes);
        let is_cut = bytes.len() >= self.capacity();
        let text = self.hide(bytes.make_contiguous());
        // The start of a full buffer may be the end of a secret, which `hide` cannot know.
        let overlap = if is_cut { self.secrets.longest() } else { 0 };
        let start = text.ceil_char_boundary(text.len().saturating_sub(self.limit).max(overlap));
        let kept = text.get(start..).unwrap_or_default().trim_end();
        if !is_cut && start == 0 {
            return kept.trim_start().to_owned();
        }
        // The host may mask secrets of its own, and could not know the end of one either.
        let rest = kept.split_once('\n').or_else(|| kept.split_once(' '));
        rest.map_or("", |(_, rest)| rest).trim_start().to_owned()
    }

    pub(super) fn push(&self, new: &[u8]) {
        let mut bytes = lock(&self.bytes);
        bytes.extend(new.split_at(new.len().saturating_sub(self.capacity())).1);
        let excess = bytes.len().saturating_sub(self.capacity());
        bytes.drain(..excess);
    }

    /// Some of the child's output, as text and without the client's secrets.
    pub(super) fn hide(&self, output: &[u8]) -> String {
        self.secrets.hide(&String::from_utf8_lossy(output))
    }

    fn capacity(&self) -> usize {
        self.limit.saturating_add(self.secrets.longest())
    }
}
