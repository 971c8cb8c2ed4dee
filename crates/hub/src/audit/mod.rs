// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How the records of calls are made.

mod bodies;
mod recorder;

pub(crate) use self::bodies::Masking;
pub(crate) use self::recorder::Recorder;
