// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Stands in for `http/` when the feature `http` is off. No transport of this type can exist, so
//! the rest of the crate reads the same with the feature and without.

use std::collections::HashMap;
use std::future::Pending;

use mcp_catalog::BoxFuture;
use mcp_core::headers::MirroredArgument;

use crate::outbox::Outgoing;
use crate::{Error, Request, Revision};

pub(crate) enum HttpTransport {}

#[derive(Default)]
pub(crate) struct HttpSettings {}

pub(crate) struct Session {
    pub(crate) number: u64,
}

impl HttpTransport {
    pub(crate) fn address(&self) -> (Option<&str>, Option<u16>) {
        match *self {}
    }

    pub(crate) fn session(&self) -> Session {
        match *self {}
    }

    pub(crate) fn next_session(&self) -> Pending<()> {
        match *self {}
    }

    pub(crate) fn has_shared_stream(&self) -> bool {
        match *self {}
    }

    pub(crate) fn go_stateless(&self, _: Revision) {}

    pub(crate) fn set_mirrored(&self, _: HashMap<String, Vec<MirroredArgument>>) {}

    pub(crate) async fn begin_session(&self, _: Revision, _: Outgoing) -> Result<(), Error> {
        match *self {}
    }

    pub(crate) fn exchange(
        &self,
        _: u64,
        _: String,
        _: &Request,
        _: Option<Revision>,
    ) -> BoxFuture<'static, Result<(), Error>> {
        match *self {}
    }

    pub(crate) async fn open_stream(&self, _: &Session) -> Result<BoxFuture<'static, ()>, Error> {
        match *self {}
    }

    pub(crate) async fn open_shared_stream(&self) -> Result<(), Error> {
        match *self {}
    }
}
