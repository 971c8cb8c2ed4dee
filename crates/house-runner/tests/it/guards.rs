// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::fs;
use std::os::unix::fs::symlink;

use mcp_registry::ErrorCode;
use serde_json::{Value, json};

use crate::Lab;

fn cat(word: &str, guard: &str) -> Value {
    json!({"argv": ["cat", "--", word], "params": {"x": {"type": ["string", "array"], "guard": guard}}})
}

#[tokio::test]
async fn a_guarded_path_stays_inside_the_root() {
    let tools = json!({"cat": cat("{x}", "project"), "log": cat("logs/{x}", "project")});
    let lab = Lab::with(json!({"tools": tools}), |builder, root| {
        fs::create_dir(root.join("data")).unwrap();
        builder.reserve(root.join("data"))
    });
    let secret = lab.dir.path().join("secret");
    fs::write(&secret, "secret").unwrap();
    fs::write(lab.path("-note"), "note").unwrap();
    fs::create_dir(lab.path("logs")).unwrap();
    symlink(&secret, lab.path("logs/link")).unwrap();

    assert_eq!(
        lab.call("cat", json!({"x": ["-note", "logs/../-note"]})).await.to_text(),
        "notenote"
    );
    for (tool, path) in [
        ("cat", json!("../secret")),
        ("cat", json!(secret)),
        ("cat", json!(["-note", "logs/link"])),
        ("cat", json!("data/key")),
        ("log", json!("link")),
    ] {
        let arguments = json!({"x": path});
        let refusal = lab.service.check(tool, arguments.as_object().unwrap()).unwrap_err();
        assert_eq!(ErrorCode::of(&refusal), Some(ErrorCode::PathDenied), "{path}");
        assert_eq!(lab.call(tool, arguments).await, refusal);
    }
}

#[tokio::test]
async fn a_user_path_starts_at_the_home_folder() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("note"), "home").unwrap();
    let settings = json!({"env": {"HOME": home.path()}, "tools": {"cat": cat("{x}", "user")}});
    let lab = Lab::with(settings, |builder, _| builder);
    fs::write(lab.path("note"), "project").unwrap();

    assert_eq!(lab.call("cat", json!({"x": ["note", "~/note"]})).await.to_text(), "homehome");
    for path in [json!("../note"), json!(lab.path("note"))] {
        let refusal = lab.call("cat", json!({"x": path})).await;
        assert_eq!(ErrorCode::of(&refusal), Some(ErrorCode::PathDenied));
    }
}

#[tokio::test]
async fn a_value_that_reads_as_an_option_runs_nothing() {
    let lab = Lab::new(json!({"touch": {"argv": ["touch", "ran", "{x}"], "params": {"x": {}}}}));
    let result = lab.call("touch", json!({"x": "-a"})).await;
    assert!(result.is_error() && result.to_text().contains("`x` would be read as an option"));
    assert!(!lab.path("ran").exists());
}

#[tokio::test]
async fn find_reads_a_guarded_value_as_a_path() {
    let paths = json!({"type": "array", "items": {"type": "string", "guard": "project"}});
    let lab = Lab::new(json!({"find": {"argv": ["find", "--", "{x}"], "params": {"x": paths}}}));
    for name in ["kept", "-delete", "!", "("] {
        fs::write(lab.path(name), "").unwrap();
    }
    let found = lab.call("find", json!({"x": ["-delete"]})).await.to_text();
    assert!(lab.path("kept").exists());
    assert_eq!(found.trim(), "./-delete");
    let found = lab.call("find", json!({"x": ["kept", "!", "("]})).await.to_text();
    assert_eq!(Vec::from_iter(found.lines()), ["kept", "./!", "./("]);
}
