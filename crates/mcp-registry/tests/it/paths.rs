// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use mcp_registry::{Command, ErrorCode, Registry, Root};
use serde_json::json;
use tempfile::TempDir;

use crate::support::call;

/// A folder with `project` inside it, and things for paths to escape to beside that.
fn project() -> (TempDir, Root) {
    let top = tempfile::tempdir().unwrap();
    let at = |path| top.path().join(path);
    for folder in ["project/src/a/b", "project/.git", "project/vault", "project-old", "outside"] {
        fs::create_dir_all(at(folder)).unwrap();
    }
    for file in ["project/src/main.rs", "project/.git/main.rs", "outside/main.rs"] {
        fs::write(at(file), file).unwrap();
    }
    let links = [
        ("out", "../outside"),
        ("dangling", "../outside/new"),
        ("in", "src"),
        ("round", "../project/src"),
        ("deep", "src/a/b"),
        ("git", ".git"),
        ("keys", "vault"),
        ("loop", "loop"),
        ("odd\\name", "../outside"),
        ("src/up", ".."),
    ];
    links.iter().for_each(|(link, target)| symlink(target, at("project").join(link)).unwrap());
    symlink(at("outside"), at("project/absolute")).unwrap();
    symlink(at("project"), at("alias")).unwrap();
    let root =
        Root::new(at("alias")).unwrap().scheme("res://").reserve("res://.git").reserve("keys");
    (top, root)
}

#[test]
fn paths_that_stay_inside_resolve() {
    let (top, root) = project();
    let absolute = |path| top.path().join(path).to_str().unwrap().to_owned();
    let cases = [
        (".", ""),
        ("res://", ""),
        ("res://src/main.rs", "src/main.rs"),
        ("src/../src/./main.rs", "src/main.rs"),
        ("src\\main.rs", "src/main.rs"),
        ("in/new/file", "src/new/file"),
        ("round/main.rs", "src/main.rs"),
        ("..hidden/a..b", "..hidden/a..b"),
        (".github/x", ".github/x"),
        (&absolute("alias/src"), "src"),
        (root.path().to_str().unwrap(), ""),
    ];
    for (path, expected) in cases {
        assert_eq!(root.resolve(path).unwrap().relative(), Path::new(expected), "{path}");
    }
}

#[test]
fn paths_that_may_leave_are_refused() {
    let (top, root) = project();
    let (outside, long) = (top.path().join("outside"), "a/".repeat(3000));
    let cases = [
        (
            "outside",
            vec![
                "..",
                "../outside",
                "../project-old",
                "src/../../x",
                "new/../../x",
                "/",
                outside.to_str().unwrap(),
            ],
        ),
        ("outside", vec!["..\\outside", "src\\..\\..\\x", "\\x", "C:\\x", "c:/x", "odd\\name/x"]),
        (
            "outside",
            vec![
                "out",
                "out/new/file",
                "dangling",
                "absolute/main.rs",
                "new/../out/x",
                "src/up/..",
                "deep/../../x",
            ],
        ),
        ("outside", vec!["res://../x", "res:///x", "res://out/x"]),
        ("scheme", vec!["user://x", "file:///x"]),
        (
            "reserved",
            vec![
                ".git",
                ".git/new",
                ".GIT/x",
                ".git./x",
                "src/../.git",
                "git/x",
                "res://.git",
                "keys/x",
                "vault/x",
            ],
        ),
        ("symbolic links", vec!["loop"]),
        ("not a path", vec!["a\0b", &long]),
    ];
    for (reason, paths) in cases {
        for path in paths {
            let error = root.resolve(path).expect_err(path).to_string();
            assert!(error.contains(reason), "{path}: {error}");
        }
    }
}

#[test]
fn no_allowed_path_opens_outside() {
    let (_top, root) = project();
    let names = [
        "..", "..", ".", "src", "a", "up", "out", "in", "deep", "git", "project", "outside",
        "main.rs",
    ];
    let (mut random, mut compared) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..10_000 {
        let parts: Vec<_> =
            (0..random.usize(1..6)).map(|_| random.choice(names).unwrap()).collect();
        let path = parts.join("/");
        if let (Ok(place), Ok(real)) = (root.resolve(&path), root.path().join(&path).canonicalize())
        {
            assert_eq!(place.absolute(), real, "{path}");
            assert!(real.starts_with(root.path()) && !real.starts_with(root.path().join(".git")));
            compared += 1;
        }
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn a_confined_path_reads_and_writes() {
    let (_top, root) = project();
    let file = root.resolve("in/new/note.txt").unwrap();
    file.write("hello").unwrap();
    assert_eq!(fs::read_to_string(root.path().join("src/new/note.txt")).unwrap(), "hello");
    assert_eq!(file.read_to_string().unwrap(), "hello");
    let folder = root.resolve("src/new").unwrap();
    assert_eq!(folder.list().unwrap(), ["note.txt"]);
    file.remove_file().unwrap();
    assert!(folder.list().unwrap().is_empty());
}

#[test]
fn a_swap_after_the_check_fails() {
    let swaps = [
        ("src", "../outside"),
        ("src", ".git"),
        ("src/main.rs", "../../outside/main.rs"),
        ("src/main.rs", "../.git/main.rs"),
    ];
    for (swapped, target) in swaps {
        let (_top, root) = project();
        let file = root.resolve("src/main.rs").unwrap();
        fs::rename(root.path().join(swapped), root.path().join("moved")).unwrap();
        symlink(target, root.path().join(swapped)).unwrap();
        file.read_to_string().unwrap_err();
        file.write("overwritten").unwrap_err();
        assert!(fs::read_to_string(file.absolute()).unwrap().ends_with("/main.rs"));
    }
}

#[tokio::test]
async fn a_guard_checks_each_value_before_the_handler_runs() {
    let (top, root) = project();
    let user = Root::new(top.path().join("outside")).unwrap().scheme("user");
    let registry = Registry::builder().project_root(root).user_root(user).build();
    let command = Command::new("count").guard_project_path("files").guard_user_path("log");
    let count = registry.add_raw(command, |_, call| async move {
        format!("{} {}", call.paths("files").len(), call.path("log").is_some())
    });
    count.unwrap();

    let allowed = [
        (json!({}), "0 false"),
        (json!({"files": "", "log": null}), "0 false"),
        (json!({"files": ["src", "", "res://new"], "log": "user://log"}), "2 true"),
    ];
    for (arguments, expected) in allowed {
        assert_eq!(registry.denied_path("count", arguments.as_object().unwrap()), None);
        assert_eq!(call(&registry, "count", arguments).await.to_text(), expected);
    }
    let denied = [
        (json!({"files": ["src", "out/x"]}), "`files.1`"),
        (json!({"files": [["../x"]]}), "`files.0`"),
        (json!({"files": 7}), "`files`"),
        (json!({"log": "res://src"}), "`log`"),
    ];
    for (arguments, field) in denied {
        let foreseen = registry.denied_path("count", arguments.as_object().unwrap());
        let result = call(&registry, "count", arguments).await;
        assert_eq!(ErrorCode::of(&result), Some(ErrorCode::PathDenied));
        assert!(result.to_text().starts_with(&format!("PATH_DENIED: {field}")));
        assert_eq!(foreseen, Some(result));
    }
}
