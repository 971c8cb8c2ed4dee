// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A call turned into an argv. No shell is involved, so a value never leaves its word.

use std::ops::Range;

use mcp_catalog::Object;
use serde_json::Value;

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
    /// The path.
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
    /// An array repeats its word for each element, and null drops the word.
    ///
    /// # Errors
    ///
    /// If a value would be read as an option, unless it follows `--` or the owner wrote it in an
    /// `enum` or as the default.
    pub fn invocation(&self, arguments: &Object) -> Result<Invocation, ArgumentError> {
        let mut invocation = Invocation::default();
        let mut reads_options = true;
        for (word, template) in self.argv.iter().zip(self.templates()) {
            for values in value_sets(&template, arguments)? {
                let filled = FilledWord::new(&template, &values)?;
                if reads_options && let Some(name) = filled.option_source() {
                    return Err(ArgumentError::Option(name.to_owned()));
                }
                invocation.paths.extend(filled.guarded_paths());
                invocation.argv.push(filled.text);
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

    fn guarded_paths(&self) -> impl Iterator<Item = GuardedPath> {
        self.fills.iter().filter_map(|fill| {
            let guard = fill.param.guard()?;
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
            let end = delimiters().find(|&at| at >= fill.span.end).unwrap_or(self.text.len());
            let path = self.text.get(start..end).filter(|path| !path.is_empty())?;
            Some(GuardedPath { param: fill.name.to_owned(), guard, path: path.to_owned() })
        })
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
