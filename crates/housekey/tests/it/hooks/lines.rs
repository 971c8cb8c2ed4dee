// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `run`, whose line the client's own shell will run as it is written.

use serde_json::json;

use super::{claude, codex, event, laptop};

#[test]
fn rules_count_only_while_the_client_works_in_the_root() {
    let home = laptop();
    let client = claude(&home, "coder");
    client.runs("git status && ls | sort").passes();
    client.runs("git push").asks("git push");
    client.runs("ls $(git push)").asks("could not be read");
    client
        .send(&event(&home.path("notes"), "Bash", json!({"command": "ls"})))
        .asks("works outside");
}

#[test]
fn a_learned_rule_stays_in_the_root_and_so_cannot_count_for_codex() {
    let home = laptop();
    let client = claude(&home, "coder");
    home.run(&["approve", &client.runs("wc -l lib/main.rs").asks(""), "--always"]).succeeds();
    client.runs("wc -c lib/main.rs").passes();
    client.runs("wc -c ../../notes/todo.txt").asks("outside the root");

    codex(&home, "coder").runs("git status").passes();
    let id = codex(&home, "coder").runs("wc -c lib/main.rs").asks("does not say where");
    home.run(&["approve", &id, "--always"]).exits(1).says("only be approved once");
}

#[test]
fn a_cd_that_may_not_take_effect_is_not_relied_on() {
    let home = laptop();
    let client = claude(&home, "coder");
    home.run(&["rules", "add", "coder", "laptop", "wc"]).succeeds();
    client.runs("cd lib && wc ../../file").passes();
    client.runs("cd lib; wc ../../file").passes();
    for line in [
        "cd gone; wc ../../file",
        "ls gone && cd lib; wc ../../file",
        "ls || cd lib && wc ../../file",
    ] {
        client.runs(line).asks("may run without it");
    }
    client.runs("cd ../.. && ls").asks("may leave the root");
    client.runs("cd / && ls").asks("may leave the root");
}

#[test]
fn a_glob_is_judged_as_the_clients_shell_will_expand_it() {
    let home = laptop();
    let client = claude(&home, "coder");
    client.runs("cat lib/*.rs").passes();
    client.runs("sort *").passes();
    home.write("src/app/--compress-program=sh", "");
    client.runs("sort *").asks("no telling");
    client.runs("sort ./*").passes();
    client.runs("cat **/*.rs").asks("no telling");
    client.runs("cat ../../house*.yaml").asks("Housekey's own files");
}

#[test]
fn no_rule_covers_what_would_free_the_agent() {
    let home = laptop();
    let client = claude(&home, "free");
    for line in
        ["env housekey approve a", "sh -c 'ls; /opt/bin/housekey approve a'", "housekey status"]
    {
        client.runs(line).asks("may run `housekey`");
    }
    client.runs("cp a .git/hooks/pre-commit").asks("`.git`");
    client.runs("cd .claude && cp ../a settings.json").asks("settings");
    client.runs(&format!("cat {}/housekey.key", home.data_dir().display())).asks("own data");
    client.runs("cat .git/HEAD .claude/settings.json").passes();
    client.runs("ls housekey").passes();
    for line in ["cp settings.json .vscode/", "cp -r opencode ../../.config"] {
        client.runs(line).asks("holds a client's settings");
    }
    for rule in ["git add", "git commit", "cargo test"] {
        home.run(&["rules", "add", "free", "laptop", rule]).succeeds();
    }
    client.runs("git add . && git commit -m 'mend .claude/settings.json'").passes();
    client.runs("cargo test -p housekey").passes();
}
