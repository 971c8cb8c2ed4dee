// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Takes out of a schema what cannot be checked here. The server still checks it.

use mcp_catalog::Object;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::compiles;
use super::keywords::rename;
use super::walk::{each_subschema, holds_schemas};

/// How many parts of one schema are compiled to find those at fault. The rest are left as they are.
const MAX_TRIALS: usize = 5000;

/// Keywords that refuse more once another subschema allows more.
const INVERTING: [&str; 7] =
    ["not", "if", "then", "else", "maxContains", "unevaluatedItems", "unevaluatedProperties"];

/// Drops each keyword that does not compile, so that the schema refuses nothing that it did not.
pub(super) fn drop_unusable(root: &mut Value) {
    let whole = root.clone();
    let mut search = Search { root: &whole, trials_left: MAX_TRIALS, has_dropped: false };
    let has_marks = holds(&whole, "writeOnly");
    drop_from_each(root, has_marks, |keywords| {
        search.check_reference(keywords);
        search.check_patterns(keywords);
        search.check_plain_keywords(keywords);
    });
    if search.has_dropped {
        drop_from_each(root, has_marks, |keywords| {
            keywords.retain(|keyword, _| !INVERTING.contains(&keyword.as_str()));
            rename(keywords, "oneOf", "anyOf");
        });
    }
}

/// A host hides what is marked `writeOnly`. So if the schema `has_marks`, a subschema that loses
/// one, or a reference that may lead to one, is marked as a whole.
fn drop_from_each(root: &mut Value, has_marks: bool, mut change: impl FnMut(&mut Object)) {
    each_subschema(root, &mut |keywords| {
        let before = has_marks.then(|| count_marks_and_refs(keywords));
        change(keywords);
        if before.is_some_and(|before| count_marks_and_refs(keywords) < before) {
            keywords.insert("writeOnly".to_owned(), true.into());
        }
    });
}

/// How many `writeOnly` and `$ref` keywords there are, at any depth.
fn count_marks_and_refs(fields: &Object) -> usize {
    fn inside(value: &Value) -> usize {
        match value {
            Value::Object(fields) => count_marks_and_refs(fields),
            Value::Array(items) => items.iter().map(inside).sum(),
            _ => 0,
        }
    }
    let own = ["writeOnly", "$ref"].into_iter().filter(|key| fields.contains_key(*key));
    own.count() + fields.values().map(inside).sum::<usize>()
}

/// All that is kept of a schema that is beyond mending: its parameters' names, types and
/// descriptions, and which of them hold something that a host must not show.
pub(super) fn outline(root: &Value) -> Value {
    let keep = |schema: &Value, keywords: [&str; 2]| -> Object {
        let kept = keywords.into_iter().filter_map(|key| schema.as_object()?.get_key_value(key));
        kept.map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let is_any_write_only = holds(root, "writeOnly");
    let mut properties = Object::new();
    for (name, property) in root.get("properties").and_then(Value::as_object).into_iter().flatten()
    {
        let mut kept = keep(property, ["type", "description"]);
        if holds(property, "writeOnly") || is_any_write_only && holds(property, "$ref") {
            kept.insert("writeOnly".to_owned(), true.into());
        }
        properties.insert(name.clone(), kept.into());
    }
    let mut outline = keep(root, ["type", "required"]);
    if is_any_write_only && !properties.values().any(|kept| holds(kept, "writeOnly")) {
        outline.insert("writeOnly".to_owned(), true.into());
    }
    outline.insert("properties".to_owned(), properties.into());
    outline.into()
}

fn holds(value: &Value, key: &str) -> bool {
    match value {
        Value::Object(fields) => {
            fields.get(key).is_some_and(|it| it != false)
                || fields.values().any(|it| holds(it, key))
        }
        Value::Array(items) => items.iter().any(|item| holds(item, key)),
        _ => false,
    }
}

struct Search<'a> {
    root: &'a Value,
    trials_left: usize,
    has_dropped: bool,
}

impl Search<'_> {
    /// Generators that move definitions between `definitions` and `$defs` forget the references.
    fn check_reference(&mut self, keywords: &mut Object) {
        let Some(written) = keywords.remove("$ref") else { return };
        let written = written.as_str().unwrap_or_default();
        let readings = [
            written.to_owned(),
            written.replacen("#/definitions/", "#/$defs/", 1),
            written.replacen("#/$defs/", "#/definitions/", 1),
        ];
        let target = |reference: &str| {
            self.root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
        };
        let is_schema = |target: &Value| target.is_object() || target.is_boolean();
        match readings.into_iter().find(|reading| target(reading).is_some_and(is_schema)) {
            Some(reading) => drop(keywords.insert("$ref".to_owned(), reading.into())),
            None => self.has_dropped = true,
        }
    }

    /// A pattern may be in the syntax of the server's own language.
    fn check_patterns(&mut self, keywords: &mut Object) {
        let Some(Value::Object(patterned)) = keywords.get_mut("patternProperties") else { return };
        let before = patterned.len();
        patterned.retain(|pattern, _| self.is_usable([("pattern", &pattern.as_str().into())]));
        if patterned.len() < before {
            keywords.remove("additionalProperties");
            self.has_dropped = true;
        }
    }

    fn check_plain_keywords(&mut self, keywords: &mut Object) {
        let is_plain = |keyword: &str| keyword != "$ref" && !holds_schemas(keyword);
        let all = keywords.iter().map(|(keyword, value)| (keyword.as_str(), value));
        if self.is_usable(all.filter(|(keyword, _)| is_plain(keyword))) {
            return;
        }
        keywords.retain(|keyword, value| {
            if !is_plain(keyword) || self.is_usable([(keyword.as_str(), &*value)]) {
                return true;
            }
            // As in `"minimum": "1"`.
            let spelt = value.as_str().and_then(|text| serde_json::from_str(text).ok());
            match spelt.filter(|spelt| self.is_usable([(keyword.as_str(), spelt)])) {
                Some(spelt) => *value = spelt,
                None => {
                    self.has_dropped = true;
                    return false;
                }
            }
            true
        });
    }

    fn is_usable<'k>(&mut self, keywords: impl IntoIterator<Item = (&'k str, &'k Value)>) -> bool {
        let Some(left) = self.trials_left.checked_sub(1) else { return true };
        self.trials_left = left;
        let dialect = self.root.get("$schema").map(|dialect| ("$schema", json!(dialect)));
        let keywords = keywords.into_iter().map(|(keyword, value)| (keyword, value.clone()));
        compiles(&keywords.chain(dialect).collect())
    }
}
