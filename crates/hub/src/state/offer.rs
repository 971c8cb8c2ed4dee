// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's tools as clients see them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use authority::{Grant, Mask, Redactions, Roles};
use hub_store::lock;
use mcp_catalog::ToolSpec;
use mcp_registry::Group;

use super::sight::{is_narrowed, narrowed_tools};
use crate::backend::{Fingerprint, Tool};
use crate::base::{Caller, names};

/// Everything about one list of tools that is the same for every account and call.
#[derive(Debug)]
pub(crate) struct Offer {
    source: Arc<[Tool]>,
    tools: Vec<Arc<OfferedTool>>,
    by_name: HashMap<String, Arc<OfferedTool>>,
    by_exposed_name: HashMap<String, Arc<OfferedTool>>,
    /// The own and the exposed name of each tool that `pin` keeps out of the rest.
    held_back: Vec<(String, String)>,
    /// For a house: what the accounts with these grants are offered in its place.
    narrowed: Mutex<Vec<(Vec<Grant>, Arc<Self>)>>,
}

#[derive(Debug)]
pub(crate) struct OfferedTool {
    pub(crate) tool: Tool,
    /// Under its exposed name.
    pub(crate) exposed: Arc<ToolSpec>,
    /// Under its own name, for the service's own address. Most services are never reached there.
    own: OnceLock<Arc<ToolSpec>>,
    pub(crate) capability: Arc<str>,
    pub(crate) argument_mask: Mask,
    pub(crate) result_mask: Mask,
}

/// Marks a service's tool that has the name of one of the hub's own.
pub(crate) struct OfService;

impl Offer {
    /// It holds back each tool for which `is_shown` is false.
    pub(super) fn new(
        service: &house_model::Service,
        source: Arc<[Tool]>,
        is_shown: impl Fn(&Tool) -> bool,
    ) -> Option<Self> {
        let arguments = Redactions::new(&service.redact).ok()?;
        let results = Redactions::new(&service.redact_results).ok()?;
        let own_names: Vec<_> = source.iter().map(|tool| tool.spec.name()).collect();
        let offer = |(tool, name): (&Tool, String)| {
            let spec = &tool.spec;
            let mut exposed = ToolSpec::clone(spec).with_leniency().with_name(name);
            if service.on_demand {
                exposed = exposed.with_attachment(group_of(service, spec));
            }
            let mut result_mask = results.mask(spec.name());
            if let Some(schema) = spec.output_schema() {
                result_mask = result_mask.with_schema(schema.json());
            }
            Arc::new(OfferedTool {
                tool: tool.clone(),
                exposed: Arc::new(exposed),
                own: OnceLock::new(),
                capability: tool.outline.capability.to_string().into(),
                argument_mask: arguments.mask(spec.name()).with_schema(spec.input_schema().json()),
                result_mask,
            })
        };
        let exposed_names = names::expose(&service.slug, &own_names);
        let (shown, held_back): (Vec<_>, Vec<_>) =
            (source.iter().zip(exposed_names)).partition(|(tool, _)| is_shown(tool));
        let held_back = held_back.into_iter().map(|(tool, name)| (tool.spec.name().into(), name));
        let held_back = held_back.collect();
        let tools: Vec<_> = shown.into_iter().map(offer).collect();
        let index = |name: fn(&OfferedTool) -> &str| {
            tools.iter().map(|tool| (name(tool).to_owned(), tool.clone())).collect()
        };
        let (by_name, by_exposed_name) =
            (index(OfferedTool::name), index(|tool| tool.exposed.name()));
        Some(Self {
            source,
            tools,
            by_name,
            by_exposed_name,
            held_back,
            narrowed: Mutex::default(),
        })
    }

    /// Without a trace of the entities that these grants leave out.
    pub(super) fn narrowed(
        self: Arc<Self>,
        service: &house_model::Service,
        roles: &Roles,
        grants: &[Grant],
    ) -> Option<Arc<Self>> {
        if !self.source.iter().any(|tool| is_narrowed(&tool.outline, grants, roles)) {
            return Some(self);
        }
        let mut narrowed = lock(&self.narrowed);
        if let Some((_, offer)) = narrowed.iter().find(|(held, _)| held == grants) {
            return Some(offer.clone());
        }
        let tools = narrowed_tools(&self.source, grants, roles);
        let offer = Arc::new(Self::new(service, tools, |_| true)?);
        narrowed.push((grants.to_vec(), offer.clone()));
        Some(offer)
    }

    pub(crate) fn is_of(&self, source: &Arc<[Tool]>) -> bool {
        Arc::ptr_eq(&self.source, source)
    }

    pub(crate) fn tools(&self) -> &[Arc<OfferedTool>] {
        &self.tools
    }

    /// Whether it offers this very version of a server's tool.
    pub(super) fn has(&self, tool: &Tool) -> bool {
        let offered = self.by_name.get(tool.spec.name()).and_then(|it| it.tool.spec.attachment());
        offered.is_some() && offered == tool.spec.attachment::<Fingerprint>()
    }

    /// Whether `caller` would know a tool as `name`, if `pin` did not hold it back.
    pub(crate) fn holds_back(&self, caller: &Caller, name: &str) -> bool {
        let mut names = self.held_back.iter();
        names.any(|(own, exposed)| name == if caller.service.is_some() { own } else { exposed })
    }

    /// The tool that `caller` knows as `name`.
    pub(crate) fn find(&self, caller: &Caller, name: &str) -> Option<&Arc<OfferedTool>> {
        if caller.service.is_some() { &self.by_name } else { &self.by_exposed_name }.get(name)
    }
}

impl OfferedTool {
    /// The service's own name for it, which patterns match.
    pub(crate) fn name(&self) -> &str {
        self.tool.spec.name()
    }

    pub(crate) fn spec_for(&self, caller: &Caller) -> &Arc<ToolSpec> {
        if caller.service.is_none() {
            return &self.exposed;
        }
        self.own.get_or_init(|| {
            let own = ToolSpec::clone(&self.tool.spec).with_leniency();
            Arc::new(if own.name() == "find_tools" { own.with_attachment(OfService) } else { own })
        })
    }
}

/// The one group of an `on_demand` service. A tool's own group becomes a word to find it by.
fn group_of(service: &house_model::Service, spec: &ToolSpec) -> Group {
    let own_group = spec.attachment::<Group>().map(Group::name);
    let name = (service.name != service.slug).then_some(service.name.as_str());
    Group::new(&service.slug)
        .description(&service.description)
        .keywords(service.keywords.iter().map(String::as_str).chain(name).chain(own_group))
}
