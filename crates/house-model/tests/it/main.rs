// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tests of the public interface.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helper may panic")]

mod changes;
mod hiding;
mod services;

use house_model::Service;
use serde_json::{Value, from_value};

fn service(args: Value) -> Service {
    Service::from_args(from_value(args).unwrap()).unwrap()
}
