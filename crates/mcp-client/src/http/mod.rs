// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server at a URL: Streamable HTTP in both eras, and the older HTTP+SSE.

mod challenge;
mod endpoint;
mod events;
pub(crate) mod net;
mod response;
mod streams;
mod transport;
pub(crate) mod trust;

pub use self::challenge::Challenge;
pub use self::endpoint::Endpoint;
pub(crate) use self::endpoint::header;
pub(crate) use self::transport::HttpTransport;
pub use self::trust::Trust;
