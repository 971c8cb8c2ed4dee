// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tests of the public interface.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helper may panic")]

mod checks;
mod conditions;
mod decide;
mod entities;
mod escape;
mod narrowing;
mod pattern;
mod redact;

/// Up to `most` of `pieces`, joined.
fn text_of(rng: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}
