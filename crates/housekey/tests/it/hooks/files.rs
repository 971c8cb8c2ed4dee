// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `read` and `write`.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{LAPTOP, claude, codex, laptop, outcomes, patch_of};

#[test]
fn a_path_starts_at_the_clients_folder_and_counts_where_it_leads() {
    let home = laptop();
    let client = claude(&home, "coder");
    symlink(home.path(""), home.path("src/app/out")).unwrap();
    client.writes("lib/new.rs").passes();
    client.reads("../other/file").passes();
    for path in ["../../elsewhere", "out/elsewhere", "/etc/hosts"] {
        client.writes(path).refuses("under");
    }
    for path in ["~/src/app/a", "@/etc/hosts", " /etc/hosts", "a\\..\\b"] {
        claude(&home, "free").writes(path).refuses("path");
    }
}

#[test]
fn a_patch_is_one_question_and_passes_only_if_each_file_may() {
    let home = laptop();
    let client = codex(&home, "coder");
    client.patches(&["a", "lib/b"]).passes();
    let at_fault = format!("this is about {}", home.path("src/app/../../elsewhere").display());
    client.patches(&["a", "../../notes/b", "../../elsewhere"]).refuses(&at_fault);
    assert_eq!(home.json(&["approvals"]), json!([]));

    // No one role covers both files.
    let files = ["a", "../../notes/b"];
    let id = client.patches(&files).asks("");
    let waiting = home.json(&["approvals"]);
    assert_eq!(waiting.as_array().unwrap().len(), 1);
    let reasons = waiting[0]["reasons"].to_string();
    assert!(reasons.contains("notes/b") && !reasons.contains("app/a"), "{reasons}");
    home.run(&["approve", &id]).succeeds();
    client.patches(&files).passes();
}

#[test]
fn a_patch_through_the_shell_has_two_events_and_one_record() {
    let home = laptop();
    let client = codex(&home, "coder");
    let patch = patch_of(&["../../../notes/b"]);
    let line = format!("cd lib && apply_patch <<'EOF'\n{patch}\nEOF\n");
    let mut second = client.event("apply_patch", json!({"command": patch}));
    second["cwd"] = json!(home.path("src/app/lib"));
    second["tool_use_id"] = json!("another");

    home.run(&["approve", &client.runs(&line).asks("")]).succeeds();
    client.runs(&line).passes();
    client.send(&second).passes();
    assert_eq!(outcomes(&home), ["pending", "approved", "allowed"]);
    client.send(&second).asks("");

    second["hook_event_name"] = json!("PostToolUse");
    client.send(&second).passes();
    assert_eq!(outcomes(&home), ["pending", "approved", "pending", "ok"]);
}

#[test]
fn a_rule_is_learned_for_the_folder_and_not_for_the_content() {
    let home = laptop();
    let client = codex(&home, "coder");
    let id = client.patches(&["../../notes/day/a", "../../notes/day/b"]).asks("");
    home.run(&["approve", &id, "--always"]).succeeds().prints("notes/day (any input;");
    client.patches(&["../../notes/day/c"]).passes();
    client.patches(&["../../notes/day/c", "../../notes/d"]).asks("");
    client.patches(&["../../notes/day/.git/config"]).asks("`.git`");
}

#[test]
fn a_patch_that_has_passed_does_not_pass_again_through_the_shell() {
    let home = laptop();
    let (client, files) = (codex(&home, "coder"), ["../../notes/b"]);
    home.run(&["approve", &client.patches(&files).asks("")]).succeeds();
    client.patches(&files).passes();
    client.runs(&format!("apply_patch <<'EOF'\n{}\nEOF", patch_of(&files))).asks("");
}

#[test]
fn a_rule_is_not_offered_for_a_hidden_folder_of_the_home() {
    let home = laptop();
    home.apply(&LAPTOP.replace("notes:approval", "all:approval"));
    let client = claude(&home, "coder");
    home.run(&["approve", &client.reads(home.path(".ssh/config")).asks(""), "--always"]).succeeds();
    client.reads(home.path(".ssh/config")).passes();
    client.reads(home.path(".ssh/id_rsa")).asks("");
}

#[test]
fn redact_reaches_the_argument_and_the_input() {
    let home = laptop();
    home.apply(
        &LAPTOP.replace("    roles:", "    redact: {fetch: [url], write: [input]}\n    roles:"),
    );
    let client = claude(&home, "free");
    client
        .uses("WebFetch", json!({"url": "https://a.example/?k=SECRET", "prompt": "read"}))
        .passes();
    client.uses("Write", json!({"file_path": ".env", "content": "SECRET"})).passes();
    let trail = json!(home.audit(&["--service=laptop"])).to_string();
    assert!(trail.contains(".env") && !trail.contains("SECRET"), "{trail}");
    home.run(&["audit"]).succeeds().prints(r#"{"path":".env"}"#);
}

#[test]
fn a_limit_counts_calls() {
    let home = laptop();
    let client = codex(&home, "thrifty");
    client.patches(&["a", "b", "c"]).passes();
    client.patches(&["a"]).passes();
    client.patches(&["a"]).refuses("next turn");
}

#[test]
fn what_would_free_the_agent_always_asks() {
    let home = laptop().env("CODEX_HOME", "/nonexistent/codex-home");
    home.write("src/app/team.yaml", LAPTOP.replace(": src", ": ..").replace("[src]", "[..]"));
    home.run(&["apply", "--yes", "--allow-destructive", "-f", "src/app/team.yaml"]).succeeds();
    home.write("dotfiles/gemini.json", "{}");
    std::fs::create_dir(home.path(".gemini")).unwrap();
    symlink(home.path("dotfiles/gemini.json"), home.path(".gemini/settings.json")).unwrap();
    symlink(".git/hooks", home.path("src/app/tools")).unwrap();
    let client = claude(&home, "free");

    for path in [".git/hooks/pre-commit", "lib/.GIT/config", "tools/pre-commit", "lib/../.git"] {
        client.writes(path).asks("`.git`");
        client.reads(path).passes();
    }
    for path in [
        ".claude/settings.local.json",
        ".mcp.json",
        "lib/opencode.json",
        "../../.config/opencode/plugins/a.js",
        "../../dotfiles/gemini.json",
        "/nonexistent/codex-home/hooks.json",
        "../../.claude/worktrees/fix/.codex/hooks.json",
        "../../.claude/worktrees/../settings.json",
    ] {
        client.writes(path).asks("settings");
    }
    client.writes("../../.claude/worktrees/fix/main.rs").passes();
    for path in [".gitignore", "../../.claude/plans/a.md", "lib/etc/codex/a.rs"] {
        client.writes(path).passes();
    }
    for folder in [".vscode", ".", "../../dotfiles"] {
        client.writes(folder).asks("holds a client's settings");
    }

    for path in
        ["team.yaml", "../../housekey.yaml", "../../.codex/housekey.token", crate::harness::BINARY]
    {
        client.reads(path).asks("Housekey's own files");
    }
    client.uses("Grep", json!({"pattern": "a"})).passes();
    client.uses("Grep", json!({"pattern": "a", "path": home.path("")})).asks("read whole");
    let id = client.reads(home.data_dir().join("housekey.key")).asks("Housekey's own data");
    home.run(&["approve", &id, "--always", "--wide"]).exits(1).says("only be approved once");
}
