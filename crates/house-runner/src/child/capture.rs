// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeping the two ends of a stream of any length.

use std::collections::VecDeque;

use authority::Secrets;
use tokio::io::{AsyncRead, AsyncReadExt};

const CHUNK_BYTES: usize = 16 << 10;
/// This much is held beyond each cut, to see whether a secret lies across it. None is longer.
const MARGIN: usize = 64 << 10;

pub(super) struct Capture {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Capture {
    pub(super) fn new(limit: usize) -> Self {
        Self { half: limit.div_ceil(2), head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    /// Reads to the end even when full, so that the writer never blocks.
    pub(super) async fn read(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        while let Ok(1..) = pipe.read_buf(&mut chunk).await {
            self.push(&chunk);
            chunk.clear();
        }
    }

    /// The text, with its middle left out if it is over the limit. No cut falls inside one of
    /// `secrets`, since the part that stayed could not be masked.
    pub(super) fn into_text(self, secrets: &Secrets) -> String {
        let mut bytes = self.head;
        bytes.extend(self.tail);
        if bytes.len() <= self.half.saturating_mul(2) {
            return String::from_utf8_lossy(&bytes).into_owned();
        }
        let most_kept = |cut_at: &dyn Fn(usize) -> usize| {
            // The steps grow, so that there are few. Keeping nothing is always safe.
            let given_up =
                std::iter::successors(Some(0), |count: &usize| Some(count + 1 + count / 4));
            let mut kept = given_up.map_while(|count| self.half.checked_sub(count));
            kept.find(|&kept| !cuts_a_secret(&bytes, cut_at(kept), secrets)).unwrap_or(0)
        };
        let head_end = most_kept(&|kept| kept);
        let tail_start = bytes.len() - most_kept(&|kept| bytes.len() - kept);
        let head = String::from_utf8_lossy(bytes.split_at(head_end).0);
        let tail = String::from_utf8_lossy(bytes.split_at(tail_start).1);
        // Either cut may have split a character.
        let head = head.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(&head);
        let tail = tail.trim_start_matches(char::REPLACEMENT_CHARACTER);
        let omitted = self.omitted + (tail_start - head_end) as u64;
        format!("{head}\n[... output truncated: {omitted} bytes omitted ...]\n{tail}")
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let held = self.half.saturating_add(MARGIN);
        let (early, late) = bytes.split_at(bytes.len().min(held - self.head.len()));
        self.head.extend(early);
        self.tail.extend(late);
        let excess = self.tail.len().saturating_sub(held);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }
}

/// Whether the two sides of a cut would be masked otherwise than the whole. Only a whole secret
/// counts: if a mere start of one moved the cut, an agent could guess it letter by letter.
fn cuts_a_secret(bytes: &[u8], cut: usize, secrets: &Secrets) -> bool {
    if secrets.is_empty() {
        return false;
    }
    let masked = |from: usize, to: usize| {
        let text = String::from_utf8_lossy(bytes.get(from..to).unwrap_or_default());
        secrets.mask_text(&text).into_owned()
    };
    // A cut inside a character differs too, and is moved like one inside a secret.
    let (start, end) = (cut.saturating_sub(MARGIN), bytes.len().min(cut + MARGIN));
    masked(start, cut) + &masked(cut, end) != masked(start, end)
}
