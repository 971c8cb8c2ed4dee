// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools of a house: one for each service that some listed entity supports.

use std::collections::{BTreeMap, BTreeSet};

use authority::{MASKED, Risk};
use mcp_catalog::{Hint, Object, SpecError, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::field::Field;
use super::{Entity, House, list_at, text, wording};
use crate::{CapabilityId, EntityTraits, Row};

/// The rest are in the `enum` and in `states`.
const MAX_NAMES_IN_DESCRIPTION: usize = 12;
/// A service with one of these names that does nothing but answer is a read.
const READING_VERBS: &[&str] = &["get_", "browse_", "search_"];

/// One tool of a house.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HouseTool {
    pub(super) name: String,
    pub(super) capability: CapabilityId,
    pub(super) description: String,
    pub(super) input_schema: Value,
    pub(super) targets: Vec<Target>,
    #[serde(default)]
    pub(super) words: super::ToolWords,
}

/// An entity that a tool can act on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// Its id.
    pub entity_id: String,
    /// The risk of this tool on it.
    pub risk: Risk,
}

/// A service, with the listed entities that support it and the fields that a call may pass.
pub(super) struct OfferedService<'a> {
    house: &'a House,
    pub(super) domain: &'a str,
    pub(super) service: &'a str,
    json: &'a Value,
    pub(super) targets: Vec<&'a Entity>,
    pub(super) fields: Vec<(Field<'a>, Object)>,
}

impl House {
    /// Every tool, sorted by name.
    pub fn tools(&self) -> Vec<HouseTool> {
        let mut tools = BTreeMap::from([(Self::STATES.to_owned(), self.states_tool())]);
        tools.extend(self.history_tool().map(|tool| (tool.name.clone(), tool)));
        for offer in self.offers(|_, _| true) {
            tools.entry(offer.name()).or_insert_with(|| offer.tool());
        }
        tools.into_values().collect()
    }

    pub(super) fn offer(&self, tool: &str) -> Option<OfferedService<'_>> {
        self.offers(|domain, service| tool == tool_name(domain, service)).next()
    }

    /// An entity is worked only by the services of its own domain. Another's, such as
    /// `homeassistant.toggle`, would do the same under a different name and risk.
    fn offers(
        &self,
        is_wanted: impl Fn(&str, &str) -> bool,
    ) -> impl Iterator<Item = OfferedService<'_>> {
        let domains: BTreeSet<_> = self.entities.values().map(Entity::domain).collect();
        let services = domains.into_iter().flat_map(|domain| {
            let services =
                self.services.get(domain).and_then(Value::as_object).into_iter().flatten();
            services.map(move |(service, json)| (domain, service.as_str(), json))
        });
        services
            .filter(move |(domain, service, _)| is_wanted(domain, service))
            .filter_map(|(domain, service, json)| OfferedService::new(self, domain, service, json))
    }
}

impl HouseTool {
    /// `states`, or `<domain>_<service>`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `house.<domain>.<service>`.
    pub fn capability(&self) -> &CapabilityId {
        &self.capability
    }

    /// The entities that it can act on, or read.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The highest risk of any call.
    pub fn risk(&self) -> Risk {
        self.targets.iter().map(|target| target.risk).max().unwrap_or(Risk::Read)
    }

    /// What clients are told. A number is accepted where text is wanted, as for a code.
    ///
    /// # Errors
    ///
    /// If Home Assistant's description of the service makes no valid schema.
    pub fn spec(&self) -> Result<ToolSpec, SpecError> {
        let properties = self.input_schema.get("properties").and_then(Value::as_object);
        let is_text = |(_, schema): &(&String, &Value)| text(schema, "type") == Some("string");
        let texts: Vec<_> = properties
            .into_iter()
            .flatten()
            .filter(is_text)
            .map(|(name, _)| name.clone())
            .collect();
        let takes_code = properties.is_some_and(|known| known.contains_key(House::CODE));
        let normalize = move |arguments: &mut Object| {
            // The call will be refused, and recorded with no schema to say that this is a secret.
            if let Some(stray) = arguments.get_mut(House::CODE).filter(|_| !takes_code) {
                *stray = MASKED.into();
            }
            for (_, value) in arguments
                .iter_mut()
                .filter(|(name, value)| value.is_number() && texts.contains(name))
            {
                *value = value.to_string().into();
            }
        };
        Ok(ToolSpec::new(&self.name, self.input_schema.clone())?
            .with_description(&self.description)
            .with_hint(Hint::ReadOnly, self.risk() == Risk::Read)
            .with_hint(Hint::Destructive, self.risk() == Risk::Critical)
            .with_normalizer(normalize))
    }
}

