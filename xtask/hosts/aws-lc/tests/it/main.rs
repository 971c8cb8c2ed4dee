// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tests that install no provider, and so can share a process.

mod built_in;
mod settings;
