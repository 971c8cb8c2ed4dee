// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! OAuth 2.1 for servers that ask for it: signing in once, and keeping the token fresh.
//!
//! A request never opens a browser. It fails with [`ErrorKind::Unauthorized`], and the program
//! decides when to sign in.
//!
//! ```no_run
//! use mcp_client::oauth::{Loopback, MemoryStore, OAuth};
//! use mcp_client::{Client, Endpoint, Options};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let endpoint = Endpoint::new("https://wiki.example/mcp")?;
//! let oauth = OAuth::new("Example", MemoryStore::default());
//!
//! let loopback = Loopback::bind(0).await?;
//! let sign_in = oauth.begin(&endpoint, loopback.redirect_uri()).await?;
//! println!("Open {}", sign_in.url());
//! sign_in.finish(&loopback.wait(sign_in.url()).await?).await?;
//!
//! let client = Client::connect(endpoint.with_oauth(oauth), Options::new("example", "1.0")).await?;
//! # Ok(())
//! # }
//! ```

mod choices;
mod discovery;
mod guard;
pub(crate) mod internal;
mod issuer;
mod lookup;
mod loopback;
mod refresh;
mod registration;
mod scopes;
mod sign_in;
mod store;
mod token;
mod web;

use std::fmt;
use std::sync::Arc;

use self::choices::{Choices, Remedy};
pub use self::loopback::Loopback;
use self::refresh::TokenCache;
pub use self::sign_in::SignIn;
pub use self::store::{MemoryStore, Record, Store};
use crate::{Error, ErrorKind};

/// One user's access to one server. Clones share their tokens.
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    token_cache: Arc<TokenCache>,
    client_name: String,
    registered: Option<(String, Option<String>)>,
    /// Whether that client's secret is the one in the stored record.
    keeps_secret: bool,
    metadata_url: Option<String>,
    hint: String,
    choices: Choices,
}

impl OAuth {
    /// `client_name` is what the user is shown when asked for consent.
    pub fn new(client_name: &str, store: impl Store) -> Self {
        Self {
            token_cache: Arc::new(TokenCache::new(Box::new(store))),
            client_name: client_name.to_owned(),
            registered: None,
            keeps_secret: false,
            metadata_url: None,
            hint: "sign in again".to_owned(),
            choices: Choices::default(),
        }
    }

    /// Signs in as a client that was registered by hand. The store remembers it for its issuer, and
    /// it is never shown to another.
    pub fn with_client(self, id: &str, secret: Option<&str>) -> Self {
        let registered = Some((id.to_owned(), secret.map(str::to_owned)));
        Self { registered, keeps_secret: false, ..self }
    }

    /// Uses the HTTPS URL of this program's client ID metadata document as its id, wherever that is
    /// supported. Elsewhere the client registers itself.
    pub fn with_metadata_url(self, url: &str) -> Self {
        Self { metadata_url: Some(url.to_owned()), ..self }
    }

    /// Replaces "sign in again" at the end of errors, for instance with the command that does it.
    pub fn with_hint(self, hint: &str) -> Self {
        Self { hint: hint.to_owned(), ..self }
    }
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::SignIn, message)
}

/// A server's words, fit for a terminal.
fn quote(text: &str) -> String {
    text.chars().map(|char| if matches!(char, ' '..='~') { char } else { '?' }).take(200).collect()
}

impl fmt::Debug for OAuth {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("OAuth")
            .field("client_name", &self.client_name)
            .finish_non_exhaustive()
    }
}
