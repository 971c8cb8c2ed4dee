// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tests of the public interface.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod lenient;
mod schemas;
mod wire;
