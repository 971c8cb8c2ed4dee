// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From the parser's events to a tree, within the limits.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{self as granit, Event, Parser, ScalarStyle, StrInput, Tag};

use super::{Entry, Node, Scalar, ScalarType, Value, syntax};
use crate::Limits;
use crate::diagnostic::Finding;
use crate::source::{Source, Span};

/// The one document in `source`, or `None` if it holds nothing.
pub(crate) fn load(source: &Source, limits: Limits) -> Result<Option<Node>, Box<Finding>> {
    let options = granit::options! { emit_comments: false };
    let mut loader = Loader {
        parser: Parser::new_from_str_with_options(source.text(), options),
        source,
        limits,
        path: Vec::new(),
        anchors: HashMap::new(),
        aliased: ExpandedSize::default(),
    };
    let mut document = None;
    loop {
        match loader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(document),
            (event, span) if event.is_node() => {
                let (node, _) = loader.node(event, span, 0)?;
                if !node.is_null() && document.replace(node).is_some() {
                    let finding = Finding::new("the file holds more than one YAML document")
                        .help("remove the `---` above and join the two parts");
                    return Err(loader.refuse(finding, span));
                }
            }
            _ => {}
        }
    }
}

struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    source: &'a Source,
    limits: Limits,
    path: Vec<String>,
    anchors: HashMap<usize, (Node, ExpandedSize)>,
    /// What all aliases so far stand for. They are counted, never copied, so a bomb is refused
    /// before it costs anything.
    aliased: ExpandedSize,
}

/// The size of a node once its aliases are written out.
#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

impl ExpandedSize {
    fn add(&mut self, child: Self) {
        self.nodes = self.nodes.saturating_add(child.nodes);
        self.bytes = self.bytes.saturating_add(child.bytes);
        self.depth = self.depth.max(child.depth + 1);
    }
}

type Loaded<T> = Result<T, Box<Finding>>;

