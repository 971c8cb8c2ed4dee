// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use tasks::cargo::{HARNESS, HOST_APP};

use crate::fixture::{self, Repo};

const CATALOG: &str = "crates/mcp-catalog/src/lib.rs";

fn workspaces() -> Repo {
    let repo = Repo::new();
    for (folder, name) in [(HOST_APP, "host-app"), (HARNESS, "harness"), ("fuzz", "fuzz")] {
        repo.package(folder, name);
        repo.append(&format!("{folder}/Cargo.toml"), "[workspace]");
    }
    repo
}

#[track_caller]
fn catches(gate: &str, file: &str, code: &str, complaint: &str) {
    let repo = workspaces();
    repo.passes(gate);
    repo.append(file, code);
    repo.fails(gate, complaint);
}

#[test]
fn unformatted_code() {
    catches("fmt", CATALOG, "pub fn  f() {}", "run `cargo fmt` in `.`");
    catches("fmt", "xtask/harness/src/lib.rs", "pub fn  f() {}", "in `xtask/harness`");
    catches("fmt", "fuzz/src/lib.rs", "pub fn  f() {}", "in `fuzz`");
}

#[test]
fn lint_in_a_test() {
    catches("clippy", CATALOG, "#[test] fn f() { let unused = 1; }", "unused variable");
}

#[test]
fn broken_doc_link() {
    catches("doc", CATALOG, "/// See [`Nothing`].\npub fn f() {}", "unresolved link");
}

#[test]
fn failing_test() {
    catches("test", CATALOG, "#[test] fn f() { panic!(\"planted\") }", "planted");
}

#[test]
fn host_app_that_a_crate_has_broken() {
    let repo = workspaces();
    let dependency = "[dependencies]\nhousekey-mcp-catalog.path = '../../crates/mcp-catalog'";
    repo.append("examples/host-app/Cargo.toml", dependency);
    repo.append("examples/host-app/src/lib.rs", "pub use housekey_mcp_catalog::Tool;");
    repo.write(CATALOG, "pub struct Tool;");
    repo.passes("host-app");
    repo.write(CATALOG, "pub struct Renamed;");
    repo.fails("host-app", "no `Tool` in the root");
}

#[test]
fn missing_cargo_deny_says_how_to_install_it() {
    let repo = Repo::new();
    let mut gate = repo.gate("deny");
    gate.env("PATH", "").env_remove("HOUSEKEY_TOOLS_DIR");
    fixture::fails(&mut gate, "cargo install --locked cargo-deny");
}
