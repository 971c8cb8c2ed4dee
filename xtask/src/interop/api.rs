// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Plants breaks for the gate `api`, in a small repository with a release of its own.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::linters::run_gate;
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::{check, repo};

pub(super) const SUITE: Suite = Suite {
    name: "api",
    about: "The gate `api` fails on planted breaks, and passes what has only moved",
    install: || check::run(&["api".to_owned(), "--install".to_owned()]),
    run,
};

const ITEMS: &str = "
#[derive(Clone, PartialEq, PartialOrd)]
pub struct Record { pub id: u8, pub name: String }
impl Record { pub fn actor(&self) {} }
pub fn open() {}
";

const REEXPORT: &str = "pub use inner::{Record, open};";

fn run() -> Result<()> {
    let copy = repo::scratch("api-breaks")?;
    release(&copy)?;
    let gate = |hub: &str, inner: &str| {
        repo::write(copy.join("hub/src/lib.rs"), hub)?;
        let inner = format!("mod private {{ {inner} }} pub use private::*;");
        repo::write(copy.join("inner/src/lib.rs"), inner)?;
        run_gate("api", &copy)
    };
    gate(&format!("{ITEMS} pub fn added() {{}}"), "")?;
    gate(REEXPORT, ITEMS)?;
    gate("pub use inner::*;", ITEMS)?;

    let changed = |from, to| ITEMS.replace(from, to);
    let reordered = changed("pub id: u8, pub name: String", "pub name: String, pub id: u8");
    let damaged = changed("Clone, ", "").replace("pub id: u8,", "").replace("actor", "other");
    for (hub, inner, complaints) in [
        (changed("pub fn open", "fn open").as_str(), "", &["function_missing"][..]),
        (&reordered, "", &["partial_ord_struct_fields_reordered"]),
        ("pub use inner::open;", ITEMS, &["struct_missing"]),
        (
            REEXPORT,
            &damaged,
            &["derive_trait_impl_removed", "struct_pub_field_missing", "inherent_method_missing"],
        ),
    ] {
        let Err(error) = gate(hub, inner) else { bail!("`api` accepted:\n{hub}\n{inner}") };
        for complaint in complaints {
            ensure!(error.to_string().contains(complaint), "expected `{complaint}`, but {error}");
        }
    }
    Ok(())
}

/// Commits a library `hub` with [`ITEMS`] in it, and makes that the released commit.
fn release(copy: &Path) -> Result<()> {
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n");
    for (file, text) in [
        ("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['hub', 'inner']\n".to_owned()),
        ("xtask/Cargo.toml", String::new()),
        ("hub/Cargo.toml", package("hub") + "[dependencies]\ninner.path = '../inner'\n"),
        ("hub/src/lib.rs", ITEMS.to_owned()),
        ("inner/Cargo.toml", package("inner") + "publish = false\n"),
        ("inner/src/lib.rs", String::new()),
    ] {
        repo::write(copy.join(file), text)?;
    }
    let git = |args: &[&str]| {
        let mut git = command("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]).args(args);
        // With fixed dates, the commit and so its folder among the tools are the same each time.
        for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
            git.env(name, "2026-01-01T00:00:00Z");
        }
        // Under a git hook, these lead to the real repository.
        for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            git.env_remove(name);
        }
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(copy).read()
    };
    git(&["init"])?;
    git(&["add", "."])?;
    git(&["commit", "--message=Release"])?;
    repo::write(copy.join("xtask/released-commit"), git(&["rev-parse", "HEAD"])?)
}
