// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The browser's time zone, which `zone.js` puts in a cookie.

use axum::http::HeaderMap;
use wording::Calendar;

use crate::session::cookies;

/// The browser's days, or the machine's if it has not said.
pub(crate) fn calendar(headers: &HeaderMap) -> Calendar {
    let told = cookies(headers, "housekey-zone").into_iter().find_map(|zone| {
        let (minutes, name) = zone.split_once(':')?;
        Calendar::named(name).or_else(|| Calendar::fixed(minutes.parse().ok()?))
    });
    told.unwrap_or_else(Calendar::system)
}
