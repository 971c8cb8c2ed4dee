// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From the YAML tree to the JSON that the admin tools take, refusing what has the wrong structure.

mod advice;

use std::borrow::Cow;

use authority::Grant;
use serde_json::{Map, Value as Json};

use crate::diagnostic::{Finding, one_of};
use crate::grammar::{KIND_NAMES, Key, Kind, ROLE, ROOT, SANDBOX, Shape, TEXTS, TUNNEL};
use crate::source::Span;
use crate::yaml::{Entry, Node, Scalar, ScalarType, Value};

/// Past this many, more errors tell the reader nothing.
const MOST_FINDINGS: usize = 50;

/// The file's content. Keys with nothing under them are left out.
pub(crate) fn read(root: &Node) -> Result<Map<String, Json>, Vec<Finding>> {
    let mut reader = Reader::default();
    let content = reader.record(root, root.span, ROOT.iter(), None);
    reader.findings.sort_by_key(|finding| finding.span);
    content.filter(|_| reader.findings.is_empty()).ok_or(reader.findings)
}

/// The content of a file that holds one value of this shape.
pub(crate) fn read_as(root: &Node, shape: Shape) -> Result<Json, Vec<Finding>> {
    let mut reader = Reader::default();
    let content = reader.value(root, root.span, shape);
    content.filter(|_| reader.findings.is_empty()).ok_or(reader.findings)
}

pub(crate) fn no_services() -> Finding {
    Finding::new("the file has no `services` mapping")
        .help("to delete every service on purpose, write `services: {}`")
        .under(&["services"])
}

/// Each method returns `None` only after it has noted a finding.
#[derive(Default)]
struct Reader<'a> {
    path: Vec<Cow<'a, str>>,
    findings: Vec<Finding>,
}

impl<'a> Reader<'a> {
    /// `owner` is the key that `node` stands under, to point at when the node is not there.
    fn value(&mut self, node: &'a Node, owner: Span, shape: Shape) -> Option<Json> {
        match (shape, node.value()) {
            (Shape::List(item), Value::List(items)) => {
                let read = items.iter().map(|node| self.value(node, node.span, *item));
                Some(read.map(Option::unwrap_or_default).collect())
            }
            (Shape::Named(value), Value::Mapping(entries)) => Some(self.named(entries, *value)),
            (Shape::Record(keys), _) => self.record(node, owner, keys.iter(), None).map(Json::from),
            (Shape::Service, _) => self.service(node, owner),
            (Shape::Sandbox, Value::Mapping(_)) => self.value(node, owner, Shape::Record(SANDBOX)),
            (Shape::Folder, _) if node.is_null() && is_tilde(node) => {
                self.note(advice::bare_tilde().showing(node.span))
            }
            (Shape::Role, Value::List(_)) => self.value(node, owner, TEXTS),
            (Shape::Role, Value::Mapping(entries)) => Some(self.role(node, entries)),
            (Shape::JsonSchema | Shape::Conditions, Value::Mapping(_)) => self.json(node),
            (Shape::Role | Shape::JsonSchema, _) if node.is_null() => Some(Map::new().into()),
            (_, Value::Scalar(scalar)) if accepts(shape, scalar) => {
                self.scalar(scalar, node.span, shape)
            }
            _ => self.wrong_type(node, owner, shape),
        }
    }

    fn scalar(&mut self, scalar: &Scalar, span: Span, shape: Shape) -> Option<Json> {
        let text = scalar.text.as_str();
        match shape {
            Shape::Bool | Shape::Sandbox => {
                Some((scalar.resolved == ScalarType::Bool(true)).into())
            }
            Shape::Milliseconds => milliseconds(scalar).map(Json::from).or_else(|| {
                self.note(Finding::new("expected a whole number of milliseconds").showing(span))
            }),
            Shape::Choice(words) if !words.contains(&text) => {
                let finding = Finding::new(format!("expected {}", one_of(words.iter().copied())));
                self.note(match advice::for_choice(text, words) {
                    Some(help) => finding.help(help).showing(span),
                    None => finding.hiding(span),
                })
            }
            Shape::Reference if !house_tools::env::is_reference(text) => {
                self.note(advice::literal_token().hiding(span))
            }
            Shape::Grant if text.parse::<Grant>().is_err() => {
                let role = text.split(':').next().unwrap_or_default();
                let finding = Finding::new("the only suffix that a grant may have is `:approval`");
                let help = if text.ends_with(":deny") {
                    "there is no deny: leave the tools out of the granted roles with `except`"
                        .into()
                } else {
                    format!("did you mean `{role}:approval`?")
                };
                self.note(finding.help(help).showing(span))
            }
            _ => Some(text.into()),
        }
    }

    fn named(&mut self, entries: &'a [Entry], shape: Shape) -> Json {
        let read = entries.iter().filter_map(|entry| Some((&entry.key, self.entry(entry, shape)?)));
        read.collect()
    }

    /// A list under an unknown key is kept, for planning to report as an unknown family.
    fn role(&mut self, node: &Node, entries: &'a [Entry]) -> Json {
        let mut role = Map::new();
        for entry in entries {
            let shape = match ROLE.iter().find(|key| key.name == entry.key) {
                Some(key) => key.shape,
                None if matches!(entry.node.value(), Value::List(_)) => TEXTS,
                None => {
                    let known = ROLE.iter().map(|key| key.name);
                    let finding = advice::unknown_key(entry, known, None, node);
                    self.note_under(entry.shown_key(), finding.showing(entry.shown_span()));
                    continue;
                }
            };
            role.extend(self.entry(entry, shape).map(|value| (entry.key.clone(), value)));
        }
        role.into()
    }

