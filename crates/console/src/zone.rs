// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The browser's time zone, which `zone.js` puts in a cookie.

use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use cookie::Cookie;
use wording::Calendar;

/// The browser's days, or the machine's if it has not said.
pub(crate) fn calendar(headers: &HeaderMap) -> Calendar {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let told = lines.flat_map(Cookie::split_parse).flatten().find_map(|cookie| {
        let (minutes, name) =
            cookie.value().split_once(':').filter(|_| cookie.name() == "housekey-zone")?;
        Calendar::named(name).or_else(|| Calendar::fixed(minutes.parse().ok()?))
    });
    told.unwrap_or_else(Calendar::system)
}
