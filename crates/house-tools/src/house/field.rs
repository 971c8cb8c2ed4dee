// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's field as a tool's parameter.

use std::collections::BTreeSet;

use mcp_catalog::Object;
use serde_json::{Value, json};

use super::plan::AREA;
use super::{Entity, House, list_at, text};

/// Home Assistant adds what these name to a call's target.
pub(super) const TARGET_KEYS: &[&str] =
    &["entity_id", "device_id", "area_id", "floor_id", "label_id", "target", "exclude"];
/// Longer lists, such as all colour names, would crowd out the rest of a schema.
const MAX_CHOICES: usize = 40;
/// Home Assistant writes "no limit" as the largest integer.
const UNLIMITED: f64 = 1e15;

/// A field as Home Assistant describes it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    json: &'a Value,
}

impl<'a> Field<'a> {
    /// The fields of a service, with those of its sections.
    pub(super) fn all_of(service: &'a Value) -> Vec<Self> {
        let fields = service.get("fields").and_then(Value::as_object).into_iter().flatten();
        let flatten = |(name, json): (&'a String, &'a Value)| match json.get("fields") {
            Some(_) => Self::all_of(json),
            None => vec![Self { name, json }],
        };
        fields.flat_map(flatten).collect()
    }

    pub(super) fn is_required(self) -> bool {
        self.json.get("required") == Some(&Value::Bool(true))
    }

    /// What Home Assistant's form starts with. Text is left out, since it may be a secret or an id.
    pub(super) fn usual_value(self) -> Option<&'a Value> {
        self.json.get("default").filter(|value| value.is_number() || value.is_boolean())
    }

    /// Whether it takes only values from a list of its own.
    pub(super) fn is_closed(self) -> bool {
        self.json.pointer("/selector/select").is_some_and(|select| {
            !list_at(select, "options").is_empty()
                && select.get("custom_value") != Some(&Value::Bool(true))
        })
    }

    pub(super) fn description(self) -> Option<&'a str> {
        text(self.json, "description")
    }

    /// Home Assistant drops a field that does not apply without saying so.
    pub(super) fn applies_to(self, entity: &Entity) -> bool {
        let Some(filter) = self.json.get("filter") else { return true };
        let mut attributes =
            filter.get("attribute").and_then(Value::as_object).into_iter().flatten();
        entity.has_any_feature(list_at(filter, "supported_features"))
            || attributes.any(|(key, wanted)| {
                list_at(&entity.attributes, key)
                    .iter()
                    .any(|found| super::list(wanted).contains(found))
            })
    }

    /// Whether `value` is among the field's options, if it has a closed list of them. Home Assistant
    /// takes a colour name in any case and with spaces, and turns an unknown one into white.
    pub(super) fn offers(self, value: &Value) -> bool {
        let options = self.json.pointer("/selector/select/options").map_or(&[][..], super::list);
        let options: Vec<_> = options.iter().filter_map(option_value).collect();
        let fold = |name: &str| name.replace(' ', "").to_lowercase();
        let mut names = super::list(value).iter().filter_map(Value::as_str).map(fold);
        !self.is_closed() || names.all(|name| options.iter().any(|option| fold(option) == name))
    }

    /// For a field that names entities, the listed ones that it may name.
    pub(super) fn entity_choices(self, house: &House) -> Option<Vec<&str>> {
        let selector = self.json.get("selector")?.get("entity")?;
        let filters = list_at(selector, "filter");
        let fits = |entity: &&Entity| {
            entity.passes(selector)
                && (filters.is_empty() || filters.iter().any(|filter| entity.passes(filter)))
        };
        Some(house.entities.values().filter(fits).map(Entity::id).collect())
    }

    /// The parameter's schema, for calls on `targets`. `None` if a call could not be confined with it.
    pub(super) fn schema(self, house: &House, targets: &[&Entity]) -> Option<Object> {
        // An optional field that names entities is left out, since it would make every call critical.
        let is_left_out = TARGET_KEYS.contains(&self.name)
            || self.name == AREA
            || (!self.is_required() && self.entity_choices(house).is_some());
        if is_left_out { None } else { self.schema_for(house, targets) }
    }

    /// The same for an input of a script, whose calls are all critical.
    pub(super) fn input_schema(self, house: &House) -> Option<Object> {
        let is_free_target =
            TARGET_KEYS.contains(&self.name) && self.entity_choices(house).is_none();
        if is_free_target { None } else { self.schema_for(house, &[]) }
    }

    fn schema_for(self, house: &House, targets: &[&Entity]) -> Option<Object> {
        let selector = self.json.get("selector").and_then(Value::as_object);
        let (kind, options) = match selector.and_then(|selector| selector.iter().next()) {
            Some((kind, options)) => (kind.as_str(), options),
            None => ("object", &Value::Null),
        };
        let one = match self.entity_choices(house) {
            Some(ids) if ids.is_empty() => return None,
            Some(ids) => json!({"type": "string", "enum": ids}),
            None if self.name.contains("entit") || self.name.ends_with("members") => return None,
            None => self.value_schema(kind, options, targets)?,
        };
        let is_list = options.get("multiple") == Some(&Value::Bool(true));
        let Value::Object(mut schema) =
            (if is_list { json!({"type": "array", "items": one}) } else { one })
        else {
            return None;
        };
        if self.is_secret(options, targets) {
            schema.insert("writeOnly".to_owned(), true.into());
        } else if let Some(example) =
            self.json.get("example").filter(|_| !schema.contains_key("enum"))
        {
            add_example(&mut schema, example);
        }
        Some(schema)
    }

    /// Selectors that are not here pick areas, devices, templates, actions or something unknown.
    fn value_schema(self, kind: &str, options: &Value, targets: &[&Entity]) -> Option<Value> {
        let described = |form: &str| json!({"type": "string", "description": form});
        Some(match kind {
            "text" | "language" | "icon" => json!({"type": "string"}),
            "boolean" => json!({"type": "boolean"}),
            "number" | "color_temp" => self.number_schema(options, targets),
            "select" if options.get("custom_value") == Some(&Value::Bool(true)) => {
                json!({"type": "string"})
            }
            "select" => choice_schema(list_at(options, "options")),
            "state" => {
                choice_schema(targets.iter().flat_map(|entity| self.choices_of(options, entity)))
            }
            "constant" => json!({"const": options.get("value")?}),
            "color_rgb" => json!({
                "type": "array",
                "items": {"type": "integer", "minimum": 0, "maximum": 255},
                "minItems": 3,
                "maxItems": 3,
            }),
            "date" => described("YYYY-MM-DD"),
            "time" => described("HH:MM:SS"),
            "datetime" => described("YYYY-MM-DD HH:MM:SS"),
            "duration" => object_schema(&["days", "hours", "minutes", "seconds"], "number"),
            "media" => object_schema(&["media_content_id", "media_content_type"], "string"),
            "object" => json!({}),
            _ => return None,
        })
    }

    /// A selector's range is generic, so the entities' own is used where they state one.
    fn number_schema(self, options: &Value, targets: &[&Entity]) -> Value {
        let suffix = match self.name {
            "value" => String::new(),
            "temperature" | "target_temp_low" | "target_temp_high" => "_temp".to_owned(),
            name => format!("_{name}"),
        };
        let bound = |key: &str, widest: fn(f64, f64) -> f64| {
            let own = targets
                .iter()
                .map(|entity| entity.attributes.get(format!("{key}{suffix}"))?.as_f64());
            let own =
                own.collect::<Option<Vec<_>>>().and_then(|own| own.into_iter().reduce(widest));
            let bound = own
                .or_else(|| options.get(key)?.as_f64())
                .filter(|bound| bound.abs() < UNLIMITED)?;
            bound.to_string().parse::<Value>().ok()
        };
        let unit = text(options, "unit_of_measurement").or(text(options, "unit"));
        let keywords = [
            ("type", Some(json!("number"))),
            ("minimum", bound("min", f64::min)),
            ("maximum", bound("max", f64::max)),
            ("description", unit.map(|unit| json!(format!("In {unit}")))),
        ];
        keywords.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// A `state` selector lists no options. The entity does, under one of several names.
    fn choices_of<'e>(self, options: &Value, entity: &'e Entity) -> &'e [Value] {
        let name = text(options, "attribute").unwrap_or(self.name);
        let stem = name.trim_end_matches("_mode");
        let keys = [
            format!("{name}s"),
            format!("{name}_list"),
            format!("{stem}_list"),
            format!("available_{name}s"),
            format!("supported_{name}s"),
        ];
        keys.iter()
            .find_map(|key| entity.attributes.get(key)?.as_array())
            .map_or(&[], Vec::as_slice)
    }

    fn is_secret(self, options: &Value, targets: &[&Entity]) -> bool {
        self.name.ends_with(House::CODE)
            || text(options, "type") == Some("password")
            || (self.name == "value" && targets.iter().any(|entity| entity.is_password()))
    }
}

