// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a problem's path to its place in the file.

use authority::Problem;

use crate::diagnostic::Finding;
use crate::yaml::{Node, Value};

/// The keys of a service or account under which a list's items are never secret.
const PUBLIC_KEYS: [&str; 9] = [
    "grants",
    "roles",
    "capabilities",
    "redact",
    "redact_results",
    "entities",
    "unattended",
    "critical",
    "sandbox",
];

/// Points at the deepest part of the path that the file has. Indexes become the place alone.
pub(crate) fn locate(problem: &Problem, root: &Node) -> Finding {
    let is_public = problem.path.get(2).is_some_and(|key| PUBLIC_KEYS.contains(&key.as_str()));
    let mut finding = Finding::new(&problem.message).maybe_help(problem.help.clone());
    let mut keys = Vec::new();
    let mut node = Some(root);
    for part in &problem.path {
        if let Some(Value::List(items)) = node.map(Node::value) {
            node = part.parse().ok().and_then(|index: usize| items.get(index));
            finding = match node {
                Some(item) if is_public => finding.showing(item.span),
                Some(item) => finding.hiding(item.span),
                None => finding,
            };
        } else if let Some(entry) = node.and_then(|node| node.entry(part)) {
            keys.push(entry.shown_key());
            finding = finding.showing(entry.shown_span());
            node = Some(&entry.node);
        } else {
            keys.push(part.into());
            node = None;
        }
    }
    finding.under(&keys)
}
