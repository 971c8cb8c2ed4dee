// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A call turned into an argv. No shell is involved, so a value never leaves its word.

use std::collections::BTreeSet;
use std::ops::Range;

use mcp_catalog::Object;
use serde_json::Value;

use super::operand;
use super::param::{Param, elements};
use super::template::{Piece, Template};
use crate::{Guard, ProcessTool};

/// In the owner's text these end a path: `--file={path}`, `HEAD:{path}`, `{path}:/data`.
const PATH_DELIMITERS: [char; 4] = ['=', ':', ',', ' '];

/// The command that a call amounts to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    argv: Vec<String>,
    paths: Vec<GuardedPath>,
}

/// A path that the program will see, and that must stay inside a root.
///
/// It includes what the word has around the parameter: `logs/a.txt` for `logs/{name}.txt`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GuardedPath {
    /// The parameter that it comes from.
    pub param: String,
    /// The root.
    pub guard: Guard,
    /// The path, without any `./` that was put before it.
    pub path: String,
}

/// Why a parameter's value cannot go into the command. No message repeats the value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentError {
    /// The program would take it for an option.
    #[error("`{0}` would be read as an option by the program")]
    Option(String),
    /// No argument of a program can hold NUL.
    #[error("`{0}` holds a NUL character")]
    Nul(String),
    /// It is a second array in one word.
    #[error("`{0}` cannot be an array, since its word has one already")]
    SecondArray(String),
    /// It has neither a value nor a default.
    #[error("`{0}` is required")]
    Missing(String),
}

impl ProcessTool {
    /// Fills the placeholders from `arguments`, which should fit [`input_schema`](Self::input_schema).
    ///
    /// An array repeats its word for each element, and null drops the word. A guarded path that a
    /// program could read as something else, such as `-delete` or `host:file`, gets `./` before it.
    ///
    /// # Errors
    ///
    /// If a value would be read as an option, unless it follows `--` or the owner wrote it in an
    /// `enum` or as the default. Also if a guarded path would be one even with `./`.
    pub fn invocation(&self, arguments: &Object) -> Result<Invocation, ArgumentError> {
        let mut invocation = Invocation::default();
        let mut reads_options = true;
        for (word, template) in self.argv.iter().zip(self.templates()) {
            for values in value_sets(&template, arguments)? {
                let filled = FilledWord::new(&template, &values)?;
                if reads_options && let Some(name) = filled.option_source() {
                    return Err(ArgumentError::Option(name.to_owned()));
                }
                let (text, paths) = filled.guarded()?;
                invocation.paths.extend(paths);
                invocation.argv.push(text);
            }
            reads_options &= word != "--";
        }
        Ok(invocation)
    }
}

impl Invocation {
    /// The program and its arguments.
    pub fn argv(&self) -> &[String] {
        &self.argv
    }

    /// The paths to check before it runs.
    pub fn paths(&self) -> &[GuardedPath] {
        &self.paths
    }
}

/// For each word that `template` becomes, the value of each of its placeholders.
fn value_sets<'a>(
    template: &Template<'a>,
    arguments: &'a Object,
) -> Result<Vec<Vec<&'a Value>>, ArgumentError> {
    let mut sets = vec![Vec::new()];
    let mut has_array = false;
    for (name, param) in template.slots() {
        let value = arguments.get(name).or(param.default());
        let value = value.ok_or_else(|| ArgumentError::Missing(name.to_owned()))?;
        if value.is_array() && std::mem::replace(&mut has_array, true) {
            return Err(ArgumentError::SecondArray(name.to_owned()));
        }
        let present = || elements(value).iter().filter(|element| !element.is_null());
        let extend = |set: &Vec<&'a Value>| -> Vec<_> {
            present().map(|element| [set.as_slice(), &[element]].concat()).collect()
        };
        sets = sets.iter().flat_map(extend).collect();
    }
    Ok(sets)
}

struct FilledWord<'a> {
    text: String,
    fills: Vec<Fill<'a>>,
}

struct Fill<'a> {
    name: &'a str,
    param: Param<'a>,
    value: &'a Value,
    span: Range<usize>,
}

