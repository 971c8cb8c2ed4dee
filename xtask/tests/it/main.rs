// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each gate, run on a small repository before and after an offence is planted in it.

#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a failed step fails the test")]

mod api;
mod fixture;
mod graph;
mod layers;
mod outside;
mod reuse;
mod rust;
mod signoff;
mod size;
mod sql;
mod vocabulary;
