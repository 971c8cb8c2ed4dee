// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `when`: the conditions that a call's arguments must meet.

mod address;
mod keys;
mod number;
mod path;
mod read;
mod test;
mod words;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

pub(crate) use self::address::Address;
use self::keys::Step;
pub use self::path::{Paths, without_dots};
pub(crate) use self::path::{has_parent_segment, is_only_a_path};
pub(crate) use self::read::{ANY, UNDER};
use self::test::Test;
use self::words::Length;
pub use self::words::joined;
pub(crate) use self::words::name;
use crate::{Call, Problem};

/// How many values of one call are tested. A call that has more fails.
const MAX_VALUES: usize = 10_000;

/// A role's `when`, ready to test. It displays in plain words: "where path is under /srv/inbox".
///
/// With serde it is the mapping as it was written.
#[derive(Clone, Debug)]
pub struct Conditions {
    declared: Map<String, Value>,
    conditions: Vec<Condition>,
    words: Arc<str>,
}

/// What one key of `when` asks of its argument.
#[derive(Clone, Debug)]
struct Condition {
    /// An argument, a dotted path into one, or `*` for the keys that are not named.
    key: String,
    tests: Vec<Test>,
    is_optional: bool,
}

/// Why a call's arguments do not meet the conditions. It never holds a value from the call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unmet {
    /// A value fails a test.
    Fails {
        /// The condition, in words.
        condition: String,
        /// If the value is in an array, its place there, counted from 1.
        item: Option<usize>,
        /// How to write the value, if it fails for its spelling alone.
        advice: Option<&'static str>,
    },
    /// An argument is absent, null or an empty array.
    Missing {
        /// The condition, in words.
        condition: String,
    },
    /// The call has an argument that the conditions do not name.
    Unnamed {
        /// Its dotted path, shortened if it is long.
        key: String,
    },
    /// The call has too many values to test.
    TooManyValues,
}

enum Failure {
    Fails { item: Option<usize>, advice: Option<&'static str> },
    Missing,
    TooManyValues,
}

impl Conditions {
    /// Reads what stands under `when`.
    ///
    /// # Errors
    ///
    /// Each mistake in it, with a path that starts at the argument's name.
    pub fn new(declared: Map<String, Value>) -> Result<Self, Vec<Problem>> {
        let conditions = read::conditions(&declared)?;
        let words = words::of_all(&conditions, Length::Whole).into();
        Ok(Self { declared, conditions, words })
    }

    pub(crate) fn any_arguments() -> Self {
        let key = keys::OTHERS.to_owned();
        let declared = Map::from_iter([(key.clone(), ANY.into())]);
        let conditions = vec![Condition { key, tests: Vec::new(), is_optional: true }];
        Self { declared, words: words::of_all(&conditions, Length::Whole).into(), conditions }
    }

    /// The mapping as it was written.
    pub fn declared(&self) -> &Map<String, Value> {
        &self.declared
    }

    /// Tests a call's arguments, as they will be sent.
    ///
    /// # Errors
    ///
    /// The first condition that they do not meet.
    pub fn check(&self, call: &Call<'_>) -> Result<(), Unmet> {
        let Call { arguments, paths, parameters, .. } = call;
        let mut values_left = MAX_VALUES;
        for condition in &self.conditions {
            let mut walk = Walk { condition, paths, values_left: &mut values_left };
            walk.fields(arguments, Step::first(&condition.key, *parameters)).map_err(
                |failure| match failure {
                    Failure::Fails { item, advice } => Unmet::Fails {
                        condition: words::of_one(condition, Length::Whole),
                        item,
                        advice,
                    },
                    Failure::Missing => {
                        Unmet::Missing { condition: words::of_one(condition, Length::Whole) }
                    }
                    Failure::TooManyValues => Unmet::TooManyValues,
                },
            )?;
        }
        let named: Vec<_> = self.keys().map(|key| Step::first(key, *parameters)).collect();
        match keys::first_unnamed(arguments, &named, false) {
            Some(key) => Err(Unmet::Unnamed { key }),
            None => Ok(()),
        }
    }

    /// The keys of `when`, `*` included.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.conditions.iter().map(|condition| condition.key.as_str())
    }

