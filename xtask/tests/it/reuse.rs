// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::fs;

use crate::fixture::Repo;

// REUSE-IgnoreStart
const HOLDER: &str = "# SPDX-FileCopyrightText: Somebody\n";
const LICENCE: &str = "# SPDX-License-Identifier: Apache-2.0\n";
const REUSE_TOML: &str = "version = 1
[[annotations]]
path = ['**/Cargo.toml', '**/lib.rs', '**/NOTICE', '.gitignore']
SPDX-FileCopyrightText = 'Somebody'
SPDX-License-Identifier = 'Apache-2.0'
";
// REUSE-IgnoreEnd

fn compliant() -> Repo {
    let repo = Repo::new();
    repo.write("REUSE.toml", REUSE_TOML);
    repo.write("script.sh", &format!("#!/bin/sh\n{HOLDER}{LICENCE}"));
    repo.write("target/ignored.rs", "");
    for file in ["LICENSES/Apache-2.0.txt", "crates/mcp-catalog/LICENSE"] {
        repo.write(file, "The terms.");
    }
    for file in ["NOTICE", "crates/mcp-catalog/NOTICE"] {
        repo.write(file, "The credits.");
    }
    repo.passes("reuse");
    repo
}

#[test]
fn missing_header_in_a_plain_copy() {
    let repo = compliant();
    repo.write("deep/new file.rs", "fn main() {}");
    repo.fails("reuse", "deep/new file.rs: no SPDX header");
}

#[test]
fn missing_header_before_and_after_git_knows_the_file() {
    let repo = compliant();
    repo.git(&["init"]);
    repo.passes("reuse");
    repo.write("café.rs", "fn main() {}");
    repo.fails("reuse", "café.rs: no SPDX header");
    repo.git(&["add", "."]);
    repo.fails("reuse", "café.rs: no SPDX header");
    fs::remove_file(repo.path("café.rs")).unwrap();
    repo.passes("reuse");
}

#[test]
fn one_star_stays_in_its_folder_and_two_do_not() {
    let repo = compliant();
    repo.write("REUSE.toml", &REUSE_TOML.replace("path = [", "path = ['docs/*.md', '[a].md', "));
    for file in ["docs/é.md", "[a].md", "lib.rs", "deep/er/lib.rs"] {
        repo.write(file, "");
    }
    repo.passes("reuse");
    for file in ["docs/deep/page.md", "a.md", "notlib.rs", "lib.rs.txt"] {
        repo.write(file, "");
        repo.fails("reuse", &format!("{file}: no SPDX header"));
    }
}

#[test]
fn half_a_header() {
    let repo = compliant();
    repo.write("script.sh", HOLDER);
    repo.fails("reuse", "script.sh: no SPDX-License-Identifier line");
    repo.write("script.sh", LICENCE);
    repo.fails("reuse", "script.sh: no SPDX-FileCopyrightText line");
}

#[test]
fn licence_without_a_text() {
    let repo = compliant();
    repo.write("script.sh", &format!("{HOLDER}{}", LICENCE.replace('\n', " OR (MIT) -->")));
    repo.fails("reuse", "script.sh: its licence has no text\n  help: add LICENSES/MIT.txt");
    repo.write("LICENSES/MIT.txt", "Other terms.");
    repo.passes("reuse");
}

#[test]
fn text_without_a_use() {
    let repo = compliant();
    repo.write("LICENSES/MIT.txt", "Other terms.");
    repo.fails("reuse", "LICENSES/MIT.txt: no file has this licence");
}

#[test]
fn package_without_the_licence() {
    let repo = compliant();
    repo.member("hub");
    repo.fails("reuse", "crates/hub/LICENSE: missing");
}
