// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The inputs that a script declares, which `script_turn_on` takes as `variables`.

use std::collections::BTreeMap;

use mcp_catalog::{Object, Schema};
use serde_json::{Value, json};

use super::entity::is_entity_id;
use super::field::Field;
use super::{ActionError, Entity, House};

pub(super) const VARIABLES: &str = "variables";
/// The domains that have entities but no services.
const QUIET_DOMAINS: &[&str] =
    &["binary_sensor", "device_tracker", "event", "person", "sensor", "sun", "zone"];

pub(super) fn takes_variables(domain: &str, service: &str) -> bool {
    (domain, service) == ("script", "turn_on")
}

impl House {
    /// The schema of `variables`, if any of `scripts` has an input. It has the inputs of them all.
    pub(super) fn variables_schema(&self, scripts: &[&Entity]) -> Option<Value> {
        let mut forms: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for script in scripts {
            for (field, mut schema) in self.inputs_of(script) {
                let need = if field.is_required() { "Required by" } else { "For" };
                let user = format!("{need} {}.", script.id());
                let form = schema.get("description").and_then(Value::as_str);
                let usual = field.usual_value().map(|value| format!("Usually {value}."));
                let words = [Some(&*user), usual.as_deref(), field.description(), form];
                let words: Vec<_> = words.into_iter().flatten().collect();
                schema.insert("description".to_owned(), words.join(" ").into());
                forms.entry(field.name).or_default().push(schema.into());
            }
        }
        let merge = |(name, forms): (&str, Vec<Value>)| match <[Value; 1]>::try_from(forms) {
            Ok([only]) => (name.to_owned(), only),
            Err(forms) => (name.to_owned(), json!({"anyOf": forms})),
        };
        let properties: Object = forms.into_iter().map(merge).collect();
        (!properties.is_empty()).then(|| {
            json!({
                "type": "object",
                "description": "The script's inputs",
                "properties": properties,
                "additionalProperties": false,
            })
        })
    }

    /// Checks `variables` against this one script's inputs. Home Assistant checks none of them,
    /// and fills in no default.
    pub(super) fn check_variables(
        &self,
        script: &Entity,
        variables: Option<&Value>,
    ) -> Result<(), ActionError> {
        let refuse =
            |problem: String| ActionError::Input { entity_id: script.id().to_owned(), problem };
        let inputs = self.inputs_of(script);
        let required = inputs.iter().filter(|(field, _)| field.is_required());
        let schema = json!({
            "type": "object",
            "properties": Value::from_iter(inputs.iter().map(|(field, schema)| (field.name, schema.clone()))),
            "required": Value::from_iter(required.map(|(field, _)| field.name)),
            "additionalProperties": false,
        });
        let none = json!({});
        let variables = variables.unwrap_or(&none);
        let schema = Schema::new(schema).map_err(|error| refuse(error.to_string()))?;
        schema.check(variables).map_err(|mismatch| refuse(mismatch.to_string()))?;
        for (field, _) in inputs {
            let Some(value) = variables.get(field.name) else { continue };
            self.confine(field, value)?;
            if !field.is_closed() && self.names_others(value) {
                return Err(ActionError::Entity(field.name.to_owned()));
            }
        }
        Ok(())
    }

    /// Each script is also a service, named after its key even when its entity has been renamed.
    fn inputs_of(&self, script: &Entity) -> Vec<(Field<'_>, Object)> {
        let key = self.registered.get(script.id()).and_then(|entry| entry.script_key.as_deref());
        let key = key.or(script.id().strip_prefix("script.")).unwrap_or_default();
        let service = self.services.get("script").and_then(|services| services.get(key));
        let fields = service.map(Field::all_of).unwrap_or_default();
        fields.into_iter().filter_map(|field| Some((field, field.input_schema(self)?))).collect()
    }

    /// A script may use free text as its target. So text may not be `all`, or hold what could be the
    /// id of an entity that is not listed, whether or not there is one.
    fn names_others(&self, value: &Value) -> bool {
        let is_other = |word: &str| {
            let domain = crate::row::domain_of(word);
            is_entity_id(word)
                && (self.services.get(domain).is_some() || QUIET_DOMAINS.contains(&domain))
                && self.entity(word).is_none()
        };
        let in_text = |text: &str| {
            let text = text.trim().to_lowercase();
            let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
            text == "all" || words.any(|word| is_other(word.trim_matches('.')))
        };
        match value {
            Value::String(text) => in_text(text),
            Value::Array(items) => items.iter().any(|item| self.names_others(item)),
            Value::Object(fields) => {
                fields.iter().any(|(key, value)| in_text(key) || self.names_others(value))
            }
            _ => false,
        }
    }
}