impl<'a> Loader<'a> {
    fn next(&mut self) -> Loaded<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let range = span.byte_range().unwrap_or_default();
                Ok((event, Span { start: range.start, end: range.end }))
            }
            Some(Err(error)) => Err(Box::new(syntax::explain(&error, self.source))),
            None => Ok((Event::stream_end(), Span::at(self.source.text().len()))),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Loaded<(Node, ExpandedSize)> {
        self.check_depth(depth, span)?;
        let anchor = event.anchor_id();
        let mut weight = ExpandedSize { nodes: 1, ..ExpandedSize::default() };
        let value = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth),
            Event::Scalar { value, style, tag, .. } => {
                // The parser spells a value that is left out as `~`.
                let left_out = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                let value = if left_out { "".into() } else { value };
                weight.bytes = value.len();
                let resolved = self.resolve(&value, style, tag.as_deref(), span)?;
                Value::Scalar(Scalar { text: value.into_owned(), resolved })
            }
            Event::SequenceStart { tag, .. } if is_absent_or(tag.as_deref(), "seq") => {
                Value::List(self.list(depth, &mut weight)?)
            }
            Event::MappingStart { tag, .. } if is_absent_or(tag.as_deref(), "map") => {
                Value::Mapping(self.mapping(depth, &mut weight)?)
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                return Err(self.unknown_tag(span));
            }
            _ => return Err(self.refuse(Finding::new("expected a value"), span)),
        };
        let node = Node::new(span, value);
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), weight));
        }
        Ok((node, weight))
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Loaded<(Node, ExpandedSize)> {
        let Some((node, weight)) = self.anchors.get(&anchor).cloned() else {
            return Err(self.refuse(Finding::new("an alias stands inside its own anchor"), span));
        };
        self.check_depth(depth + weight.depth, span)?;
        self.aliased.add(weight);
        let Limits { alias_nodes, alias_bytes, .. } = self.limits;
        if self.aliased.nodes > alias_nodes || self.aliased.bytes > alias_bytes {
            let finding = Finding::new("the file's aliases expand to too much").help(format!(
                "together they may stand for {alias_nodes} values and {alias_bytes} bytes of text"
            ));
            return Err(self.refuse(finding, span));
        }
        Ok((Node { span, ..node }, weight))
    }

    fn resolve(
        &self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        span: Span,
    ) -> Loaded<ScalarType> {
        let Some(tag) = tag else {
            let plain = matches!(style, ScalarStyle::Plain { .. });
            return Ok(if plain { ScalarType::of_unquoted(text) } else { ScalarType::Text });
        };
        match (tag.core_suffix(), ScalarType::of_unquoted(text)) {
            (Some("str"), _) => Ok(ScalarType::Text),
            (Some("null"), resolved @ ScalarType::Null)
            | (Some("bool"), resolved @ ScalarType::Bool(_))
            | (Some("int" | "float"), resolved @ ScalarType::Number) => Ok(resolved),
            _ => Err(self.unknown_tag(span)),
        }
    }

    fn list(&mut self, depth: usize, weight: &mut ExpandedSize) -> Loaded<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(items);
            }
            let (item, item_weight) = self.node(event, span, depth + 1)?;
            weight.add(item_weight);
            items.push(item);
        }
    }

    fn mapping(&mut self, depth: usize, weight: &mut ExpandedSize) -> Loaded<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut merged: Option<Vec<Entry>> = None;
        loop {
            let (event, key_span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let merges = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(event, key_span, depth, weight)?;
            self.path.push(key);
            let (event, span) = self.next()?;
            let (node, node_weight) = self.node(event, span, depth + 1)?;
            weight.add(node_weight);
            if merges && merged.replace(self.merged(&node)?).is_some() {
                let finding = Finding::new("duplicate key `<<`")
                    .help("merge several mappings with one key: `<<: [*first, *second]`");
                return Err(self.refuse(finding, key_span));
            }
            let key = self.path.pop().unwrap_or_default();
            if !merges {
                let rest = self.source.text().get(key_span.end..).unwrap_or_default();
                let is_bare = !rest.trim_start().starts_with(':');
                entries.push(Entry { key, key_span, is_bare, node });
            }
        }
        // Both sorts are stable: of equal keys, the one written first comes first.
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        if let Some([first, second]) = entries.array_windows().find(|[a, b]| a.key == b.key) {
            return Err(self.duplicate(first, second));
        }
        if let Some(merged) = merged {
            entries.extend(merged);
            entries.sort_by(|a, b| a.key.cmp(&b.key));
            entries.dedup_by(|later, earlier| later.key == earlier.key);
        }
        Ok(entries)
    }

    fn key(
        &mut self,
        event: Event<'a>,
        span: Span,
        depth: usize,
        weight: &mut ExpandedSize,
    ) -> Loaded<String> {
        let (node, key_weight) = self.node(event, span, depth + 1)?;
        weight.add(key_weight);
        node.scalar().map(|scalar| scalar.text.clone()).ok_or_else(|| {
            let finding = Finding::new(format!("a key must be text, not {}", node.description()))
                .help("put text that starts with `{` or `[` in quotes");
            self.refuse(finding, span)
        })
    }

    /// The entries that `<<` brings, those that win first.
    fn merged(&self, node: &Node) -> Loaded<Vec<Entry>> {
        let sources = match node.value() {
            Value::List(items) => items.as_slice(),
            _ => std::slice::from_ref(node),
        };
        let mut merged = Vec::new();
        for source in sources {
            let Value::Mapping(entries) = source.value() else {
                let message = format!("`<<` merges mappings, but this is {}", source.description());
                return Err(self.refuse(Finding::new(message), source.span));
            };
            merged.extend_from_slice(entries);
        }
        Ok(merged)
    }

    fn check_depth(&self, depth: usize, span: Span) -> Loaded<()> {
        if depth <= self.limits.depth {
            return Ok(());
        }
        let message = format!("the file is nested more than {} levels deep", self.limits.depth);
        Err(Box::new(Finding::new(message).hiding(span)))
    }

    fn duplicate(&mut self, first: &Entry, second: &Entry) -> Box<Finding> {
        self.path.push(second.shown_key().into_owned());
        let line = self.source.line(first.key_span.start).number;
        let finding = Finding::new(format!("duplicate key `{}`", second.shown_key()))
            .help(format!("it is also on line {line}; keep one of the two"));
        Box::new(finding.under(&self.path).showing(second.shown_span()))
    }

    fn unknown_tag(&self, span: Span) -> Box<Finding> {
        let finding = Finding::new("a value has a YAML tag that is not supported").help(
            "put text that starts with `!` in quotes; in place of `!secret`, write `${env:NAME}`",
        );
        self.refuse(finding, span)
    }

    fn refuse(&self, finding: Finding, span: Span) -> Box<Finding> {
        Box::new(finding.under(&self.path).hiding(span))
    }
}

fn is_absent_or(tag: Option<&Tag>, core_name: &str) -> bool {
    tag.is_none_or(|tag| tag.is_yaml_core_schema_tag(core_name))
}
