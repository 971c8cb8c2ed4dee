// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Stands in for `tls.rs` when the feature `tls` is off.

use std::io;

use url::Url;

use super::connector::Io;

#[derive(Clone, Default)]
pub(super) struct Tls {}

#[derive(Clone)]
pub(super) enum Handshaker {}

impl Tls {
    pub(super) fn handshaker(&self, _: &Url) -> io::Result<Handshaker> {
        Err(io::Error::other("HTTPS needs the feature `tls`, or `Endpoint::with_http_client`"))
    }
}

impl Handshaker {
    pub(super) async fn secure(&self, _: Box<dyn Io>) -> io::Result<Box<dyn Io>> {
        match *self {}
    }
}
