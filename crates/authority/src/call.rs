// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What is known of one call, beyond the name of its tool.

use std::fmt;

use serde_json::{Map, Value};

use crate::{Limit, Paths, ToolRule};

type NextTurn<'a> = &'a dyn Fn(&str, Limit) -> Option<String>;

/// One call: what `when`, `limit` and learned rules are tested on.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub(crate) arguments: &'a Map<String, Value>,
    pub(crate) paths: Paths<'a>,
    pub(crate) parameters: Option<&'a Map<String, Value>>,
    pub(crate) next_turn: Option<NextTurn<'a>>,
    pub(crate) learned: &'a [&'a ToolRule],
}

impl<'a> Call<'a> {
    /// A call with these arguments, as they will be sent.
    pub fn new(arguments: &'a Map<String, Value>, paths: Paths<'a>) -> Self {
        Self { arguments, paths, parameters: None, next_turn: None, learned: &[] }
    }

    /// The tool's input schema. A key of `when` with a dot leads into an argument, unless the schema
    /// has a parameter with that dot in its name.
    #[must_use]
    pub fn with_schema(self, schema: &'a Value) -> Self {
        Self { parameters: schema.get("properties").and_then(Value::as_object), ..self }
    }

    /// Says how to test a `limit`. `next_turn` is given a role and its limit, and returns `None` if the
    /// account may make another call now. Otherwise it says when, in words that complete "the next
    /// turn is ...". Without this function, a role with a limit covers nothing.
    #[must_use]
    pub fn with_budgets(self, next_turn: &'a dyn Fn(&str, Limit) -> Option<String>) -> Self {
        Self { next_turn: Some(next_turn), ..self }
    }

    /// The account's learned rules on this service. One settles a call that would otherwise ask,
    /// unless that is a critical call or a shell line.
    #[doc(hidden)]
    #[must_use]
    pub fn with_learned(self, rules: &'a [&'a ToolRule]) -> Self {
        Self { learned: rules, ..self }
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("paths", &self.paths).finish_non_exhaustive()
    }
}
