// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One argument on a card. A long one is folded, and the fold says how much it holds.

use askama::Template;
use serde_json::Value;
use wording::{Line, Shown, count};

use crate::exact::Exact;

/// About how many characters a phone fits on a line.
const LINE_CHARS: usize = 36;
/// A value that takes more of a phone's lines than this is folded.
const FOLDED_OVER: usize = 16;
/// What stays in view of a folded value. Its end does, where padding would put something.
const FIRST_LINES: usize = 4;
const LAST_LINES: usize = 2;
const PREVIEW_CHARS: usize = 240;
/// The argument that holds a shell line. All of that is what the owner decides on.
const COMMAND: &str = "command";

#[derive(Template)]
#[template(path = "argument.html")]
pub(super) struct Argument {
    pub(super) key: String,
    is_text: bool,
    lines: Vec<Line>,
    /// About how many of a phone's lines it takes.
    height: usize,
    /// In characters, as the agent wrote it.
    length: usize,
}

/// Lines as nested boxes, so that one that wraps stays in its place.
#[derive(Template)]
#[template(path = "lines.html")]
struct Lines(Vec<Step>);

enum Step {
    In,
    Out,
    Line(Exact, bool),
    /// Stands for lines that are left out.
    Gap,
}

impl Argument {
    /// Those that fit on a line come first, and the folded ones last.
    pub(super) fn all_of(arguments: &Value) -> Vec<Self> {
        let arguments = arguments.as_object().into_iter().flatten();
        let mut all = Vec::from_iter(arguments.map(|(key, value)| Self::new(key, value)));
        all.sort_by_key(|argument| argument.height);
        all
    }

    fn new(key: &str, value: &Value) -> Self {
        let lines = Line::all_of(value);
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Self {
            key: key.to_owned(),
            is_text: value.is_string(),
            height: lines.iter().map(|line| drawn_lines(line.shown.text())).sum(),
            length: text.chars().count(),
            lines,
        }
    }

    /// With its name, and before the owner unfolds anything.
    pub(super) fn lines_in_view(&self) -> usize {
        drawn_lines(&self.key) + if self.starts_unfolded() { self.height } else { FOLDED_OVER / 2 }
    }

    fn is_long(&self) -> bool {
        self.height > FOLDED_OVER
    }

    fn starts_unfolded(&self) -> bool {
        !self.is_long() || self.key == COMMAND
    }

    fn size(&self) -> String {
        format!("{}, {}", count(self.lines.len(), "line"), count(self.length, "character"))
    }

    fn whole(&self) -> Lines {
        Lines::of(self.lines.iter().cloned().map(Some))
    }

    fn preview(&self) -> Lines {
        let first = self.lines.iter().take(FIRST_LINES);
        let last_from = self.lines.len().saturating_sub(LAST_LINES).max(FIRST_LINES);
        let most = PREVIEW_CHARS / self.lines.len().clamp(2, FIRST_LINES + LAST_LINES);
        let cut = |line: &Line| Some(Line { shown: line.shown.clone().cut(most), ..*line });
        let gap = (last_from > FIRST_LINES).then_some(None);
        let last = self.lines.iter().skip(last_from).map(cut);
        let end = self.lines.last().and_then(|line| end_of(line, most)).map(Some);
        Lines::of(first.map(cut).chain(gap).chain(last).chain(end))
    }
}

impl Lines {
    /// `None` is a gap.
    fn of(lines: impl Iterator<Item = Option<Line>>) -> Self {
        let (mut steps, mut depth) = (Vec::new(), 0);
        for line in lines {
            let Some(line) = line else {
                steps.push(Step::Gap);
                continue;
            };
            steps.extend((depth..line.depth).map(|_| Step::In));
            steps.extend((line.depth..depth).map(|_| Step::Out));
            depth = line.depth;
            steps.push(Step::Line(Exact::new(line.shown), line.ends_in_break));
        }
        steps.extend((0..depth).map(|_| Step::Out));
        Self(steps)
    }
}

/// The last characters of a line that has more than `most`.
fn end_of(line: &Line, most: usize) -> Option<Line> {
    let text = line.shown.text();
    let left_over = text.chars().count().checked_sub(most).filter(|&count| count > 0)?;
    let end = String::from_iter(text.chars().skip(left_over));
    Some(Line { shown: Shown::sentence(&format!("…{end}")), ..*line })
}

/// About how many of a phone's lines `text` takes.
pub(super) fn drawn_lines(text: &str) -> usize {
    text.chars().count().div_ceil(LINE_CHARS).max(1)
}