impl<'a> OfferedService<'a> {
    fn new(house: &'a House, domain: &'a str, service: &'a str, json: &'a Value) -> Option<Self> {
        let filters = list_at(json.get("target")?, "entity");
        let supports = |entity: &&Entity| {
            entity.domain() == domain && filters.iter().any(|filter| entity.passes(filter))
        };
        let targets: Vec<_> = house.entities.values().filter(supports).collect();
        let mut fields = Vec::new();
        for field in Field::all_of(json) {
            let users: Vec<_> =
                targets.iter().copied().filter(|entity| field.applies_to(entity)).collect();
            match field.schema(house, &users) {
                _ if users.is_empty() => {}
                Some(schema) => fields.push((field, schema)),
                None if field.is_required() => return None,
                None => {}
            }
        }
        (!targets.is_empty()).then_some(Self { house, domain, service, json, targets, fields })
    }

    pub(super) fn returns_data(&self) -> bool {
        self.json.get("response").is_some_and(Value::is_object)
    }

    pub(super) fn row(&self, entity: &Entity) -> Row {
        let is_group = self.house.registered.get(entity.id()).is_some_and(|entry| entry.is_group);
        let names_others =
            self.fields.iter().any(|(field, _)| field.entity_choices(self.house).is_some());
        let traits = EntityTraits {
            device_class: entity.device_class().map(str::to_owned),
            has_members: entity.has_members || is_group || names_others,
        };
        let only_answers = self.json.pointer("/response/optional") == Some(&Value::Bool(false));
        let is_read =
            only_answers && READING_VERBS.iter().any(|verb| self.service.starts_with(verb));
        Row::house(&self.name(), entity.id(), self.service, traits).declared(is_read, false)
    }

    fn name(&self) -> String {
        tool_name(self.domain, self.service)
    }

    fn tool(&self) -> HouseTool {
        let ids: Vec<_> = self.targets.iter().map(|entity| entity.id()).collect();
        let mut properties =
            Object::from_iter([("entity_id".to_owned(), json!({"type": "string", "enum": ids}))]);
        let mut required = vec!["entity_id"];
        for (field, schema) in &self.fields {
            properties.insert(field.name.to_owned(), self.described(*field, schema.clone()).into());
            if field.is_required() && self.targets.iter().all(|entity| field.applies_to(entity)) {
                required.push(field.name);
            }
        }
        let target = |entity: &&Entity| Target {
            entity_id: entity.id().to_owned(),
            risk: self.row(entity).risk(),
        };
        HouseTool {
            name: self.name(),
            capability: Row::house("", self.domain, self.service, EntityTraits::default())
                .capability(),
            description: self.description(),
            input_schema: json!({
                "type": "object",
                "properties": properties,
                "required": required,
                "additionalProperties": false,
            }),
            targets: self.targets.iter().map(target).collect(),
            words: self.house.tool_words(self.domain, self.service, &self.targets),
        }
    }

    fn description(&self) -> String {
        let stated = self.translated("description").or(text(self.json, "description"));
        let what = match stated.filter(|stated| !stated.is_empty()) {
            Some(stated) => stated.to_owned(),
            None => wording::description(self.domain, self.service),
        };
        let label = |entity: &&Entity| match self.house.area_of(entity) {
            Some((_, area)) => format!("{} ({}, {area})", entity.name(), entity.id()),
            None => format!("{} ({})", entity.name(), entity.id()),
        };
        let mut labels: Vec<_> =
            self.targets.iter().take(MAX_NAMES_IN_DESCRIPTION).map(label).collect();
        if let more @ 1.. = self.targets.len() - labels.len() {
            labels.push(format!("and {more} more"));
        }
        format!("{what} For: {}.", labels.join(", "))
    }

    /// Puts Home Assistant's words for a field, where it has any, before those of its selector.
    fn described(&self, field: Field<'_>, mut schema: Object) -> Object {
        let stated =
            self.translated(&format!("fields.{}.description", field.name)).or(field.description());
        let parts: Vec<_> =
            stated.into_iter().chain(schema.get("description").and_then(Value::as_str)).collect();
        if !parts.is_empty() {
            schema.insert("description".to_owned(), parts.join(" ").into());
        }
        schema
    }

    fn translated(&self, key: &str) -> Option<&str> {
        text(
            &self.house.texts,
            &format!("component.{}.services.{}.{key}", self.domain, self.service),
        )
    }
}

fn tool_name(domain: &str, service: &str) -> String {
    format!("{domain}_{service}")
}
