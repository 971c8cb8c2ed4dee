// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `find_tools` and `call_tool`, in front of any catalog and dispatch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use mcp_catalog::internal::{Gateway, Reachable};
use mcp_catalog::{
    Changes, Context, Dispatch, Error, Hint, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult,
    ToolSpec,
};
use serde_json::{Value, json};

use super::Group;
use super::view::{Members, View};

const FIND_TOOLS: &str = "find_tools";
const CALL_TOOL: &str = "call_tool";

/// A list whose view has dropped out of the cache is only slower to serve.
const CACHED_VIEWS: usize = 64;

/// Hides each tool that has a [`Group`] attached, and lists two fixed tools instead: `find_tools`
/// searches the groups, and `call_tool` calls a tool by name.
///
/// It is both a catalog and a dispatch, and works on each caller's own tools. A caller that has no
/// grouped tool sees no difference. For the others, the two tools take the place of any that have
/// their names. A hidden tool can still be called directly, and `call_tool` is that same call: the
/// inner dispatch sees no difference, and hears of its refusals.
///
/// The two tools reach everything in the wrapped catalog. So decide what a caller may use inside
/// that catalog, and not in a wrapper around this.
#[derive(Debug)]
pub struct Grouped<T, D> {
    catalog: T,
    dispatch: D,
    settings: GroupSettings,
    views: Mutex<BTreeMap<u64, Arc<View>>>,
}

#[derive(Debug)]
pub(crate) struct GroupSettings {
    pub(crate) open: BTreeSet<String>,
    /// Groups in one answer, and schemas in one group.
    pub(crate) limits: (usize, usize),
    /// Of the result of a search.
    pub(crate) max_bytes: Option<usize>,
    /// Whether the two tools are [`Gateway`]s, which obey a wrapper. A registry's are.
    pub(crate) has_gateways: bool,
}

impl Default for GroupSettings {
    fn default() -> Self {
        Self { open: BTreeSet::new(), limits: (3, 50), max_bytes: None, has_gateways: false }
    }
}

impl<T, D> Grouped<T, D> {
    /// Wraps a catalog and its dispatch.
    pub fn new(catalog: T, dispatch: D) -> Self {
        Self::with_settings(catalog, dispatch, GroupSettings::default())
    }

    /// Lists this group's tools from the start.
    #[must_use]
    pub fn open_group(mut self, name: impl Into<String>) -> Self {
        self.settings.open.insert(name.into());
        self.views = Mutex::default();
        self
    }

    /// How many groups `find_tools` returns, and how many schemas for each. Default: 3 and 50.
    #[must_use]
    pub fn find_limits(mut self, groups: usize, tools_per_group: usize) -> Self {
        self.settings.limits = (groups, tools_per_group);
        self
    }