impl<'a> FilledWord<'a> {
    fn new(template: &Template<'a>, values: &[&'a Value]) -> Result<Self, ArgumentError> {
        let mut word = Self { text: String::new(), fills: Vec::new() };
        let mut values = values.iter();
        for piece in template.pieces() {
            match *piece {
                Piece::Text(text) => word.text.push_str(text),
                Piece::Slot(name, param) => {
                    let value =
                        values.next().ok_or_else(|| ArgumentError::Missing(name.to_owned()))?;
                    let text = value_text(value);
                    if text.contains('\0') {
                        return Err(ArgumentError::Nul(name.to_owned()));
                    }
                    let start = word.text.len();
                    word.text.push_str(&text);
                    word.fills.push(Fill { name, param, value, span: start..word.text.len() });
                }
            }
        }
        Ok(word)
    }

    /// The parameter whose value makes this word an option, or picks which option it is.
    fn option_source(&self) -> Option<&'a str> {
        if !self.text.starts_with('-') {
            return None;
        }
        let names_option = |fill: &&Fill<'_>| match self.text.split_at(fill.span.start).0 {
            "" => true,
            // As in `head -5`.
            "-" => !fill.value.is_u64(),
            before => before.starts_with("--") && !before.contains('='),
        };
        let mut callers = self.fills.iter().filter(|fill| !fill.param.is_owners(fill.value));
        callers.find(names_option).map(|fill| fill.name)
    }

    /// Where the path that `fill` is a part of stands in the word.
    fn path_around(&self, fill: &Fill<'_>) -> Range<usize> {
        let is_literal = |at: &usize| !self.fills.iter().any(|fill| fill.span.contains(at));
        let delimiters =
            || self.text.match_indices(PATH_DELIMITERS).map(|(at, _)| at).filter(is_literal);
        // The value of a short option follows its letter directly, as in `-f{path}`.
        let is_short_option = self.text.starts_with('-') && fill.span.start >= 2;
        let start = match delimiters().take_while(|&at| at < fill.span.start).last() {
            Some(at) => at + 1,
            None if is_short_option && self.text.is_char_boundary(2) => 2,
            None => 0,
        };
        start..delimiters().find(|&at| at >= fill.span.end).unwrap_or(self.text.len())
    }

    /// The word as the program gets it, and the paths in it that must be checked.
    fn guarded(&self) -> Result<(String, Vec<GuardedPath>), ArgumentError> {
        let mut paths = Vec::new();
        let mut anchors = BTreeSet::new();
        for fill in &self.fills {
            let Some(guard) = fill.param.guard() else { continue };
            let mut check = |place: &Range<usize>| {
                let path = self.text.get(place.clone()).filter(|path| !path.is_empty());
                let param = fill.name.to_owned();
                paths.extend(path.map(|path| GuardedPath { param, guard, path: path.to_owned() }));
            };
            let mut place = self.path_around(fill);
            check(&place);
            // To many programs `@{path}` is the file after the `@`.
            if self.text.get(place.start..fill.span.start) == Some("@") {
                place.start += 1;
                check(&place);
            }

            let mut callers = self.fills.iter().filter(|fill| !fill.param.is_owners(fill.value));
            let touches = |fill: &&Fill<'_>| (place.start..=place.end).contains(&fill.span.start);
            let Some(first) = callers.find(touches) else { continue };
            let (before, rest) = self.text.split_at(place.start);
            let (path, after) = rest.split_at(place.len());
            if operand::makes_an_option(before, path, after) {
                return Err(ArgumentError::Option(fill.name.to_owned()));
            }
            if operand::needs_anchor(path, first.span.start == place.start) {
                anchors.insert(place.start);
            }
        }
        let mut text = self.text.clone();
        for &at in anchors.iter().rev() {
            text.insert_str(at, operand::ANCHOR);
        }
        Ok((text, paths))
    }
}

fn value_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // JSON Schema counts `5.0` and `5e0` as integers, which programs do not.
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(whole) if whole.fract() == 0.0 && whole.abs() < 1e15 => whole.to_string(),
            _ => number.to_string(),
        },
        _ => value.to_string(),
    }
}
