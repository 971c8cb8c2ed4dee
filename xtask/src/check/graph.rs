// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which crate may reach which.

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::{Context, Result};
use cargo_metadata::{DependencyKind, Metadata, Package};

use super::layout::{RULE_FILE, Row, Side, row_of};
use crate::cargo::{self, cargo};
use crate::process::CommandExt;
use crate::repo;
use crate::suite::{Suite, no_tools};

pub(super) const GATE: Suite = Suite {
    name: "graph",
    about: "Each crate reaches only what its row allows; pure ones pull in no runtime",
    install: no_tools,
    run,
};

/// Executors and reactors. Whatever does async I/O depends on one of these.
const RUNTIMES: &[&str] = &[
    "actix-rt",
    "async-executor",
    "async-io",
    "async-std",
    "compio",
    "futures-executor",
    "glommio",
    "mio",
    "monoio",
    "pollster",
    "smol",
    "tokio",
];

fn run() -> Result<()> {
    let graph = Graph(cargo::metadata(&repo::root(), &["--all-features"])?);
    let mut offences = Vec::new();
    for package in graph.0.packages.iter().filter(|package| package.source.is_none()) {
        let manifest = package.manifest_path.strip_prefix(repo::root());
        let manifest = manifest.unwrap_or(&package.manifest_path);
        let found = match row_of(&package.name) {
            Some(row) => graph.offences(package, row)?,
            None => vec![format!(
                "`{}` has no row\n  help: say what it may reach in {RULE_FILE} and in \
                 docs/architecture.md",
                package.name
            )],
        };
        offences.extend(found.iter().map(|offence| format!("{manifest}: {offence}")));
    }
    super::report(&offences)
}

/// What `cargo metadata` says of every feature and target.
struct Graph(Metadata);

impl Graph {
    fn offences(&self, package: &Package, row: &Row) -> Result<Vec<String>> {
        let name = row.name;
        let mut offences = Vec::new();
        for (reached, path) in self.reach(package, false) {
            if !row.reaches.contains(&reached.name) {
                offences.push(format!(
                    "`{name}` may not reach `{}`: {path}\n  help: remove a dependency on that \
                     path, or move the code that needs it; the rule is in {RULE_FILE}",
                    reached.name
                ));
            }
        }
        if row.side == Side::Protocol {
            for (reached, path) in self.reach(package, true) {
                if reached.side != Side::Protocol {
                    offences.push(format!(
                        "a dev-dependency of `{name}` crosses the seam to `{}`: {path}\n  help: \
                         move that test or example to a crate below the seam",
                        reached.name
                    ));
                }
            }
        }
        if row.pure
            && let Some(path) = path_to_runtime(package)?
        {
            offences.push(format!(
                "`{name}` is pure but pulls in a runtime: {path}\n  help: remove that dependency \
                 or feature, and leave spawning, timers and I/O to the caller"
            ));
        }
        Ok(offences)
    }

    /// The crates with a row that `start` reaches, each with a shortest path to it. The first step
    /// is a dev-dependency or any other kind, as `dev` says; later steps never are.
    fn reach(&self, start: &Package, dev: bool) -> Vec<(&'static Row, String)> {
        let names: HashMap<_, _> = self.0.packages.iter().map(|p| (&p.id, &p.name)).collect();
        let nodes = self.0.resolve.iter().flat_map(|resolve| &resolve.nodes);
        let edges: HashMap<_, _> = nodes.map(|n| (&n.id, &n.deps)).collect();
        let mut seen = HashSet::from([&start.id]);
        let mut queue = VecDeque::from([(&start.id, start.name.to_string(), dev)]);
        let mut reached = Vec::new();
        while let Some((id, path, dev)) = queue.pop_front() {
            for edge in edges.get(id).into_iter().copied().flatten() {
                let mut kinds = edge.dep_kinds.iter().map(|kind| kind.kind);
                if kinds.any(|kind| (kind == DependencyKind::Development) == dev)
                    && seen.insert(&edge.pkg)
                    && let Some(name) = names.get(&edge.pkg)
                {
                    let path = format!("{path} -> {name}");
                    reached.extend(row_of(name).map(|row| (row, path.clone())));
                    queue.push_back((&edge.pkg, path, false));
                }
            }
        }
        reached
    }
}

/// Resolves the package alone, because the workspace's merged features are not its doing.
fn path_to_runtime(package: &Package) -> Result<Option<String>> {
    let tree = cargo()
        .args(["tree", "--package", &package.id.repr, "--all-features", "--target=all"])
        .args(["--edges=normal,build", "--prefix=depth", "--color=never"])
        .read()?;
    let mut path = Vec::new();
    for line in tree.lines() {
        let name_at = line.find(|c: char| !c.is_ascii_digit()).unwrap_or_default();
        let (depth, rest) = line.split_at(name_at);
        let name = rest.split(' ').next().unwrap_or_default();
        path.truncate(depth.parse().with_context(|| format!("`cargo tree` printed `{line}`"))?);
        path.push(name);
        if RUNTIMES.contains(&name) {
            return Ok(Some(path.join(" -> ")));
        }
    }
    Ok(None)
}
