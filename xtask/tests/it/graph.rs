// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use crate::fixture::Repo;

const AUTHORITY: &str = "housekey-authority = { path = '../authority' }";

fn workspace() -> Repo {
    let repo = Repo::new();
    for name in ["mcp-core", "mcp-registry", "mcp-transport-stdio", "authority", "hub", "planner"] {
        repo.member(name);
    }
    depend(&repo, "mcp-core", "dependencies", "housekey-mcp-catalog.path = '../mcp-catalog'");
    repo
}

fn depend(repo: &Repo, from: &str, table: &str, entry: &str) {
    repo.append(&format!("crates/{from}/Cargo.toml"), &format!("[{table}]\n{entry}"));
}

#[track_caller]
fn edge_is_refused(table: &str, entry: &str) {
    let repo = workspace();
    depend(&repo, "mcp-registry", table, entry);
    repo.fails(
        "graph",
        "crates/mcp-registry/Cargo.toml: `mcp-registry` may not reach `authority`: \
         housekey-mcp-registry -> housekey-authority",
    );
}

#[test]
fn allowed_edges_pass() {
    let repo = workspace();
    depend(&repo, "hub", "dependencies", AUTHORITY);
    depend(&repo, "hub", "dev-dependencies", "housekey-planner.path = '../planner'");
    depend(&repo, "mcp-core", "dev-dependencies", "housekey-mcp-registry.path = '../mcp-registry'");
    repo.passes("graph");
}

#[test]
fn direct_edge() {
    edge_is_refused("dependencies", AUTHORITY);
}

#[test]
fn renamed_edge() {
    edge_is_refused(
        "dependencies",
        "util = { package = 'housekey-authority', path = '../authority' }",
    );
}

#[test]
fn optional_edge() {
    edge_is_refused("dependencies", &AUTHORITY.replace('}', ", optional = true }"));
}

#[test]
fn build_edge() {
    edge_is_refused("build-dependencies", AUTHORITY);
}

#[test]
fn edge_for_another_target() {
    edge_is_refused("target.'cfg(target_os = \"redox\")'.dependencies", AUTHORITY);
}

#[test]
fn transitive_edge() {
    let repo = workspace();
    depend(&repo, "mcp-catalog", "dependencies", AUTHORITY);
    repo.fails("graph", "housekey-mcp-core -> housekey-mcp-catalog -> housekey-authority");
}

#[test]
fn edge_within_one_side() {
    let repo = workspace();
    depend(&repo, "hub", "dependencies", "housekey-planner.path = '../planner'");
    repo.fails("graph", "`hub` may not reach `planner`");
}

#[test]
fn dev_edge_across_the_seam() {
    let repo = workspace();
    depend(&repo, "mcp-core", "dev-dependencies", AUTHORITY);
    repo.fails("graph", "a dev-dependency of `mcp-core` crosses the seam to `authority`");
}

#[test]
fn crate_with_no_row() {
    let repo = workspace();
    repo.member("stray");
    repo.fails("graph", "crates/stray/Cargo.toml: `housekey-stray` has no row");
}

#[test]
fn runtime_under_a_pure_crate() {
    let repo = workspace();
    repo.package("vendor/tokio", "tokio");
    repo.package("vendor/helper", "helper");
    repo.append("vendor/helper/Cargo.toml", "[dependencies]\ntokio.path = '../tokio'");
    depend(&repo, "authority", "dependencies", "helper.path = '../../vendor/helper'");
    repo.fails("graph", "pulls in a runtime: housekey-authority -> helper -> tokio");
}
