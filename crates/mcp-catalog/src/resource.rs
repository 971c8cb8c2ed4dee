// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Resources: data that a client reads by URI.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::object::{object, text};
use crate::{Changes, Context, Error};

/// Lists resources and reads them.
///
/// # What an implementer promises
///
/// - [`read_resource`](Self::read_resource) and [`watch_resource`](Self::watch_resource) each decide
///   whether this caller may use the URI. The server does not compare it with the lists.
/// - The entries of a list have distinct URIs, since a page ends at a URI and the next starts after it.
/// - No method blocks, and each future is safe to drop at any `await`.
/// - If it has [`changes`](Self::changes), it always returns the same channel, and announces a change
///   there once the new contents can be read.
///
/// # What it may assume
///
/// - The server sorts and pages the lists, and fits results to the client's revision.
/// - A client hears that a resource changed only if `watch_resource` accepted exactly that URI.
///
/// # Example
///
/// ```
/// use mcp_catalog::{Context, Error, Resource, ResourceCatalog, ResourceContents, ResourceResult};
///
/// /// Each caller, known by name, has a note that only they may read.
/// struct Notes;
///
/// fn check_is_own(caller: &str, uri: &str) -> Result<(), Error> {
///     if uri == format!("note://{caller}") { Ok(()) } else { Err(Error::unknown_resource(uri)) }
/// }
///
/// impl ResourceCatalog<String> for Notes {
///     async fn resources(&self, caller: &String) -> Result<Vec<Resource>, Error> {
///         Ok(vec![Resource::new(format!("note://{caller}"), "My note")])
///     }
///
///     async fn read_resource(&self, uri: &str, context: Context<String>) -> Result<ResourceResult, Error> {
///         check_is_own(context.caller(), uri)?;
///         Ok(ResourceResult::new([ResourceContents::text(uri, "Buy milk")]))
///     }
///
///     async fn watch_resource(&self, caller: &String, uri: &str) -> Result<(), Error> {
///         check_is_own(caller, uri)
///     }
/// }
/// ```
///
/// # Known misuse
///
/// - **Hiding a resource only from the list.** A client can send any URI, `..` included.
/// - **Guarding reads but not watching.** By default anybody may learn when any URI changes.
/// - **Expecting `watch_resource` to run again.** It runs when the client subscribes. To take the
///   right away later, end the caller's session.
/// - **Giving [`CacheHint::public`] to contents that differ by caller.** A shared cache may hand them
///   to another.
pub trait ResourceCatalog<C = ()>: Send + Sync + 'static {
    /// The resources that `caller` is shown, in any order.
    fn resources(&self, caller: &C) -> impl Future<Output = Result<Vec<Resource>, Error>> + Send;

    /// The families of resources that `caller` is shown, in any order.
    fn resource_templates(
        &self,
        caller: &C,
    ) -> impl Future<Output = Result<Vec<ResourceTemplate>, Error>> + Send {
        let _ = caller;
        async { Ok(Vec::new()) }
    }

    /// Reads a resource, or returns [`Error::unknown_resource`].
    ///
    /// `uri` is the client's text and need not be listed: check that this caller may read it.
    fn read_resource(
        &self,
        uri: &str,
        context: Context<C>,
    ) -> impl Future<Output = Result<ResourceResult, Error>> + Send;

    /// Decides whether `caller` may hear of changes to `uri`. By default anybody may.
    fn watch_resource(
        &self,
        caller: &C,
        uri: &str,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        let _ = (caller, uri);
        async { Ok(()) }
    }

    /// Where the host announces [`Change::Resources`](crate::Change::Resources) and
    /// [`Change::Resource`](crate::Change::Resource). `None` if it never does.
    fn changes(&self) -> Option<Changes> {
        None
    }
}

json_object! {
    /// An entry of `resources/list`.
    Resource { "uri": is_string, "name": is_string }
}

json_object! {
    /// An entry of `resources/templates/list`.
    ResourceTemplate { "uriTemplate": is_string, "name": is_string }
}

json_object! {
    /// The text or bytes of one resource.
    ResourceContents { "uri": is_string }
}

json_object! {
    /// The result of `resources/read`.
    ResourceResult { "contents": is_array }
}

/// How long a 2026-07-28 client may reuse a result, and for whom. The default is not at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheHint {
    lifetime: Duration,
    is_public: bool,
}

impl Resource {
    /// A resource at `uri`.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(object([("uri", uri.into().into()), ("name", name.into().into())]))
    }

    text_setters! {
        with_title => "title",
        with_description => "description",
        with_mime_type => "mimeType",
    }

    /// Where it is read.
    pub fn uri(&self) -> &str {
        text(&self.0, "uri").unwrap_or_default()
    }
}

impl ResourceTemplate {
    /// The resources whose URIs fit an RFC 6570 template, such as `notes://{id}`.
    pub fn new(uri_template: impl Into<String>, name: impl Into<String>) -> Self {
        Self(object([("uriTemplate", uri_template.into().into()), ("name", name.into().into())]))
    }

    text_setters! {
        with_title => "title",
        with_description => "description",
        with_mime_type => "mimeType",
    }

    /// The template.
    pub fn uri_template(&self) -> &str {
        text(&self.0, "uriTemplate").unwrap_or_default()
    }
}

impl ResourceContents {
    /// Text.
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self(object([("uri", uri.into().into()), ("text", text.into().into())]))
    }

    /// Bytes.
    pub fn blob(uri: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self(object([("uri", uri.into().into()), ("blob", BASE64_STANDARD.encode(bytes).into())]))
    }

    text_setters!(with_mime_type => "mimeType");
}

impl ResourceResult {
    /// A result with these contents: usually one, several for a folder.
    pub fn new(contents: impl IntoIterator<Item = ResourceContents>) -> Self {
        Self(object([("contents", contents.into_iter().collect())]))
    }

    /// Overrides the server's hint for this result.
    #[must_use]
    pub fn with_cache_hint(self, hint: CacheHint) -> Self {
        self.with_field("ttlMs", hint.ttl_ms()).with_field("cacheScope", hint.scope())
    }
}

impl CacheHint {
    /// Reusable for this long, under the same credentials.
    pub fn private(lifetime: Duration) -> Self {
        Self { lifetime, is_public: false }
    }

    /// Reusable for this long by anybody, so only for what is the same for every caller.
    pub fn public(lifetime: Duration) -> Self {
        Self { lifetime, is_public: true }
    }

    /// The value of `ttlMs`.
    pub fn ttl_ms(self) -> u64 {
        u64::try_from(self.lifetime.as_millis()).unwrap_or(u64::MAX)
    }

    /// The value of `cacheScope`.
    pub fn scope(self) -> &'static str {
        if self.is_public { "public" } else { "private" }
    }
}

impl<C, T: ResourceCatalog<C>> ResourceCatalog<C> for Arc<T> {
    fn resources(&self, caller: &C) -> impl Future<Output = Result<Vec<Resource>, Error>> + Send {
        T::resources(self, caller)
    }

    fn resource_templates(
        &self,
        caller: &C,
    ) -> impl Future<Output = Result<Vec<ResourceTemplate>, Error>> + Send {
        T::resource_templates(self, caller)
    }

    fn read_resource(
        &self,
        uri: &str,
        context: Context<C>,
    ) -> impl Future<Output = Result<ResourceResult, Error>> + Send {
        T::read_resource(self, uri, context)
    }

    fn watch_resource(
        &self,
        caller: &C,
        uri: &str,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        T::watch_resource(self, caller, uri)
    }

    fn changes(&self) -> Option<Changes> {
        T::changes(self)
    }
}
