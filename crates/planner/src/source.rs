// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The file's bytes as text, and places in that text.

use std::borrow::Cow;

use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, UTF_16LE};

const BLOCK_BYTES: usize = 1024;

/// A range of bytes in the decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Span {
    pub(crate) fn at(offset: usize) -> Self {
        Self { start: offset, end: offset }
    }
}

/// Decoded text with no byte-order mark, whose lines all end in `\n`.
#[derive(Default)]
pub(crate) struct Source {
    text: String,
    line_starts: Vec<usize>,
    /// How many characters start before each block. JSON on one line can draw thousands of
    /// warnings, and each needs its column.
    block_chars: Vec<usize>,
}

/// Bytes that are not text, with all that could be read before them.
pub(crate) struct Undecodable {
    pub(crate) encoding: &'static str,
    pub(crate) before: Source,
}

/// One line, cut where a span starts.
pub(crate) struct Line<'a> {
    pub(crate) number: usize,
    pub(crate) before: &'a str,
    pub(crate) after: &'a str,
}

impl Source {
    /// Detects the encoding as YAML 1.2 does in section 5.2: by the mark, or by where the zeros
    /// of a first ASCII character fall.
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Undecodable> {
        let without_mark = match bytes {
            [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, _, ..] => {
                return Self::utf32(bytes, u32::from_be_bytes);
            }
            [0xFF, 0xFE, 0, 0, ..] | [_, 0, 0, 0, ..] => {
                return Self::utf32(bytes, u32::from_le_bytes);
            }
            [0, _, ..] => UTF_16BE,
            [_, 0, ..] => UTF_16LE,
            _ => UTF_8,
        };
        let mut decoder = without_mark.new_decoder();
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
        if result == DecoderResult::InputEmpty {
            return Ok(Self::new(&text));
        }
        let encoding = if decoder.encoding() == UTF_8 { "UTF-8" } else { "UTF-16" };
        Err(Undecodable { encoding, before: Self::new(&text) })
    }

    /// YAML has UTF-32, and `encoding_rs` does not.
    fn utf32(bytes: &[u8], read_unit: fn([u8; 4]) -> u32) -> Result<Self, Undecodable> {
        let mut text = String::new();
        for unit in bytes.chunks(4) {
            let Some(c) = unit.try_into().ok().map(read_unit).and_then(char::from_u32) else {
                return Err(Undecodable { encoding: "UTF-32", before: Self::new(&text) });
            };
            text.push(c);
        }
        Ok(Self::new(&text))
    }

    fn new(text: &str) -> Self {
        let mut text = Cow::from(text.trim_start_matches('\u{feff}'));
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let totals = text.as_bytes().chunks(BLOCK_BYTES).scan(0, |total, block| {
            *total += count_chars(block);
            Some(*total)
        });
        Self {
            line_starts: [0].into_iter().chain(breaks).collect(),
            block_chars: [0].into_iter().chain(totals).collect(),
            text: text.into_owned(),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The column of `offset`, in characters from 1.
    pub(crate) fn column(&self, offset: usize) -> usize {
        let offset = self.text.floor_char_boundary(offset);
        let chars_before = |offset: usize| {
            let block = offset / BLOCK_BYTES;
            let rest = self.text.as_bytes().get(block * BLOCK_BYTES..offset).unwrap_or_default();
            self.block_chars.get(block).unwrap_or(&0) + count_chars(rest)
        };
        chars_before(offset) - chars_before(offset - self.line(offset).before.len()) + 1
    }

    /// The line that holds `offset`.
    pub(crate) fn line(&self, offset: usize) -> Line<'_> {
        let offset = self.text.floor_char_boundary(offset);
        let number = self.line_starts.partition_point(|&start| start <= offset).max(1);
        let start = self.line_starts.get(number - 1).copied().unwrap_or(0);
        let end = self.line_starts.get(number).map_or(self.text.len(), |next| next - 1);
        Line {
            number,
            before: self.text.get(start..offset).unwrap_or_default(),
            after: self.text.get(offset..end).unwrap_or_default(),
        }
    }
}

fn count_chars(utf8: &[u8]) -> usize {
    utf8.iter().filter(|byte| !(0x80..0xC0).contains(*byte)).count()
}