/// Examples are written for a YAML editor, so a list may come as text, and text as a number.
fn add_example(schema: &mut Object, example: &Value) {
    let example = match (schema.get("type").and_then(Value::as_str), example) {
        (Some("string"), Value::Number(number)) => number.to_string().into(),
        (Some("string"), _) => example.clone(),
        (_, Value::String(text)) => text.parse().unwrap_or_else(|_| example.clone()),
        _ => example.clone(),
    };
    // Colours have an `object` selector, and only the example shows that they are lists of numbers.
    if schema.is_empty() && example.get(0).is_some_and(Value::is_number) {
        schema.insert("type".to_owned(), "array".into());
        schema.insert("items".to_owned(), json!({"type": "number"}));
    }
    schema.insert("examples".to_owned(), json!([example]));
}

fn choice_schema<'a>(options: impl IntoIterator<Item = &'a Value>) -> Value {
    let choices: BTreeSet<_> = options.into_iter().filter_map(option_value).collect();
    if (1..=MAX_CHOICES).contains(&choices.len()) {
        json!({"type": "string", "enum": choices})
    } else {
        json!({"type": "string"})
    }
}

fn option_value(option: &Value) -> Option<&str> {
    option.as_str().or(text(option, "value"))
}

fn object_schema(keys: &[&str], kind: &str) -> Value {
    let properties: Value = keys.iter().map(|&key| (key, json!({"type": kind}))).collect();
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}
