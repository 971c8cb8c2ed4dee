// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Home Assistant: which tools a house offers, and what a call to one may send.

mod settings;

pub use settings::HouseSettings;
