// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who may touch which entities.

use super::Case;

pub(super) const ALL: &[(&str, Case)] = &[];
