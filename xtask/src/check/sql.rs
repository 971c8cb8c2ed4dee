// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Only the store speaks SQL.

use anyhow::Result;
use cargo_metadata::DependencyKind;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::layout::{SQL_CRATE, SQL_ERROR_CRATE};
use super::tokens::{self, is_punct, is_word};
use super::{files, report};
use crate::suite::{Suite, no_tools};
use crate::{cargo, repo};

pub(super) const GATE: Suite = Suite {
    name: "sql",
    about: "No SQL and no rusqlite outside hub-store and tests",
    install: no_tools,
    run,
};

const LIBRARIES: &[&str] = &["rusqlite", "libsqlite3-sys"];

/// The one item of [`SQL_ERROR_CRATE`] that may name rusqlite, without its spaces.
const CONVERSION: &str = "implFrom<rusqlite::Error>forError";

/// Words that make a text SQL when it has them all, in capitals.
const KEYWORDS: &[&[&str]] = &[
    &["SELECT"],
    &["INSERT", "INTO"],
    &["REPLACE", "INTO"],
    &["UPDATE", "SET"],
    &["DELETE", "FROM"],
    &["WHERE"],
    &["ORDER", "BY"],
    &["CREATE", "INDEX"],
    &["TABLE"],
    &["PRAGMA"],
    &["VACUUM"],
    &["BEGIN", "IMMEDIATE"],
];

/// Beginnings that no sentence has, and so make a text SQL in small letters too.
const BEGINNINGS: &[&str] =
    &["select *", "select count(", "insert into ", "create table ", "drop table ", "pragma "];

fn run() -> Result<()> {
    let mut found = dependencies()?;
    for file in files::list()? {
        let Some((name, inside)) = file.strip_prefix("crates/").and_then(|it| it.split_once('/'))
        else {
            continue;
        };
        if inside.starts_with("tests/") || name == SQL_CRATE && inside.starts_with("src/") {
            continue;
        }
        if file.ends_with(".sql") {
            found.push(format!("{file}: it is SQL"));
        } else if file.ends_with(".rs") {
            search(&file, tokens::read(&file)?, name == SQL_ERROR_CRATE, &mut found);
        }
    }
    let help = format!("\n  help: give `{SQL_CRATE}` an operation that does this, and call that");
    report(&found.into_iter().map(|offence| offence + &help).collect::<Vec<_>>())
}

fn dependencies() -> Result<Vec<String>> {
    let mut found = Vec::new();
    for package in cargo::metadata(&repo::root(), &["--no-deps"])?.packages {
        let name = package.name.trim_start_matches("housekey-");
        for dependency in &package.dependencies {
            let is_allowed = name == SQL_CRATE
                || dependency.kind == DependencyKind::Development
                || name == SQL_ERROR_CRATE && dependency.optional && dependency.rename.is_none();
            if LIBRARIES.contains(&dependency.name.as_str()) && !is_allowed {
                found.push(format!("`{name}` depends on `{}`", dependency.name));
            }
        }
    }
    Ok(found)
}

fn search(file: &str, tokens: TokenStream, may_convert: bool, found: &mut Vec<String>) {
    let tokens = Vec::from_iter(tokens);
    let ends_item = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        token => is_punct(token, ';'),
    };
    for item in tokens.split_inclusive(ends_item) {
        let head = item.split_last().map_or(item, |(_, head)| head);
        let head = head.iter().map(TokenTree::to_string).collect::<String>().replace(' ', "");
        if head.contains("#[cfg(test)]") && item.iter().any(|token| is_word(token, "mod")) {
            continue;
        }
        if may_convert && head.ends_with(CONVERSION) {
            let flat = tokens::flatten(item.iter().cloned().collect());
            for (index, token) in flat.iter().enumerate() {
                let is_error = flat.get(index + 3).is_some_and(|name| is_word(name, "Error"));
                found.extend(offence(file, token).filter(|_| !is_error));
            }
            continue;
        }
        for token in item {
            match token {
                _ if tokens::attribute_name(token).is_some_and(|name| name == "doc") => {}
                TokenTree::Group(group) => search(file, group.stream(), may_convert, found),
                token => found.extend(offence(file, token)),
            }
        }
    }
}

fn offence(file: &str, token: &TokenTree) -> Option<String> {
    let problem = match tokens::string(token) {
        Some(text) if is_sql(&text) => "this text is SQL".to_owned(),
        _ if LIBRARIES.iter().any(|name| is_word(token, &name.replace('-', "_"))) => {
            format!("it uses `{token}`")
        }
        _ => return None,
    };
    Some(format!("{}: {problem}", tokens::place(file, token.span())))
}

fn is_sql(text: &str) -> bool {
    let text = text.replace("\\n", " ");
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let lower = text.trim_start().to_lowercase();
    KEYWORDS.iter().any(|keywords| keywords.iter().all(|keyword| words.contains(keyword)))
        || BEGINNINGS.iter().any(|beginning| lower.starts_with(beginning))
}
