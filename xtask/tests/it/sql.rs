// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use crate::fixture::Repo;

const CONVERSION: &str = "#[cfg(feature = \"rusqlite\")]
impl From<rusqlite::Error> for Error { fn from(error: rusqlite::Error) -> Self { Self::Store } }";

fn workspace() -> Repo {
    let repo = Repo::new();
    for name in ["hub", "hub-api", "hub-store"] {
        repo.member(name);
    }
    repo
}

#[test]
fn the_store_tests_and_prose_pass() {
    let repo = workspace();
    let code = "fn f(db: rusqlite::Connection) { db.execute(\"DELETE FROM rules\"); }";
    repo.append("crates/hub-store/Cargo.toml", "[dependencies]\nrusqlite = '1'");
    repo.write("crates/hub-store/src/lib.rs", code);
    repo.write("crates/hub-store/src/migrations/1.sql", "");
    repo.append("crates/hub/Cargo.toml", "[dev-dependencies]\nrusqlite = '1'");
    repo.write("crates/hub/tests/it/main.rs", code);
    repo.write("crates/hub/src/a.rs", &format!("#[cfg(test)]\nmod tests {{ {code} }}"));
    repo.write(
        "crates/hub/src/b.rs",
        "/// Runs `VACUUM`.\nconst A: &str = \"select one from it\";",
    );
    repo.passes("sql");
}

#[test]
fn text_and_library_are_each_found() {
    let repo = workspace();
    for (code, complaint) in [
        ("const A: &str = \"SELECT 1\";", "1:17: this text is SQL"),
        ("fn f() { format!(r#\"UPDATE {t}\nSET a = 1\"#); }", "1:18: this text is SQL"),
        ("const A: &str = \"insert into a values (1)\";", "1:17: this text is SQL"),
        ("use rusqlite as db;", "1:5: it uses `rusqlite`"),
        ("#[cfg(test)]\nmod tests {}\nfn f(_: rusqlite::Row) {}", "3:9: it uses `rusqlite`"),
        (CONVERSION, "2:11: it uses `rusqlite`"),
    ] {
        repo.write("crates/hub/src/lib.rs", code);
        repo.fails("sql", &format!("crates/hub/src/lib.rs:{complaint}"));
    }
    repo.write("crates/hub/src/query.sql", "");
    repo.fails("sql", "crates/hub/src/query.sql: it is SQL");
}

#[test]
fn a_dependency_is_found_under_another_name() {
    let repo = workspace();
    let entry = "[dependencies]\ndb = { package = 'rusqlite', version = '1', optional = true }";
    repo.append("crates/hub/Cargo.toml", entry);
    repo.fails("sql", "`hub` depends on `rusqlite`");
}

#[test]
fn hub_api_may_only_convert_the_error_and_only_by_option() {
    let repo = workspace();
    repo.append("crates/hub-api/Cargo.toml", "[dependencies.rusqlite]\nversion = '1'");
    repo.write("crates/hub-api/src/lib.rs", CONVERSION);
    repo.fails("sql", "`hub-api` depends on `rusqlite`");
    repo.append("crates/hub-api/Cargo.toml", "optional = true");
    repo.passes("sql");

    for code in [
        CONVERSION.replace("Self::Store", "rusqlite::Connection::open()"),
        format!("{CONVERSION} fn f(_: rusqlite::Error) {{}}"),
    ] {
        repo.write("crates/hub-api/src/lib.rs", &code);
        repo.fails("sql", "it uses `rusqlite`");
    }
}
