// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reads lines from shfmt's syntax tree.

#![expect(clippy::indexing_slicing, reason = "indexing JSON gives null, and never panics")]

use std::fs::File;

use anyhow::Result;
use serde_json::Value;

use super::Reading;
use crate::process::{CommandExt, command};
use crate::repo;
use crate::tools::Program;

pub(super) const PROGRAM: Program =
    Program { name: "shfmt", at_least: &[3, 8], conda: "go-shfmt=3.13" };

pub(super) fn read(lines: &[&str]) -> Result<Vec<Reading>> {
    let (shfmt, file) = (PROGRAM.path()?, repo::scratch("shfmt")?.join("line"));
    let read_one = |line: &&str| {
        repo::write(&file, line)?;
        let printed =
            command(&shfmt).args(["-ln", "bash", "--to-json"]).stdin(File::open(&file)?).read();
        Ok(match printed {
            Ok(json) => statements(&serde_json::from_str(&json)?),
            Err(error) => Err(error.to_string()),
        })
    };
    lines.iter().map(read_one).collect()
}

fn statements(file: &Value) -> Reading {
    Ok(items(file, "Stmts").map(statement).collect::<Result<Vec<_>, _>>()?.concat())
}

fn statement(node: &Value) -> Reading {
    if ["Background", "Negated", "Coprocess"].iter().any(|flag| node[flag] == true) {
        return Err("a background job or a negation".to_owned());
    }
    for redirect in items(node, "Redirs") {
        // Versions number the operators differently, so `>&1` is told from `>1` by its width.
        let target = word(&redirect["Word"])?;
        let offset = |node: &Value| node["Offset"].as_u64().unwrap_or_default();
        let width = offset(&redirect["Word"]["Pos"]) - offset(&redirect["OpPos"]);
        if target != "/dev/null" && !(matches!(target.as_str(), "1" | "2") && width >= 2) {
            return Err(format!("a redirection to {target}"));
        }
    }
    let command = &node["Cmd"];
    match text(command, "Type") {
        "BinaryCmd" => Ok([statement(&command["X"])?, statement(&command["Y"])?].concat()),
        "CallExpr" => {
            let assign = |node: &Value| {
                Ok(format!("{}={}", text(&node["Name"], "Value"), word(&node["Value"])?))
            };
            let words =
                items(command, "Assigns").map(assign).chain(items(command, "Args").map(word));
            Ok(vec![words.collect::<Result<_, String>>()?])
        }
        "TimeClause" => {
            let timed = command.get("Stmt").map(statement).transpose()?;
            let mut commands = timed.unwrap_or_else(|| vec![Vec::new()]);
            let keyword =
                ["time", "-p"].into_iter().take(1 + usize::from(command["PosixFormat"] == true));
            if let Some(first) = commands.first_mut() {
                first.splice(..0, keyword.map(String::from));
            }
            Ok(commands)
        }
        "" => Ok(vec![Vec::new()]),
        other => Err(other.to_owned()),
    }
}

fn word(node: &Value) -> Result<String, String> {
    items(node, "Parts").map(|node| part(node, false)).collect()
}

fn part(node: &Value, is_quoted: bool) -> Result<String, String> {
    match text(node, "Type") {
        _ if node["Dollar"] == true => Err("a `$` quote".to_owned()),
        "Lit" => Ok(unescape(text(node, "Value"), is_quoted)),
        "SglQuoted" => Ok(text(node, "Value").to_owned()),
        "DblQuoted" => items(node, "Parts").map(|node| part(node, true)).collect(),
        "CmdSubst" if is_quoted => literal_heredoc(node).ok_or_else(|| "a substitution".to_owned()),
        other => Err(other.to_owned()),
    }
}

/// The text of a substitution that is only `cat` with one here-document whose delimiter is quoted.
fn literal_heredoc(node: &Value) -> Option<String> {
    fn only<'a>(node: &'a Value, key: &str) -> Option<&'a Value> {
        items(node, key).next().filter(|_| items(node, key).count() == 1)
    }
    let statement = only(node, "Stmts")?;
    let redirect = only(statement, "Redirs")?;
    let delimiter = only(&redirect["Word"], "Parts")?;
    let is_quoted = text(delimiter, "Type") != "Lit" || text(delimiter, "Value").starts_with('\\');
    let is_cat = word(only(&statement["Cmd"], "Args")?).ok()? == "cat";
    let body: String = items(&redirect["Hdoc"], "Parts").map(|part| text(part, "Value")).collect();
    (is_quoted && is_cat).then(|| body.trim_end_matches('\n').to_owned())
}

fn unescape(literal: &str, is_quoted: bool) -> String {
    let mut characters = literal.chars().peekable();
    let mut plain = String::new();
    while let Some(c) = characters.next() {
        match characters.next_if(|&next| c == '\\' && (!is_quoted || "$`\"\\\n".contains(next))) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

fn items<'a>(node: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    node[key].as_array().into_iter().flatten()
}

fn text<'a>(node: &'a Value, key: &str) -> &'a str {
    node[key].as_str().unwrap_or_default()
}
