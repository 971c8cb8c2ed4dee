// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Resources from functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_catalog::{
    Change, Changes, Context, Error, Object, Resource, ResourceCatalog, ResourceContents,
    ResourceResult, ResourceTemplate,
};
use serde_json::Value;

use crate::RegisterError;
use crate::filter::Filter;
use crate::table::{Function, SharedTable, shared_table};
use crate::uri_template::UriTemplate;

/// A [`ResourceCatalog`] made from functions. Clones share their resources.
///
/// ```
/// use mcp_catalog::{Resource, ResourceTemplate};
///
/// let resources = mcp_registry::Resources::new();
/// resources.add(Resource::new("notes://index", "index"), |_context| async { Ok("1, 2") })?;
/// resources.add_template(ResourceTemplate::new("notes://{id}", "note"), |values, _context| async move {
///     Ok(format!("Note {}", values["id"]))
/// })?;
/// # Ok::<(), mcp_registry::RegisterError>(())
/// ```
pub struct Resources<C = ()> {
    fixed: SharedTable<(Resource, Read<C>)>,
    templates: SharedTable<(ResourceTemplate, UriTemplate, Read<C>)>,
    filter: Filter<C, str>,
    changes: Changes,
}

/// A template's variables by name.
type Values = BTreeMap<String, String>;
type Read<C> = Function<(String, Values), C, ResourceResult>;

shared_table!(Resources { fixed, templates, filter, changes });

/// What a resource's function may return: text, bytes, or the whole result.
pub trait IntoResourceResult {
    /// The result of reading `uri`, which was listed with `mime_type`.
    fn into_resource_result(self, uri: &str, mime_type: Option<&str>) -> ResourceResult;
}

impl<C> Resources<C> {
    /// Gives each caller only the resources for which `allows` is true. It gets the URI or the
    /// template as it was added, and decides listing, reading and watching.
    /// Set it before cloning: earlier clones have no filter.
    #[must_use]
    pub fn with_filter(self, allows: impl Fn(&C, &str) -> bool + Send + Sync + 'static) -> Self
    where
        C: 'static,
    {
        Self { filter: self.filter.and(allows), ..self }
    }

    /// Adds a resource.
    ///
    /// # Errors
    ///
    /// If its URI is taken.
    pub fn add<R, T>(
        &self,
        resource: Resource,
        read: impl Fn(Context<C>) -> R + Send + Sync + 'static,
    ) -> Result<(), RegisterError>
    where
        R: Future<Output = Result<T, Error>> + Send + 'static,
        T: IntoResourceResult,
    {
        let read = erase(resource.fields(), move |_, context| read(context));
        self.fixed.add(resource.uri().to_owned(), (resource, read))?;
        self.changes.notify(&Change::Resources);
        Ok(())
    }

    /// Adds a family of resources. In the template, `{name}` stays within one segment and
    /// `{+name}` does not.
    ///
    /// `read` gets the values percent-decoded, so any may hold `/` or `..`. To use one as a path,
    /// give it to [`Root::resolve`](crate::Root::resolve).
    ///
    /// # Errors
    ///
    /// If the template is taken, or uses other parts of RFC 6570.
    pub fn add_template<R, T>(
        &self,
        template: ResourceTemplate,
        read: impl Fn(BTreeMap<String, String>, Context<C>) -> R + Send + Sync + 'static,
    ) -> Result<(), RegisterError>
    where
        R: Future<Output = Result<T, Error>> + Send + 'static,
        T: IntoResourceResult,
    {
        let text = template.uri_template().to_owned();
        let parsed = UriTemplate::parse(&text);
        let parsed = parsed
            .map_err(|problem| RegisterError::Template { template: text.clone(), problem })?;
        let read = erase(template.fields(), read);
        self.templates.add(text, (template, parsed, read))?;
        self.changes.notify(&Change::Resources);
        Ok(())
    }

    /// Removes the resource or template with this text, and says whether there was one.
    pub fn remove(&self, uri: &str) -> bool {
        let was_there = self.fixed.remove(uri) || self.templates.remove(uri);
        if was_there {
            self.changes.notify(&Change::Resources);
        }
        was_there
    }

    /// Tells the clients that watch `uri` to read it again.
    pub fn notify_updated(&self, uri: impl Into<String>) {
        self.changes.notify(&Change::Resource(uri.into()));
    }

    fn find(&self, caller: &C, uri: &str) -> Result<(Read<C>, Values), Error> {
        match self.best_match(uri) {
            Some((key, read, values)) if self.filter.allows(caller, &key) => Ok((read, values)),
            _ => Err(Error::unknown_resource(uri)),
        }
    }

    /// The URI or template that serves `uri`, its function and its values.
    fn best_match(&self, uri: &str) -> Option<(String, Read<C>, Values)> {
        if let Some((_, read)) = self.fixed.entries().get(uri) {
            return Some((uri.to_owned(), read.clone(), Values::new()));
        }
        let templates = self.templates.entries();
        let matches = templates
            .iter()
            .filter_map(|(key, (_, parsed, read))| Some((parsed, key, read, parsed.read(uri)?)));
        let best = matches.max_by_key(|(parsed, ..)| parsed.fixed_length());
        best.map(|(_, key, read, values)| (key.clone(), read.clone(), values))
    }
}

fn erase<C, R, T>(
    listing: &Object,
    read: impl Fn(Values, Context<C>) -> R + Send + Sync + 'static,
) -> Read<C>
where
    R: Future<Output = Result<T, Error>> + Send + 'static,
    T: IntoResourceResult,
{
    let mime_type: Option<Arc<str>> =
        listing.get("mimeType").and_then(Value::as_str).map(Arc::from);
    Arc::new(move |(uri, values), context| {
        let (reading, mime_type) = (read(values, context), mime_type.clone());
        Box::pin(async move { Ok(reading.await?.into_resource_result(&uri, mime_type.as_deref())) })
    })
}

impl<C: Send + Sync + 'static> ResourceCatalog<C> for Resources<C> {
    async fn resources(&self, caller: &C) -> Result<Vec<Resource>, Error> {
        let mut all: Vec<_> = self.fixed.entries().values().map(|(it, _)| it.clone()).collect();
        all.retain(|resource| self.filter.allows(caller, resource.uri()));
        Ok(all)
    }

