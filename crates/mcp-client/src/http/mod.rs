// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server at a URL: Streamable HTTP in both eras, and the older HTTP+SSE.

mod challenge;
pub(crate) mod client;
mod connector;
mod endpoint;
mod events;
pub(crate) mod failure;
pub(crate) mod net;
mod response;
mod streams;
#[cfg_attr(not(feature = "tls"), path = "without_tls.rs")]
mod tls;
mod transport;
#[cfg(feature = "tls")]
pub(crate) mod trust;

pub use self::challenge::Challenge;
pub(crate) use self::client::HttpSettings;
pub use self::endpoint::Endpoint;
pub(crate) use self::endpoint::header;
pub(crate) use self::transport::HttpTransport;
#[cfg(feature = "tls")]
pub use self::trust::Trust;
