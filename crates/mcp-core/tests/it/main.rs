// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Drives sessions by hand, with no transport and no runtime.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "helpers of tests"
)]

mod asking;
mod client;
mod dense;
mod eras;
mod features;
mod headers;
mod host;
mod malformed;
mod own_methods;
mod revisions;
mod seam;
mod spans;
mod tasks;