    fn service(&mut self, node: &'a Node, owner: Span) -> Option<Json> {
        let kind = match node.entry("kind").filter(|entry| !entry.node.is_null()) {
            Some(entry) => Kind::named(self.entry(entry, Shape::Choice(KIND_NAMES))?.as_str()?)?,
            None => &TUNNEL,
        };
        self.record(node, owner, kind.all_keys(), Some(kind)).map(Json::from)
    }

    fn record(
        &mut self,
        node: &'a Node,
        owner: Span,
        keys: impl Iterator<Item = &'static Key> + Clone,
        kind: Option<&Kind>,
    ) -> Option<Map<String, Json>> {
        let entries = match node.value() {
            Value::Mapping(entries) => entries.as_slice(),
            _ if node.is_null() => &[],
            _ if self.path.is_empty() => {
                self.note_under("services", no_services().hiding(node.span));
                return None;
            }
            _ => return self.wrong_type(node, owner, Shape::Record(&[])),
        };
        let mut record = Map::new();
        for entry in entries {
            let Some(key) = keys.clone().find(|key| key.name == entry.key) else {
                let known = keys.clone().map(|key| key.name);
                let finding = advice::unknown_key(entry, known, kind, node);
                self.note_under(entry.shown_key(), finding.showing(entry.shown_span()));
                continue;
            };
            // An empty `sandbox` reads as if it asked for one, so it must not mean none.
            if entry.node.is_null() && !matches!(key.shape, Shape::List(_) | Shape::Sandbox) {
                // Elsewhere `~` is YAML's null, but a folder so written is surely meant as home.
                if matches!(key.shape, Shape::Folder) && is_tilde(&entry.node) {
                    self.note_under(key.name, advice::bare_tilde().showing(entry.node.span));
                }
                continue;
            }
            record.extend(self.entry(entry, key.shape).map(|value| (entry.key.clone(), value)));
        }
        for key in keys.filter(|key| key.required) {
            let span = match node.entry(key.name) {
                None => owner,
                Some(entry) if entry.node.is_null() && !matches!(key.shape, Shape::List(_)) => {
                    entry.shown_span()
                }
                Some(_) => continue,
            };
            let finding = if self.path.is_empty() {
                no_services().hiding(span)
            } else {
                Finding::new(format!("missing key `{}`", key.name))
                    .help(advice::for_missing(key))
                    .showing(span)
            };
            self.note_under(key.name, finding);
        }
        Some(record)
    }

    fn json(&mut self, node: &'a Node) -> Option<Json> {
        match node.value() {
            Value::List(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Mapping(entries) => {
                entries.iter().map(|entry| Some((&entry.key, self.json(&entry.node)?))).collect()
            }
            Value::Scalar(scalar) => match scalar.resolved {
                ScalarType::Null => Some(Json::Null),
                ScalarType::Bool(value) => Some(value.into()),
                ScalarType::Text => Some(scalar.text.as_str().into()),
                ScalarType::Number => scalar.number().map(Json::from).or_else(|| {
                    let finding = Finding::new("JSON has no such number");
                    self.note(finding.help("put it in quotes if it is text").hiding(node.span))
                }),
            },
        }
    }

    fn entry(&mut self, entry: &'a Entry, shape: Shape) -> Option<Json> {
        self.path.push(entry.shown_key());
        let value = self.value(&entry.node, entry.shown_span(), shape);
        self.path.pop();
        value
    }

    fn wrong_type<T>(&mut self, node: &Node, owner: Span, shape: Shape) -> Option<T> {
        let finding = advice::wrong_type(node, shape);
        self.note(match node.scalar() {
            Some(scalar) if node.is_null() && scalar.text.is_empty() => finding.showing(owner),
            Some(_) if matches!(shape, Shape::Bool | Shape::Milliseconds | Shape::Sandbox) => {
                finding.showing(node.span)
            }
            _ => finding.hiding(node.span),
        })
    }

    fn note_under(&mut self, key: impl Into<Cow<'a, str>>, finding: Finding) {
        self.path.push(key.into());
        self.note::<()>(finding);
        self.path.pop();
    }

    fn note<T>(&mut self, finding: Finding) -> Option<T> {
        if self.findings.len() < MOST_FINDINGS {
            self.findings.push(finding.under(&self.path));
        }
        None
    }
}

fn accepts(shape: Shape, scalar: &Scalar) -> bool {
    match shape {
        Shape::Text
        | Shape::Folder
        | Shape::Grant
        | Shape::Limit
        | Shape::Choice(_)
        | Shape::OpenChoice(_) => scalar.resolved == ScalarType::Text,
        Shape::Word | Shape::Reference => scalar.resolved != ScalarType::Null,
        Shape::Bool | Shape::Sandbox => matches!(scalar.resolved, ScalarType::Bool(_)),
        Shape::Milliseconds => scalar.resolved == ScalarType::Number,
        _ => false,
    }
}

/// JSON Schema counts `5e3` and `5000.0` as integers, so the reader does too.
fn milliseconds(scalar: &Scalar) -> Option<u64> {
    let number = scalar.number()?;
    let whole = |n: &f64| n.fract() == 0.0 && (0.0..9e15).contains(n);
    number.as_u64().or(number.as_f64().filter(whole).map(|n| n as u64))
}

fn is_tilde(node: &Node) -> bool {
    node.scalar().is_some_and(|scalar| scalar.text == "~")
}
