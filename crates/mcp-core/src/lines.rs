// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Cuts a byte stream into lines, in bounded memory.

use std::fmt;

/// What a Linux pipe holds, so that one read empties it.
const READ_SIZE: usize = 64 << 10;

/// What [`Lines::next_line`] found. The line break is left out.
#[derive(Debug)]
pub enum Line<'a> {
    /// A line within the limit.
    Whole(&'a [u8]),
    /// One part of a line over the limit. The parts come in order, and are not kept.
    TooLong {
        /// The bytes of this part.
        part: &'a [u8],
        /// Whether the line starts with it.
        is_first: bool,
        /// Whether the line ends with it.
        is_last: bool,
    },
}

/// A buffer of lines. It does no I/O: the caller takes lines until there is none, reads into
/// [`space`](Self::space), and says how much with [`filled`](Self::filled).
pub struct Lines {
    /// `buffer[start..end]` is unread, and has no line break before `scanned`.
    buffer: Vec<u8>,
    start: usize,
    scanned: usize,
    end: usize,
    limit: usize,
    kept_bytes: usize,
    /// The rest of a line that was too long is still coming.
    is_in_long_line: bool,
    is_at_end: bool,
}

impl Lines {
    /// For lines of up to `limit` bytes. The buffer shrinks again after a long line.
    pub fn new(limit: usize) -> Self {
        Self {
            buffer: vec![0; READ_SIZE],
            start: 0,
            scanned: 0,
            end: 0,
            limit,
            kept_bytes: READ_SIZE,
            is_in_long_line: false,
            is_at_end: false,
        }
    }

    /// Lets the buffer stay as large as `bytes`, which is faster when long lines are common.
    #[must_use]
    pub fn keeping(self, bytes: usize) -> Self {
        Self { kept_bytes: bytes.max(READ_SIZE), ..self }
    }

    /// Whether the stream has ended and every line was taken.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.is_at_end && self.start == self.end
    }

    /// The next line that is not blank, or `None` if more must be read first.
    #[inline]
    pub fn next_line(&mut self) -> Option<Line<'_>> {
        while self.start < self.end {
            let line_break = memchr::memchr(b'\n', self.buffer.get(self.scanned..self.end)?);
            let line = self.start..line_break.map_or(self.end, |offset| self.scanned + offset);
            self.scanned = self.end.min(line.end + 1);
            let has_ended = line_break.is_some() || self.is_at_end;
            if self.is_in_long_line || line.len() > self.limit {
                let is_first = !self.is_in_long_line;
                self.is_in_long_line = !has_ended;
                self.start = self.scanned;
                let part = self.buffer.get(line)?;
                return Some(Line::TooLong { part, is_first, is_last: has_ended });
            }
            if !has_ended {
                break;
            }
            self.start = self.scanned;
            if !self.buffer.get(line.clone())?.trim_ascii().is_empty() {
                return self.buffer.get(line).map(Line::Whole);
            }
        }
        None
    }

    /// Where to read to, once [`next_line`](Self::next_line) has returned `None`. Nothing is lost
    /// if the read is given up.
    pub fn space(&mut self) -> &mut [u8] {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.scanned, self.end) = (self.scanned - self.start, self.end - self.start);
            self.start = 0;
        }
        if self.end == 0 && self.buffer.len() > self.kept_bytes {
            self.buffer = vec![0; READ_SIZE];
        } else if self.end == self.buffer.len() {
            self.buffer.resize((self.end * 2).min(self.limit.saturating_add(READ_SIZE)), 0);
        }
        self.buffer.get_mut(self.end..).unwrap_or_default()
    }

    /// Says that `count` bytes were read into [`space`](Self::space). Zero ends the stream.
    #[inline]
    pub fn filled(&mut self, count: usize) {
        self.end += count;
        self.is_at_end = count == 0;
    }
}

/// Leaves out the bytes, which may be secret.
impl fmt::Debug for Lines {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Lines").field("limit", &self.limit).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// Each line of `stream`, and whether it was too long.
    fn read(mut stream: &[u8], limit: usize, most_per_read: usize) -> Vec<(Vec<u8>, bool)> {
        let (mut lines, mut found) = (Lines::new(limit), Vec::new());
        let mut is_in_long_line = false;
        while !lines.is_exhausted() {
            let count = (&mut stream).take(most_per_read as u64).read(lines.space()).unwrap();
            lines.filled(count);
            assert!(lines.buffer.len() <= limit + READ_SIZE);
            while let Some(line) = lines.next_line() {
                match line {
                    Line::Whole(line) => found.push((line.to_vec(), false)),
                    Line::TooLong { part, is_first, is_last } => {
                        assert_eq!(is_first, !is_in_long_line);
                        is_in_long_line = !is_last;
                        if is_first {
                            found.push((Vec::new(), true));
                        }
                        found.last_mut().unwrap().0.extend(part);
                    }
                }
            }
        }
        found
    }

    fn check(stream: &[u8], limit: usize, most_per_read: usize) {
        let lines = stream.split(|&byte| byte == b'\n');
        let lines = lines.filter(|line| line.len() > limit || !line.trim_ascii().is_empty());
        let expected: Vec<_> = lines.map(|line| (line.to_vec(), line.len() > limit)).collect();
        assert!(read(stream, limit, most_per_read) == expected, "{limit} {most_per_read}");
    }

    #[test]
    fn the_lines_do_not_depend_on_how_the_stream_is_cut() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bytes = (0..rng.usize(..40)).map(|_| rng.choice(*b"abc \r\n").unwrap());
            check(&bytes.collect::<Vec<_>>(), rng.usize(..8), rng.usize(1..20));
        }
    }

    #[test]
    fn the_buffer_grows_for_a_line_up_to_the_limit_and_no_further() {
        let limit = 3 * READ_SIZE;
        let lines = [limit, 1, limit + 1, 4 * limit, READ_SIZE].map(|length| vec![b'a'; length]);
        for most_per_read in [1000, READ_SIZE, usize::MAX] {
            check(&lines.join(&b'\n'), limit, most_per_read);
        }
    }
}
