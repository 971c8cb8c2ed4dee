// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Styled text. It is escaped as it is made, so nothing that an agent sent can style itself.

use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use authority::{Risk, escape};
use unicode_width::UnicodeWidthStr;

use crate::Shown;

/// One line's worth of text in one style. A width, as in `{:<10}`, counts the terminal's columns.
#[derive(Clone, Debug)]
pub struct Styled {
    style: Style,
    text: String,
}

/// Text with no style.
pub fn plain(text: impl Display) -> Styled {
    styled(Style::new(), text)
}

/// A name or a heading.
pub fn bold(text: impl Display) -> Styled {
    styled(Style::new().bold(), text)
}

/// A label, or what matters less.
pub fn dim(text: impl Display) -> Styled {
    styled(Style::new().dimmed(), text)
}

/// Something to type or to copy.
pub fn accent(text: impl Display) -> Styled {
    styled(AnsiColor::Cyan.on_default(), text)
}

/// Something that went well.
pub fn good(text: impl Display) -> Styled {
    styled(AnsiColor::Green.on_default(), text)
}

/// Something to look at.
pub fn caution(text: impl Display) -> Styled {
    styled(AnsiColor::Yellow.on_default(), text)
}

/// A failure or a danger.
pub fn bad(text: impl Display) -> Styled {
    styled(AnsiColor::Red.on_default().bold(), text)
}

/// A risk tier, louder as it rises.
pub fn risk(risk: Risk) -> Styled {
    match risk {
        Risk::Read => dim(risk),
        Risk::Write => plain(risk),
        Risk::Critical => bad(risk),
    }
}

/// What an agent wrote, with its words in the order in which a program reads them.
pub fn exact(shown: &Shown) -> Styled {
    Styled { style: Style::new(), text: shown.with_direction_marks() }
}

/// A line that may quote what an agent wrote.
pub fn quoting(text: &str) -> Styled {
    exact(&Shown::sentence(text))
}

/// What a call does, in words. A name in it reads in its own direction.
pub fn summary(text: &str) -> Styled {
    Styled { style: Style::new().bold(), text: Shown::sentence(text).text().to_owned() }
}

fn styled(style: Style, text: impl Display) -> Styled {
    Styled { style, text: escape(&text.to_string()).into_owned() }
}

impl Styled {
    /// The same, in bold.
    pub fn bold(self) -> Self {
        Self { style: self.style.bold(), ..self }
    }

    /// The same, in the colour of [`caution`].
    pub(super) fn cautioning(self) -> Self {
        Self { style: caution("").style, ..self }
    }

    /// How many of a terminal's columns it takes.
    pub fn width(&self) -> usize {
        self.text.width()
    }
}

impl Display for Styled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let padding = " ".repeat(f.width().unwrap_or(0).saturating_sub(self.width()));
        write!(f, "{}{}{padding}{}", self.style.render(), self.text, self.style.render_reset())
    }
}
