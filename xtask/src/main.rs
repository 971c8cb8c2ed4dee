// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Development tasks, run as `cargo xtask`.

fn main() {}
