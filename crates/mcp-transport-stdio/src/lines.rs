// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Cuts a byte stream into lines, in bounded memory.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

/// What a Linux pipe holds, so that one read empties it.
const READ_SIZE: usize = 64 << 10;
/// A buffer that grew past this is given back once it is empty.
pub(crate) const KEPT_CAPACITY: usize = 4 << 20;

pub(crate) enum Line<'a> {
    Whole(&'a [u8]),
    TooLong,
}

/// `buffer[start..end]` is unread, and has no line break before `scanned`.
pub(crate) struct Lines {
    buffer: Vec<u8>,
    start: usize,
    scanned: usize,
    end: usize,
    limit: usize,
    /// The rest of a line that was too long is still coming.
    is_skipping: bool,
    is_at_end: bool,
}

impl Lines {
    pub(crate) fn new(limit: usize) -> Self {
        let buffer = vec![0; READ_SIZE];
        Self { buffer, start: 0, scanned: 0, end: 0, limit, is_skipping: false, is_at_end: false }
    }

    /// Whether the stream has ended and every line was taken.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.is_at_end && self.start == self.end
    }

    /// The next line that is not blank, or `None` if more must be read first.
    pub(crate) fn next(&mut self) -> Option<Line<'_>> {
        loop {
            let line_break = memchr::memchr(b'\n', self.buffer.get(self.scanned..self.end)?);
            let line = self.start..line_break.map_or(self.end, |offset| self.scanned + offset);
            self.scanned = self.end.min(line.end + 1);
            let is_whole = line_break.is_some() || (self.is_at_end && !line.is_empty());
            let is_too_long = line.len() > self.limit;
            if !is_whole && !is_too_long && !self.is_skipping {
                return None;
            }
            self.start = self.scanned;
            if std::mem::replace(&mut self.is_skipping, !is_whole) {
                if is_whole {
                    continue;
                }
                return None;
            }
            if is_too_long {
                return Some(Line::TooLong);
            }
            if !self.buffer.get(line.clone())?.trim_ascii().is_empty() {
                return self.buffer.get(line).map(Line::Whole);
            }
        }
    }

    /// Reads once. Nothing is lost if the future is dropped.
    pub(crate) async fn fill(&mut self, reader: &mut (impl AsyncRead + Unpin)) -> io::Result<()> {
        self.make_room();
        let count = reader.read(self.buffer.get_mut(self.end..).unwrap_or_default()).await?;
        self.end += count;
        self.is_at_end = count == 0;
        Ok(())
    }

    fn make_room(&mut self) {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.scanned, self.end) = (self.scanned - self.start, self.end - self.start);
            self.start = 0;
        }
        if self.end == 0 && self.buffer.len() > KEPT_CAPACITY {
            self.buffer = vec![0; READ_SIZE];
        } else if self.end == self.buffer.len() {
            self.buffer.resize((self.end * 2).min(self.limit.saturating_add(READ_SIZE)), 0);
        }
    }
}