    /// The keys that have a test.
    pub(crate) fn tested_keys(&self) -> impl Iterator<Item = &str> {
        let tested = self.conditions.iter().filter(|condition| !condition.is_free());
        tested.map(|condition| condition.key.as_str())
    }

    /// The keys that no call may lack.
    pub(crate) fn required_keys(&self) -> impl Iterator<Item = &str> {
        let required = self.conditions.iter().filter(|condition| !condition.is_optional);
        required.map(|condition| condition.key.as_str())
    }

    /// Its words with long values cut. A learned rule may keep a whole document.
    pub(crate) fn short_words(&self) -> String {
        words::of_all(&self.conditions, Length::Short)
    }

    pub(crate) fn words(&self) -> &Arc<str> {
        &self.words
    }
}

impl Condition {
    /// Whether it is `any`.
    fn is_free(&self) -> bool {
        self.is_optional && self.tests.is_empty()
    }
}

/// Follows one condition's key through the arguments, and tests each value that it leads to.
struct Walk<'a> {
    condition: &'a Condition,
    paths: &'a Paths<'a>,
    values_left: &'a mut usize,
}

impl Walk<'_> {
    fn fields(&mut self, fields: &Map<String, Value>, step: Step<'_>) -> Result<(), Failure> {
        match (fields.get(step.key), step.rest) {
            (Some(value), Some(rest)) => self.inside(value, rest),
            (Some(value), None) => self.whole(value),
            (None, _) => self.absent(),
        }
    }

    fn inside(&mut self, value: &Value, path: &str) -> Result<(), Failure> {
        self.count()?;
        match value {
            Value::Object(fields) => self.fields(fields, Step::first(path, None)),
            Value::Null => self.absent(),
            Value::Array(items) if items.is_empty() => self.absent(),
            Value::Array(items) => all(items, |item| self.inside(item, path)),
            _ => Err(Failure::Fails { item: None, advice: None }),
        }
    }

    fn whole(&mut self, value: &Value) -> Result<(), Failure> {
        let tests = &self.condition.tests;
        if value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
            // An `enum` may list either.
            let is_listed =
                !tests.is_empty() && tests.iter().all(|test| test.holds(value, self.paths));
            return if is_listed { Ok(()) } else { self.absent() };
        }
        tests.iter().try_for_each(|test| self.each_item(test, value))
    }

    fn each_item(&mut self, test: &Test, value: &Value) -> Result<(), Failure> {
        self.count()?;
        if test.holds(value, self.paths) {
            return Ok(());
        }
        match value {
            Value::Array(items) if !items.is_empty() => {
                all(items, |item| self.each_item(test, item))
            }
            _ => Err(Failure::Fails { item: None, advice: test.advice(value, self.paths) }),
        }
    }

    fn absent(&self) -> Result<(), Failure> {
        if self.condition.is_optional { Ok(()) } else { Err(Failure::Missing) }
    }

    fn count(&mut self) -> Result<(), Failure> {
        *self.values_left = self.values_left.checked_sub(1).ok_or(Failure::TooManyValues)?;
        Ok(())
    }
}

fn all(
    items: &[Value],
    mut test: impl FnMut(&Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    for (item, place) in items.iter().zip(1..) {
        test(item).map_err(|failure| match failure {
            Failure::Fails { advice, .. } => Failure::Fails { item: Some(place), advice },
            other => other,
        })?;
    }
    Ok(())
}

impl PartialEq for Conditions {
    fn eq(&self, other: &Self) -> bool {
        self.declared == other.declared
    }
}

impl Eq for Conditions {}

impl Serialize for Conditions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.declared.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conditions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Map::deserialize(deserializer)?).map_err(|problems| {
            let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
            serde::de::Error::custom(problems.join("; "))
        })
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}

/// Completes "the grant covers the tool only ...".
impl fmt::Display for Unmet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fails { condition, item, advice } => {
                write!(f, "where {condition}")?;
                if let Some(item) = item {
                    write!(f, ", and item {item} fails that")?;
                }
                advice.iter().try_for_each(|advice| write!(f, " ({advice})"))
            }
            Self::Missing { condition } => write!(f, "where {condition}, and the call has none"),
            Self::Unnamed { key } => write!(f, "without the argument {}", name(key)),
            Self::TooManyValues => write!(f, "with at most {MAX_VALUES} values to test"),
        }
    }
}
