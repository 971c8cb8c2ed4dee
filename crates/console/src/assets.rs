// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The style sheets, the scripts and the icon, which are part of the binary.

use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::{Problem, Result};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLES: &str = concat!(
    include_str!("../assets/console.css"),
    include_str!("../assets/access.css"),
    include_str!("../assets/approvals.css"),
    include_str!("../assets/audit.css"),
    include_str!("../assets/status.css"),
);

pub(crate) async fn file(Path(name): Path<String>) -> Result<impl IntoResponse> {
    let (kind, text) = match name.as_str() {
        "console.css" => ("text/css; charset=utf-8", STYLES),
        "console.js" => (SCRIPT, include_str!("../assets/console.js")),
        "approvals.js" => (SCRIPT, include_str!("../assets/approvals.js")),
        "cards.js" => (SCRIPT, include_str!("../assets/cards.js")),
        "frame.js" => (SCRIPT, include_str!("../assets/frame.js")),
        "access.js" => (SCRIPT, include_str!("../assets/access.js")),
        "zone.js" => (SCRIPT, include_str!("../assets/zone.js")),
        "status.js" => (SCRIPT, include_str!("../assets/status.js")),
        "icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        _ => return Err(Problem::not_found("there is no such file")),
    };
    Ok(([(CONTENT_TYPE, kind)], text))
}