    /// Keeps the result of a search within `bytes`, or 1,000 if that is more, by giving fewer tools
    /// and shortening large ones. Default: no limit. A tool that is asked for by `name` comes whole.
    #[must_use]
    pub fn find_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_bytes = Some(bytes.max(1000));
        self
    }

    /// The wrapped catalog, which lists hidden tools too.
    pub fn catalog(&self) -> &T {
        &self.catalog
    }

    pub(crate) fn with_settings(catalog: T, dispatch: D, settings: GroupSettings) -> Self {
        Self { catalog, dispatch, settings, views: Mutex::default() }
    }

    async fn view<C: Sync>(&self, caller: &C) -> Result<Arc<View>, Error>
    where
        T: ToolCatalog<C>,
    {
        self.view_of(&self.catalog.tools(caller).await?)
    }

    fn view_of(&self, list: &ToolList) -> Result<Arc<View>, Error> {
        let views = || self.views.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(view) = views().get(&list.id()) {
            return Ok(view.clone());
        }
        let view = Arc::new(self.split(list)?);
        let mut views = views();
        if views.len() >= CACHED_VIEWS {
            views.pop_first();
        }
        views.insert(list.id(), view.clone());
        Ok(view)
    }

    fn split(&self, list: &ToolList) -> Result<View, Error> {
        let groups = Members::of(list);
        if groups.is_empty() {
            return Ok(View { shown: list.clone(), groups });
        }
        let is_open = |group: &Group| self.settings.open.contains(group.name());
        let shown = list
            .iter()
            .filter(|tool| !is_fixed_name(tool.name()) && tool.attachment().is_none_or(is_open));
        let fixed = FIXED_TOOLS.iter().map(|tool| self.fixed_tool(tool, list));
        let shown = ToolList::new(shown.cloned().chain(fixed));
        Ok(View { shown: shown.map_err(|error| Error::internal(error.to_string()))?, groups })
    }

    fn fixed_tool(&self, tool: &Arc<ToolSpec>, list: &ToolList) -> Arc<ToolSpec> {
        if !self.settings.has_gateways {
            return tool.clone();
        }
        let gateway =
            if tool.name() == FIND_TOOLS { Gateway::Search(list.clone()) } else { Gateway::Call };
        Arc::new(ToolSpec::clone(tool).with_attachment(gateway))
    }

    fn is_fixed(&self, tool: &Arc<ToolSpec>) -> bool {
        if self.settings.has_gateways {
            return tool.attachment::<Gateway>().is_some();
        }
        FIXED_TOOLS.iter().any(|fixed| Arc::ptr_eq(fixed, tool))
    }

    /// The tools that `find_tools` may show: the caller's, without those that a wrapper hides.
    async fn searched<C: Sync>(
        &self,
        search: &ToolSpec,
        context: &Context<C>,
    ) -> Result<Arc<View>, Error>
    where
        T: ToolCatalog<C>,
    {
        let (Some(Gateway::Search(all)), Some(Reachable(reachable))) =
            (search.attachment(), context.attachment())
        else {
            return self.view(context.caller()).await;
        };
        if reachable.len() == all.len() {
            return self.view_of(all);
        }
        let list = ToolList::new(reachable.iter().cloned());
        let view = self.split(&list.map_err(|error| Error::internal(error.to_string()))?)?;
        if view.groups.is_empty() {
            tracing::warn!(
                "the catalog around a registry lists `{FIND_TOOLS}`, but its method `tool` returns \
                 no grouped tool: forward that method too, or use the registry's `filter`"
            );
        }
        Ok(Arc::new(view))
    }

    async fn call_fixed<C: Send + Sync>(
        &self,
        call: ToolCall,
        context: Context<C>,
    ) -> Result<ToolResult, Error>
    where
        T: ToolCatalog<C>,
        D: Dispatch<C>,
    {
        let tool = call.spec().clone();
        let mut fields = call.into_arguments();
        let arguments = fields.remove("arguments").unwrap_or_default();
        let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
        if tool.name() == FIND_TOOLS {
            let view = self.searched(&tool, &context).await?;
            let whole = view.describe(text("name"));
            // A name that no tool has may be close to one.
            let query = [text("name"), text("query")].join(" ");
            let answer = whole.unwrap_or_else(|| view.find(&query, &self.settings));
            return Ok(ToolResult::structured(answer));
        }
        mcp_catalog::call_tool(&self.catalog, &self.dispatch, text("name"), arguments, context)
            .await
    }
}

impl<C: Sync, T: ToolCatalog<C>, D: Send + Sync + 'static> ToolCatalog<C> for Grouped<T, D> {
    async fn tools(&self, caller: &C) -> Result<ToolList, Error> {
        Ok(self.view(caller).await?.shown.clone())
    }

    async fn tool(&self, caller: &C, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        if is_fixed_name(name) {
            let view = self.view(caller).await?;
            if !view.groups.is_empty() {
                return Ok(view.shown.get(name).cloned());
            }
        }
        self.catalog.tool(caller, name).await
    }

    fn changes(&self) -> Option<Changes> {
        self.catalog.changes()
    }
}

impl<C: Send + Sync, T: ToolCatalog<C>, D: Dispatch<C>> Dispatch<C> for Grouped<T, D> {
    async fn call(&self, call: ToolCall, context: Context<C>) -> Result<ToolResult, Error> {
        if is_fixed_name(call.name()) && self.is_fixed(call.spec()) {
            return Box::pin(self.call_fixed(call, context)).await;
        }
        self.dispatch.call(call, context).await
    }

    fn refused(&self, refusal: Refusal<'_>, caller: &C) -> impl Future<Output = ()> + Send {
        self.dispatch.refused(refusal, caller)
    }
}

pub(crate) fn is_fixed_name(name: &str) -> bool {
    matches!(name, FIND_TOOLS | CALL_TOOL)
}

static FIXED_TOOLS: LazyLock<Vec<Arc<ToolSpec>>> = LazyLock::new(|| {
    let query = json!({"type": "string", "maxLength": 1000, "description": "A few words on what you want to do"});
    let name = json!({"type": "string", "maxLength": 1000, "description": "Or a tool's name, for its whole schema"});
    let properties = json!({"query": query, "name": name});
    let find = json!({"type": "object", "properties": properties, "additionalProperties": false});
    let find = ToolSpec::new(FIND_TOOLS, find).map(|spec| {
        spec.with_hint(Hint::ReadOnly, true).with_description(
            "Find more tools than are listed here. Returns the best matching groups with their \
             tools' schemas, or with no query, all the groups. Run what you find with call_tool.",
        )
    });
    let properties = json!({
        "name": {"type": "string", "description": "The tool's name"},
        "arguments": {"type": "object", "additionalProperties": true, "description": "Its arguments"},
    });
    let call = json!({"type": "object", "properties": properties, "required": ["name"], "additionalProperties": false});
    let call = ToolSpec::new(CALL_TOOL, call)
        .map(|spec| spec.with_description("Run a tool that find_tools returned.").with_leniency());
    [find, call].into_iter().flatten().map(Arc::new).collect()
});
