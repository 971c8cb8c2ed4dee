// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an agent wrote, as HTML that a browser draws in the order in which a program reads it.

use askama::Template;
use serde_json::Value;
use wording::{Part, Shown};

/// Each right-to-left word is isolated.
#[derive(Template)]
#[template(path = "exact.html")]
pub(crate) struct Exact(Shown);

impl Exact {
    pub(crate) fn value(value: &Value) -> Self {
        Self(Shown::block(value))
    }

    pub(crate) fn new(shown: Shown) -> Self {
        Self(shown)
    }

    pub(crate) fn name(name: &str) -> Self {
        Self(Shown::name(name))
    }

    pub(crate) fn sentence(text: &str) -> Self {
        Self(Shown::sentence(text))
    }
}
