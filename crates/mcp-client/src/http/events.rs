// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Server-sent events, decoded in bounded memory.

use std::time::Duration;

use crate::incoming::IdScanner;

/// The longest line that is kept when it is not data: an id, a type, a comment.
const MAX_FIELD_BYTES: usize = 4 << 10;

#[derive(Debug)]
pub(super) enum Event {
    Message(Vec<u8>),
    /// HTTP+SSE's first event: where to POST.
    Endpoint(Vec<u8>),
    Oversized(IdScanner),
}

#[derive(Default)]
pub(super) struct Decoder {
    limit: usize,
    /// The current line, until it turns out to be data.
    line: Vec<u8>,
    state: Line,
    follows_return: bool,
    data: Vec<u8>,
    oversized: Option<IdScanner>,
    kind: Vec<u8>,
    next_id: Option<Vec<u8>>,
    pub(super) last_id: Option<Vec<u8>>,
    pub(super) retry: Option<Duration>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Line {
    #[default]
    Unknown,
    DataStart,
    Data,
}

impl Decoder {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// For the stream that resumes this one. An unfinished event is lost.
    pub(super) fn restart(&mut self) {
        *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::new(self.limit) };
    }

    pub(super) fn feed(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Event)) {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.follows_return) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
            let (piece, rest) = bytes.split_at(end);
            self.extend_line(piece);
            let Some((ending, rest)) = rest.split_first() else { return };
            self.follows_return = *ending == b'\r';
            bytes = rest;
            self.end_line().into_iter().for_each(&mut emit);
        }
    }

    fn extend_line(&mut self, mut piece: &[u8]) {
        while self.state == Line::Unknown
            && self.line.len() < MAX_FIELD_BYTES
            && let Some((byte, rest)) = piece.split_first()
        {
            self.line.push(*byte);
            piece = rest;
            match self.line.as_slice() {
                b"data:" => self.state = Line::DataStart,
                b"\xEF\xBB\xBF" => self.line.clear(),
                _ => {}
            }
        }
        if self.state == Line::DataStart && !piece.is_empty() {
            piece = piece.strip_prefix(b" ").unwrap_or(piece);
            self.state = Line::Data;
        }
        if self.state == Line::Data {
            self.extend_data(piece);
        }
    }

    fn extend_data(&mut self, piece: &[u8]) {
        // One more than the limit, for the last line's break.
        if self.oversized.is_none() && self.data.len() + piece.len() <= self.limit.saturating_add(1)
        {
            return self.data.extend_from_slice(piece);
        }
        let scanner = self.oversized.get_or_insert_default();
        scanner.feed(&std::mem::take(&mut self.data));
        scanner.feed(piece);
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = std::mem::take(&mut self.line);
        if std::mem::take(&mut self.state) != Line::Unknown {
            self.extend_data(b"\n");
            return None;
        }
        if line.is_empty() {
            return self.end_event();
        }
        let mut parts = line.splitn(2, |&byte| byte == b':');
        let (name, value) = (parts.next()?, parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match name {
            b"event" => self.kind = value.to_vec(),
            b"id" => self.next_id = Some(value.to_vec()),
            b"retry" => {
                self.retry = Some(Duration::from_millis(str::from_utf8(value).ok()?.parse().ok()?));
            }
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<Event> {
        if let Some(id) = self.next_id.take() {
            self.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let (kind, mut data) = (std::mem::take(&mut self.kind), std::mem::take(&mut self.data));
        data.pop();
        match (self.oversized.take(), kind.as_slice()) {
            (Some(scanner), _) => Some(Event::Oversized(scanner)),
            _ if data.trim_ascii().is_empty() => None,
            (_, b"" | b"message") => Some(Event::Message(data)),
            (_, b"endpoint") => Some(Event::Endpoint(data)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn events_do_not_depend_on_line_endings_or_chunks(
            ending in prop::sample::select(vec!["\n", "\r", "\r\n"]), size in 1usize..40,
        ) {
            let stream = "\u{FEFF}id: 1\nretry: 50\ndata: \n\n: hello\n\nevent: ping\ndata: no\n\n\
                event: message\ndata:a\ndata:  b\nid: 2\n\ndata: far too long\n\ndata: c\n\nid: 3\ndata: cut";
            let mut decoder = Decoder::new(8);
            let mut events = Vec::new();
            for chunk in stream.replace('\n', ending).as_bytes().chunks(size) {
                decoder.feed(chunk, |event| events.push(match event {
                    Event::Message(data) => String::from_utf8(data).unwrap(),
                    Event::Endpoint(_) => "endpoint".to_owned(),
                    Event::Oversized(_) => "oversized".to_owned(),
                }));
            }
            prop_assert_eq!(events, ["a\n b", "oversized", "c"]);
            prop_assert_eq!(decoder.last_id, Some(b"2".to_vec()));
            prop_assert_eq!(decoder.retry, Some(Duration::from_millis(50)));
        }
    }
}
