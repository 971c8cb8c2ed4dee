// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a call may do, and when it asks.

use super::Case;

pub(super) const ALL: &[(&str, Case)] = &[];
