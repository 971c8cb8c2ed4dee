// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A view of a JSON value that counts what the validator does with it, and stops it at a limit.
//!
//! The validator has no limit of its own. Its errors hold those of every branch that was tried, so
//! a recursive `anyOf` doubles them with each level of the value.

use std::borrow::Cow;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jsonschema::JsonType;
use jsonschema::json::{self, Json, NodeIdentity, SerdeJson};
use serde_json::{Number, Value};

use crate::Object;

/// What a value counts for in [`size_of`], beside its text.
const VALUE_BYTES: usize = 8;
/// Reading this much text is one step.
const TEXT_PER_STEP: usize = 64;
/// Roughly what an error takes, beside its path and what it quotes.
const ERROR_BYTES: usize = 512;

/// What one run of the validator may spend.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// Each look at a value is a step.
    steps: usize,
    /// `None` for a run that makes no errors.
    error_bytes: Option<usize>,
}

/// The validator was stopped.
pub(crate) struct Spent {
    /// The first value that an error was made for. Only its address is known.
    pub(crate) first_blamed: Option<*const Value>,
}

/// The payload with which the validator is unwound.
struct Stop;

// The validator makes values of its own for the names of properties, so a value cannot carry these.
thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static ERROR_BYTES_LEFT: Cell<Option<usize>> = const { Cell::new(None) };
    static FIRST_BLAMED: Cell<Option<*const Value>> = const { Cell::new(None) };
}

impl Budget {
    /// Enough to try hundreds of branches on each part of `value`, or several if it is huge.
    pub(crate) fn to_check(value: &Value) -> Self {
        let parts = size_of(value) / VALUE_BYTES;
        let generous = parts.saturating_mul(200).saturating_add(1_000_000);
        let frugal = parts.saturating_mul(8).saturating_add(10_000_000);
        Self { steps: generous.min(frugal), error_bytes: None }
    }

    /// The same steps, and room for some thousands of errors.
    pub(crate) fn to_explain(value: &Value) -> Self {
        let bytes = size_of(value).saturating_mul(2).saturating_add(8 << 20);
        Self { error_bytes: Some(bytes), ..Self::to_check(value) }
    }

    /// Runs `validate` on `value` until it ends or the budget is spent.
    pub(crate) fn run<'a, T>(
        self,
        value: &'a Value,
        validate: impl FnOnce(Part<'a, Value>) -> T,
    ) -> Result<T, Spent> {
        STEPS.set(self.steps);
        ERROR_BYTES_LEFT.set(self.error_bytes);
        FIRST_BLAMED.set(None);
        match catch_unwind(AssertUnwindSafe(|| validate(Part { json: value, path_bytes: 0 }))) {
            Ok(outcome) => Ok(outcome),
            Err(payload) if payload.is::<Stop>() => Err(Spent { first_blamed: FIRST_BLAMED.get() }),
            Err(panic) => resume_unwind(panic),
        }
    }
}

fn size_of(value: &Value) -> usize {
    let inside = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size_of).sum(),
        Value::Object(fields) => fields.iter().map(|(key, value)| key.len() + size_of(value)).sum(),
        _ => 0,
    };
    VALUE_BYTES + inside
}

#[inline]
fn spend(steps: usize) {
    match STEPS.get().checked_sub(steps) {
        Some(left) => STEPS.set(left),
        None => stop(),
    }
}

/// Unwinding is the only way out of the validator. This is no panic: no hook runs, and nothing is
/// printed. In a program that is built not to unwind, the validator runs on.
#[cold]
fn stop() {
    if cfg!(panic = "unwind") {
        resume_unwind(Box::new(Stop));
    }
}

/// The representation that schemas are compiled for.
pub(crate) struct Metered;

/// A value, object or array, with the length of the path that an error about it would hold.
pub(crate) struct Part<'a, T> {
    json: &'a T,
    path_bytes: usize,
}

/// The members of an object or the items of an array.
pub(crate) struct Children<I> {
    inner: I,
    path_bytes: usize,
}

impl<T> Clone for Part<'_, T> {
    fn clone(&self) -> Self {
        Self { json: self.json, path_bytes: self.path_bytes }
    }
}

impl<'a> Part<'a, Value> {
    #[inline]
    fn look(&self) -> &'a Value {
        spend(1);
        self.json
    }

    fn child(json: &'a Value, parent_bytes: usize, key: &str) -> Self {
        spend(1 + key.len() / TEXT_PER_STEP);
        Self { json, path_bytes: parent_bytes + key.len() + VALUE_BYTES }
    }
}

impl Json for Metered {
    type Node<'a> = Part<'a, Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(
        buffer: &mut (),
        text: &str,
        then: impl FnOnce(Part<'_, Value>) -> T,
    ) -> T {
        SerdeJson::with_string_node(buffer, text, |json| then(Part { json, path_bytes: 0 }))
    }
}

impl<'a> json::Node<'a, Metered> for Part<'a, Value> {
    type Object = Part<'a, Object>;
    type Array = Part<'a, Vec<Value>>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Some(Part { json: self.look().as_object()?, path_bytes: self.path_bytes })
    }

    fn as_array(&self) -> Option<Self::Array> {
        Some(Part { json: self.look().as_array()?, path_bytes: self.path_bytes })
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.look().as_str()?;
        spend(text.len() / TEXT_PER_STEP);
        Some(text.into())
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.look().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        json::Node::<SerdeJson>::json_type(&self.look())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        json::cmp::equal(self.look(), expected)
    }

    /// Each error asks for the value that it is about, and some copy it.
    fn to_value(&self) -> Cow<'a, Value> {
        if let Some(left) = ERROR_BYTES_LEFT.get() {
            FIRST_BLAMED.set(FIRST_BLAMED.get().or(Some(self.json)));
            match left.checked_sub(ERROR_BYTES + self.path_bytes + size_of(self.json)) {
                Some(left) => ERROR_BYTES_LEFT.set(Some(left)),
                None => stop(),
            }
        }
        Cow::Borrowed(self.look())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        json::Node::<SerdeJson>::identity(&self.look())
    }
}

impl<'a> json::Object<'a, Metered> for Part<'a, Object> {
    type Node = Part<'a, Value>;
    type MemberName = &'a str;
    type MembersIter = Children<serde_json::map::Iter<'a>>;

    fn len(&self) -> usize {
        self.json.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        spend(1);
        Some(Part::child(self.json.get(key)?, self.path_bytes, key))
    }

    fn members(&self) -> Self::MembersIter {
        Children { inner: self.json.iter(), path_bytes: self.path_bytes }
    }
}

impl<'a> json::Array<'a, Metered> for Part<'a, Vec<Value>> {
    type Node = Part<'a, Value>;
    type ElementsIter = Children<std::slice::Iter<'a, Value>>;

    fn len(&self) -> usize {
        self.json.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        Children { inner: self.json.iter(), path_bytes: self.path_bytes }
    }

    fn is_unique(&self) -> bool {
        spend(self.json.iter().map(size_of).sum::<usize>() / VALUE_BYTES);
        json::unique::is_unique(self.json.as_slice())
    }
}

impl<'a> Iterator for Children<serde_json::map::Iter<'a>> {
    type Item = (&'a str, Part<'a, Value>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, json) = self.inner.next()?;
        Some((key, Part::child(json, self.path_bytes, key)))
    }
}

impl<'a> Iterator for Children<std::slice::Iter<'a, Value>> {
    type Item = Part<'a, Value>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Part::child(self.inner.next()?, self.path_bytes, ""))
    }
}