    async fn resource_templates(&self, caller: &C) -> Result<Vec<ResourceTemplate>, Error> {
        let mut all: Vec<_> =
            self.templates.entries().values().map(|(it, ..)| it.clone()).collect();
        all.retain(|template| self.filter.allows(caller, template.uri_template()));
        Ok(all)
    }

    async fn read_resource(&self, uri: &str, context: Context<C>) -> Result<ResourceResult, Error> {
        let (read, values) = self.find(context.caller(), uri)?;
        read((uri.to_owned(), values), context).await
    }

    async fn watch_resource(&self, caller: &C, uri: &str) -> Result<(), Error> {
        if self.filter.is_set() { self.find(caller, uri).map(drop) } else { Ok(()) }
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl IntoResourceResult for ResourceResult {
    fn into_resource_result(self, _uri: &str, _mime_type: Option<&str>) -> ResourceResult {
        self
    }
}

impl IntoResourceResult for String {
    fn into_resource_result(self, uri: &str, mime_type: Option<&str>) -> ResourceResult {
        with_mime_type(ResourceContents::text(uri, self), mime_type)
    }
}

impl IntoResourceResult for &str {
    fn into_resource_result(self, uri: &str, mime_type: Option<&str>) -> ResourceResult {
        with_mime_type(ResourceContents::text(uri, self), mime_type)
    }
}

impl IntoResourceResult for Vec<u8> {
    fn into_resource_result(self, uri: &str, mime_type: Option<&str>) -> ResourceResult {
        with_mime_type(ResourceContents::blob(uri, self), mime_type)
    }
}

fn with_mime_type(mut contents: ResourceContents, mime_type: Option<&str>) -> ResourceResult {
    if let Some(mime_type) = mime_type {
        contents = contents.with_mime_type(mime_type);
    }
    ResourceResult::new([contents])
}
