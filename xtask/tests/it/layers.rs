// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use crate::fixture::Repo;

#[track_caller]
fn is_refused(file: &str, code: &str, complaint: &str) {
    let repo = Repo::new();
    repo.write(&format!("crates/hub/src/{file}"), code);
    repo.fails("layers", complaint);
}

#[test]
fn using_earlier_layers_passes() {
    let repo = Repo::new();
    for (file, code) in [
        ("lib.rs", "#![doc = \"\"]\n#[macro_use]\nmod base;\nmod hub;\npub use hub::{A, B};"),
        ("base/mod.rs", "/// See [`crate::Hub`].\npub(crate) struct A(pub(super) u8);"),
        ("base/a.rs", "//! [`crate::call`]\nuse super::*; mod tests { use super::super::b; }"),
        ("state/mod.rs", "pub(in crate::state) fn f(self) { crate::backends::open(\"crate::A\") }"),
        ("backends/mod.rs", "use self::{mcp::A, process::B};"),
        ("backends/tunnel/mod.rs", "use super::mcp::Link; use crate::backend::{self, A};"),
        ("backends/process.rs", "use crate::backends::process::A;"),
        ("hub.rs", "use crate::{admin::A, call};"),
        ("remote/deep/er.rs", "use super::super::super::{hub::Hub, serve};"),
    ] {
        repo.write(&format!("crates/hub/src/{file}"), code);
    }
    repo.passes("layers");
}

#[test]
fn a_later_layer_is_seen_however_it_is_named() {
    for code in [
        "use crate::call::A;",
        "use crate::{base::B, call::A};",
        "use crate::{base::{B, C}, {call::{A as D}}};",
        "use {std::fs, crate::call::A};",
        "use super::super::call::A;",
        "use self::super::{super::call::A, B};",
        "mod tests { use super::super::super::call::A; }",
        "fn f() { let _ = crate::r#call::A::<u8>(); }",
        "fn f() { crate::base::B::<crate::call::A>(); }",
        "fn f() { println!(\"{}\", crate::call::A); }",
        "macro_rules! m { () => { $crate::call::A }; }",
        "struct S(pub (crate::call::A, u8));",
        "#[serde(with = \"crate::call::A\")] struct S;",
    ] {
        is_refused("state/a.rs", code, "`crate::call::A`, but `state` may use only the layers");
    }
    is_refused("hub.rs", "\nuse super::serve;", "src/hub.rs:2:12: it uses `crate::serve`");
}

#[test]
fn the_root_is_no_way_round() {
    for code in [
        "use crate::Hub;",
        "use crate::{base::A, Error};",
        "use super::Hub;",
        "use super::*;",
        "use crate as root;",
        "use crate::{self as root};",
        "extern crate self as root;",
    ] {
        is_refused("remote/mod.rs", code, "names at the crate's root are for its users");
    }
}

#[test]
fn kinds_stand_apart() {
    for (file, code) in [
        ("process/mod.rs", "use super::mcp::Link;"),
        ("mcp/link.rs", "use crate::backends::tunnel::A;"),
        ("tunnel/mod.rs", "use crate::backends::{mcp::Link, home_assistant::A};"),
        ("process.rs", "use super::*;"),
        ("process.rs", "use crate::backends;"),
        ("process.rs", "use super::Link;"),
    ] {
        is_refused(&format!("backends/{file}"), code, "stands apart from the rest of `backends`");
    }
}

#[test]
fn every_file_needs_a_place() {
    for file in ["util.rs", "util/notes.txt", "backends/ftp/mod.rs"] {
        is_refused(file, "", &format!("crates/hub/src/{file}: it has no place"));
    }
}

#[test]
fn lib_rs_holds_no_code() {
    for code in ["pub fn f() {}\nmod base;", "mod base { }", "const A: u8 = 0;", "m!();"] {
        is_refused("lib.rs", code, "lib.rs only declares modules and re-exports");
    }
}

#[test]
fn what_would_hide_a_use_is_refused() {
    is_refused("lib.rs", "#[macro_use] mod admin; mod base;", "`#[macro_use]` hides");
    is_refused("base/mod.rs", "#[path = \"../call/a.rs\"] mod a;", "`#[path]` hides");
    is_refused("base/mod.rs", "include!(\"../call/a.rs\");", "`include!` hides");
}
