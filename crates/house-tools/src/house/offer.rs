// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools of a house: one for each service that some listed entity supports.

use std::collections::{BTreeMap, BTreeSet};

use authority::{MASKED, Risk};
use mcp_catalog::{Hint, Object, SpecError, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::field::Field;
use super::plan::{AREA, MAX_ENTITIES};
use super::script::{VARIABLES, takes_variables};
use super::values::Hazard;
use super::{Entity, House, list_at, text, wording};
use crate::row::Critical;
use crate::{CapabilityId, EntityTraits, Row};

/// The rest are in the `enum` and in `states`.
const MAX_NAMES_IN_DESCRIPTION: usize = 12;
/// A service with one of these names that does nothing but answer is a read.
const READING_VERBS: &[&str] = &["get_", "browse_", "search_"];
const CODE_ADVICE: &str = "Try without it first: the owner may have stored it.";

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
    /// The risk of this tool on it, unless `critical_when` holds.
    pub risk: Risk,
    /// Set if its state or the arguments can make a call critical: "the alarm is not disarmed".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub critical_when: Option<String>,
    /// Set for a cover on which this tool would be critical, but for this class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harmless_class: Option<String>,
}

impl Target {
    pub(super) fn new(entity_id: &str, risk: Risk) -> Self {
        Self { entity_id: entity_id.to_owned(), risk, critical_when: None, harmless_class: None }
    }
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

    pub(super) fn is_group(&self, entity: &Entity) -> bool {
        // A scene lists what it sets, but is no group of its own kind.
        (entity.has_members && entity.domain() != "scene")
            || self.registered.get(entity.id()).is_some_and(|entry| entry.is_group)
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
    /// `states`, `history`, or `<domain>_<service>`.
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
        let highest = |target: &Target| match target.critical_when {
            Some(_) => Risk::Critical,
            None => target.risk,
        };
        self.targets.iter().map(highest).max().unwrap_or(Risk::Read)
    }

    /// Takes out of a serialised spec what the first release's lacked: lists, `area` and the advice
    /// on codes. An approval is tied to this form, so that those which that release stored still
    /// hold. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn reduce_for_approval(spec: &mut Value) {
        let Some(schema) = spec.get_mut("inputSchema") else { return };
        let Some(one) = schema.pointer("/properties/entity_id/anyOf/0").cloned() else { return };
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| name != "entity_id");
            required.insert(0, "entity_id".into());
        }
        let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
        properties.insert("entity_id".to_owned(), one);
        properties.remove(AREA);
        if let Some(Value::Object(code)) = properties.get_mut(House::CODE)
            && let Some(Value::String(words)) = code.remove("description")
            && let stated = words.trim_end_matches(CODE_ADVICE).trim_end()
            && !stated.is_empty()
        {
            code.insert("description".to_owned(), stated.into());
        }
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

    /// The target with this id.
    pub(super) fn target(&self, id: &Value) -> Option<&'a Entity> {
        self.targets.iter().copied().find(|entity| id == entity.id())
    }

    /// The row of one call, on the entity as it is now.
    pub(super) fn row_now(&self, entity: &Entity, data: &Object) -> Row {
        let traits = EntityTraits { state: Some(entity.state().to_owned()), ..self.traits(entity) };
        let is_hazardous = data.iter().any(|(name, value)| {
            self.hazard(name).is_some_and(|hazard| hazard.is_in(name, value, entity))
        });
        self.row(entity, traits).declared(self.is_read(), is_hazardous)
    }

    /// Completes "it asks when ...", if the entity's state decides that.
    pub(super) fn state_condition(&self, entity: &Entity) -> Option<String> {
        Critical::of(self.domain, self.service, &self.traits(entity)).condition(self.domain)
    }

    /// What is true of calls on an entity, whatever its state.
    fn rated(&self, entity: &Entity) -> Target {
        let traits = self.traits(entity);
        let classless = EntityTraits { device_class: None, ..traits.clone() };
        let mut target = Target::new(entity.id(), self.row(entity, traits).risk());
        if target.risk == Risk::Critical {
            return target;
        }
        let fields = self.fields.iter().filter(|(field, _)| field.applies_to(entity));
        let hazard = fields.filter_map(|(field, _)| self.hazard(field.name)).next();
        target.critical_when =
            self.state_condition(entity).or(hazard.map(|hazard| hazard.condition().to_owned()));
        if self.domain == "cover" && self.row(entity, classless).risk() == Risk::Critical {
            target.harmless_class = entity.device_class().map(str::to_owned);
        }
        target
    }

    fn row(&self, entity: &Entity, traits: EntityTraits) -> Row {
        Row::house(&self.name(), entity.id(), self.service, traits).declared(self.is_read(), false)
    }

    fn traits(&self, entity: &Entity) -> EntityTraits {
        let names_others =
            self.fields.iter().any(|(field, _)| field.entity_choices(self.house).is_some());
        // A cover often has only its device's model for a name, and then its area says more.
        let area = self.house.area_of(entity).filter(|_| self.domain == "cover");
        let names = [entity.id(), entity.name()].into_iter().chain(area.map(|(_, name)| &**name));
        EntityTraits {
            device_class: entity.device_class().map(str::to_owned),
            has_members: entity.has_members || self.house.is_group(entity) || names_others,
            names: names.map(str::to_owned).collect(),
            is_password: entity.is_password(),
            state: None,
        }
    }

    fn is_read(&self) -> bool {
        let only_answers = self.json.pointer("/response/optional") == Some(&Value::Bool(false));
        only_answers && READING_VERBS.iter().any(|verb| self.service.starts_with(verb))
    }

    fn hazard(&self, field: &str) -> Option<Hazard> {
        Hazard::of(self.domain, field).filter(|_| !self.is_read())
    }

    fn name(&self) -> String {
        tool_name(self.domain, self.service)
    }

    fn tool(&self) -> HouseTool {
        let ids: Vec<_> = self.targets.iter().map(|entity| entity.id()).collect();
        // The list does not repeat the ids, which are most of a schema. Its items are checked later.
        let entity_id = json!({"anyOf": [
            {"type": "string", "enum": ids},
            {
                "type": "array",
                "items": {"type": "string"},
                "maxItems": MAX_ENTITIES,
                "description": "Several of those ids",
            },
        ]});
        let mut properties = Object::from_iter([("entity_id".to_owned(), entity_id)]);
        let mut required = Vec::new();
        if self.targets.iter().any(|entity| self.house.area_of(entity).is_some()) {
            let description = "In place of `entity_id`: all of them in this area or on this floor";
            properties
                .insert(AREA.to_owned(), json!({"type": "string", "description": description}));
        } else {
            required.push("entity_id");
        }
        if takes_variables(self.domain, self.service)
            && let Some(variables) = self.house.variables_schema(&self.targets)
        {
            properties.insert(VARIABLES.to_owned(), variables);
        }
        for (field, schema) in &self.fields {
            properties.insert(field.name.to_owned(), self.described(*field, schema.clone()).into());
            if field.is_required() && self.targets.iter().all(|entity| field.applies_to(entity)) {
                required.push(field.name);
            }
        }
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
            targets: self.targets.iter().map(|entity| self.rated(entity)).collect(),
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
        let form = schema.get("description").and_then(Value::as_str);
        let advice = (field.name == House::CODE).then_some(CODE_ADVICE);
        let parts: Vec<_> = [stated, form, advice].into_iter().flatten().collect();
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
