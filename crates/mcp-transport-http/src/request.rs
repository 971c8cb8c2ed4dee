// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading an HTTP request: its media types and its body.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::time::Duration;

use bytes::{Buf, BufMut};
use http::header::{ACCEPT, CONTENT_TYPE, EXPECT};
use http::{HeaderMap, StatusCode};
use http_body::Body;
use tokio::time::timeout;

use crate::budget::{ALWAYS_PASSES, Reservation};
use crate::{Rejection, Transport};

/// Closing on unread input resets the connection, and the client may then miss the reason.
const DISCARD_TIME: Duration = Duration::from_secs(1);

/// The kinds of response that a client takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accepts {
    pub(crate) json: bool,
    pub(crate) events: bool,
}

impl Accepts {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        let lines = headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
        let mut accepts = Self { json: false, events: false };
        let mut is_unstated = true;
        for range in lines.flat_map(|line| line.split(',')) {
            let (name, parameters) = name_and_parameters(range);
            is_unstated &= name.is_empty() && parameters.is_none();
            let is_zero = |parameter: &str| {
                parameter.trim().strip_prefix("q=").is_some_and(|q| q.parse() == Ok(0.0))
            };
            if !parameters.is_some_and(|all| all.split(';').any(is_zero)) {
                accepts.json |= is_one_of(name, &["application/json", "application/*", "*/*"]);
                accepts.events |= is_one_of(name, &["text/event-stream", "text/*", "*/*"]);
            }
        }
        if is_unstated { Self { json: true, events: true } } else { accepts }
    }
}

/// A page on another site cannot send this type without the server's consent.
pub(crate) fn is_json(headers: &HeaderMap) -> bool {
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    content_type
        .is_some_and(|it| name_and_parameters(it).0.eq_ignore_ascii_case("application/json"))
}

fn name_and_parameters(media_type: &str) -> (&str, Option<&str>) {
    match media_type.split_once(';') {
        Some((name, parameters)) => (name.trim_ascii(), Some(parameters)),
        None => (media_type.trim_ascii(), None),
    }
}

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Reads the whole body within the limits. Returns it with `reservation`, grown by its size.
pub(crate) async fn read_body(
    body: impl Body,
    headers: &HeaderMap,
    limits: &Transport,
    reservation: Reservation,
) -> Result<(Vec<u8>, Reservation), Rejection> {
    let mut body = pin!(body);
    let Ok(read) = timeout(limits.body_timeout, collect(body.as_mut(), limits, reservation)).await
    else {
        return Err(Rejection::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body took too long to arrive",
        ));
    };
    if read.is_err() && !headers.contains_key(EXPECT) {
        let discard = async {
            while let Ok(Some(_)) = next_data(body.as_mut(), |_| ()).await {
                tokio::task::coop::consume_budget().await;
            }
        };
        let _gave_up = timeout(DISCARD_TIME, discard).await;
    }
    read
}

async fn collect(
    mut body: Pin<&mut impl Body>,
    limits: &Transport,
    mut reservation: Reservation,
) -> Result<(Vec<u8>, Reservation), Rejection> {
    let limit = limits.max_message_bytes;
    let too_large = || {
        Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the message is over the limit of {limit} bytes"),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(kept) = next_data(body.as_mut(), |data| {
        let size = bytes.len().saturating_add(data.remaining());
        if size > limit {
            return Err(too_large());
        }
        if !reservation.add(data.remaining()) && size > ALWAYS_PASSES {
            return Err(Rejection::unavailable("too many large requests are running: try later"));
        }
        bytes.put(data);
        Ok(())
    })
    .await?
    {
        kept?;
    }
    Ok((bytes, reservation))
}

/// Gives the next piece of the body to `take`. `None` at its end.
async fn next_data<B: Body, T>(
    mut body: Pin<&mut B>,
    take: impl FnOnce(B::Data) -> T,
) -> Result<Option<T>, Rejection> {
    let frame = poll_fn(|task| body.as_mut().poll_frame(task)).await.transpose();
    let frame =
        frame.map_err(|_| Rejection::new(StatusCode::BAD_REQUEST, "the body was cut short"))?;
    // Only trailers are not data, and nothing follows them.
    Ok(frame.and_then(|frame| frame.into_data().ok()).map(take))
}
