// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! No message repeats a secret, however the file around it is broken.

use house_model::State;
use planner::Config;

use crate::refusal;

const CANARY: &str = "qzxjkvqzxjkvqzxjkv";

/// All that a user could be shown about `file`, apart from the steps.
fn messages(file: &str) -> String {
    let diagnostics = match Config::parse(file.as_bytes()) {
        Err(error) => error.diagnostics().to_vec(),
        Ok(config) => {
            let plan = planner::plan(&config, &State::default());
            [plan.errors, plan.warnings].concat()
        }
    };
    diagnostics.iter().map(|d| format!("{}\n{d}\n{d:?}\n", d.render("f"))).collect()
}

#[test]
fn a_literal_token_is_refused() {
    let file = format!("services:\n  h: {{kind: house, url: x, entities: [], token: {CANARY}}}");
    assert_eq!(refusal(&file).path(), "services.h.token");
    assert!(!messages(&file).contains("qzx"));
}

#[test]
fn no_slip_near_a_secret_prints_it() {
    let house = "kind: house\n    url: http://a\n    entities: [a.b]";
    let stdio = "kind: stdio\n    command: [a]";
    for (kind, line) in [
        (house, "token: @"),
        (house, "tokn: @"),
        (house, "token:@"),
        (house, "token: \"@"),
        (house, "token: *@"),
        (house, "token: !@ x"),
        (house, "token: [@]"),
        (house, "token: {@}"),
        (house, "token: ${@}"),
        (house, "token: ${env:A:-@}"),
        (house, "token: |\n      @"),
        (house, "\ttoken: @"),
        (house, "token: @\n    token: @"),
        (house, "archived: 3 # was @"),
        (stdio, "token: @"),
        (stdio, "env: KEY=@"),
        (stdio, "env: [KEY=@]"),
        (stdio, "env: {KEY=@}"),
        (stdio, "env: {KEY:@}"),
        (stdio, "env: {KEY @}"),
        (stdio, "env: {KEY=@: x}"),
        (stdio, "env: {A: @, B: [], C: @}"),
        (stdio, "env: {A: '@${env:'}"),
        (stdio, "env: {A: \"@\\0\"}"),
        (stdio, "env: {'': @}"),
        (stdio, "headers: {Authorization: Bearer @}"),
        ("kind: stdio", "command: server --key @"),
        ("kind: stdio", "command: ['', --key, @]"),
        ("kind: stdio", "command: [server, --key, @, {a}]"),
        ("kind: proxy", "endpoint: htp://a/?key=@"),
        ("kind: proxy", "endpoint: https://user:@@a:port/"),
        ("kind: proxy\n    endpoint: http://a", "auth: Bearer @"),
    ] {
        let line = line.replace("@@", &format!("{CANARY}\0")).replace('@', CANARY);
        let file = format!("services:\n  s:\n    {kind}\n    {}\n", line.replace("\0a", "@a"));
        let messages = messages(&file);
        assert!(!messages.is_empty(), "nothing is wrong with:\n{file}");
        assert!(!messages.contains("qzx"), "{file}\n{messages}");
    }
}

#[test]
fn no_single_typo_prints_a_secret() {
    let block = "services:
  s:
    kind: stdio
    command: [server, --key, @]
    env:
      KEY: @
  p:
    kind: proxy
    endpoint: https://a.example/mcp?key=@
  h:
    kind: house
    token: @
";
    let flow = r#"{"services": {"s": {"kind": "stdio", "env": {"KEY": "@"}, "command": ["@"]}}}"#;
    for file in [block, flow].map(|file| file.replace('@', CANARY)) {
        for at in 0..file.len() {
            let (before, after) = file.split_at(at);
            let inserted = ["\t", "\"", "[", "{", "}", ",", "#", "*", "&", "!", " ", "\n"];
            let typos = inserted.map(|typo| [before, typo, after].concat());
            for typo in typos.into_iter().chain([[before, &after[1..]].concat()]) {
                let messages = messages(&typo);
                assert!(!messages.contains(CANARY), "{typo}\n{messages}");
            }
        }
    }
}
