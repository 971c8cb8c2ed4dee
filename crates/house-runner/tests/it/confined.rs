// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service with `sandbox`, on the real kernel.

use std::fs;
use std::net::TcpListener;

use house_runner::{ProcessService, SetupError};
use house_tools::ProcessSettings;
use mcp_catalog::Cancellation;
use serde_json::{Value, json};

use crate::{Lab, script};

fn is_skipped() -> bool {
    sandbox::skips_test(sandbox::check_kernel())
}

/// A file `canary` lies beside its root.
fn lab(sandbox: Value) -> Lab {
    let tools = json!({
        "peek": {"argv": ["cat", "../canary"]},
        "peek_in_pipe": {"argv": script("cat ../canary | cat")},
        "mark": {"argv": ["touch", "marked"]},
        "fib": {"argv": ["touch", "fibbed"], "read_only": true},
        "draft": {"argv": script("ls >$TMPDIR/list && cat $TMPDIR/list"), "read_only": true},
        "fail": {"argv": ["cat", "missing"]},
        "stray": {"argv": ["../program"]},
    });
    let lab = Lab::with(json!({"tools": tools, "sandbox": sandbox}), |builder, _| builder);
    fs::write(lab.path("../canary"), "sings").unwrap();
    std::os::unix::fs::symlink("program.sh", lab.path("../program")).unwrap();
    fs::write(lab.path("../program.sh"), "#!/bin/sh\n").unwrap();
    let runnable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(lab.path("../program.sh"), runnable).unwrap();
    lab
}

async fn text(lab: &Lab, tool: &str) -> String {
    lab.call(tool, json!({})).await.to_text()
}

#[tokio::test]
async fn a_tool_reads_nothing_outside_and_is_told_why() {
    if is_skipped() {
        return;
    }
    let (confined, free) = (lab(json!(true)), lab(json!(false)));
    for tool in ["peek", "peek_in_pipe", "stray"] {
        let told = text(&confined, tool).await;
        assert!(!told.contains("sings") && told.contains("ran in a sandbox"), "{told}");
        assert!(!free.call(tool, json!({})).await.is_error());
    }
    assert_eq!(text(&free, "peek").await, "sings");
    assert!(!text(&confined, "fail").await.contains("sandbox"));
}

#[tokio::test]
async fn a_read_only_tool_writes_only_in_its_temporary_folder() {
    if is_skipped() {
        return;
    }
    for (sandbox, expected) in [
        (json!(true), (true, false)),
        (json!({"write": []}), (false, false)),
        (json!(false), (true, true)),
    ] {
        let lab = lab(sandbox);
        text(&lab, "mark").await;
        text(&lab, "fib").await;
        assert_eq!((lab.path("marked").exists(), lab.path("fibbed").exists()), expected);
    }
    let lab = lab(json!(true));
    text(&lab, "mark").await;
    assert_eq!(text(&lab, "draft").await, "marked\n");
}

#[tokio::test]
async fn one_command_can_have_the_network_with_its_files_still_confined() {
    if is_skipped() {
        return;
    }
    let (lab, listener) = (lab(json!(true)), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    let (offline, stop) = (lab.service.launcher(), Cancellation::new());
    let online = offline.clone().with_network();
    let bash = |line: &str| ["bash", "-c", line].map(String::from);
    let dial = bash(&format!(": >/dev/tcp/127.0.0.1/{port}"));
    assert!(!online.run(&dial, &stop).await.unwrap().is_error());
    assert!(offline.run(&dial, &stop).await.unwrap().to_text().contains("It has no network"));
    assert!(online.run(&bash("cat ../canary"), &stop).await.unwrap().is_error());
}

#[tokio::test]
async fn a_root_or_path_that_holds_what_is_reserved_is_refused() {
    if is_skipped() {
        return;
    }
    let (root, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let build = |env: Value, reserved: &std::path::Path| {
        let settings = json!({"root": root.path(), "env": env, "sandbox": {"write": []}});
        let settings: ProcessSettings = serde_json::from_value(settings).unwrap();
        ProcessService::builder(&settings).reserve(reserved.join("data")).build()
    };
    build(json!({}), other.path()).unwrap();
    for refused in
        [build(json!({}), root.path()), build(json!({"PATH": other.path()}), other.path())]
    {
        assert!(matches!(refused, Err(SetupError::Sandbox(why)) if why.contains("could read")));
    }
}
