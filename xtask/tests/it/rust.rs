// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use tasks::cargo::{HARNESS, HOST_APP, HOSTS};

use crate::fixture::{self, Repo};

const CATALOG: &str = "crates/mcp-catalog/src/lib.rs";

fn workspaces() -> Repo {
    let repo = Repo::new();
    for (folder, name) in
        [(HOST_APP, "host-app"), (HARNESS, "harness"), (HOSTS, "hosts"), ("fuzz", "fuzz")]
    {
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
fn feature_that_reaches_a_host() {
    let repo = Repo::new();
    repo.append("crates/mcp-catalog/Cargo.toml", "[features]\ntls = []");
    repo.write(CATALOG, "pub const HAS_TLS: bool = cfg!(feature = \"tls\");");
    repo.write("xtask/hosts/Cargo.toml", "[workspace]\nmembers = ['no-tls', 'aws-lc']");
    let dependency = "[dependencies.housekey-mcp-catalog]\npath = '../../../crates/mcp-catalog'";
    for host in ["no-tls", "aws-lc"] {
        repo.package(&format!("{HOSTS}/{host}"), host);
        repo.append(&format!("{HOSTS}/{host}/Cargo.toml"), dependency);
    }
    let test = "#[test] fn f() { assert!(!housekey_mcp_catalog::HAS_TLS) }";
    repo.append("xtask/hosts/no-tls/src/lib.rs", test);
    // The other host's features must not count.
    repo.append("xtask/hosts/aws-lc/Cargo.toml", "features = ['tls']");
    repo.passes("hosts");
    repo.append("crates/mcp-catalog/Cargo.toml", "default = ['tls']");
    repo.fails("hosts", "HAS_TLS");
}

#[test]
fn missing_cargo_deny_says_how_to_install_it() {
    let repo = Repo::new();
    let mut gate = repo.gate("deny");
    gate.env("PATH", "").env_remove("HOUSEKEY_TOOLS_DIR");
    fixture::fails(&mut gate, "cargo install --locked cargo-deny");
}
