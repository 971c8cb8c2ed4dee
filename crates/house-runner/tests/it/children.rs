// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use house_runner::ProcessService;
use serde_json::json;

use crate::{Lab, script};

#[tokio::test]
async fn a_child_gets_its_root_a_closed_stdin_and_a_clean_environment() {
    let settings = json!({
        "env": {"AUTH": "Bearer ${env:KEY}"},
        "tools": {"env": {"argv": ["env"]}, "cat": {"argv": ["cat"]}, "pwd": {"argv": ["pwd"]}},
    });
    let lab = Lab::with(settings, |builder, _| builder.secrets([("KEY".into(), "k".into())]));
    let env = lab.call("env", json!({})).await.to_text();
    let inherited = ["PATH=", "HOME=", "LANG", "LC_"];
    let added = env.lines().filter(|line| !inherited.iter().any(|name| line.starts_with(name)));
    assert_eq!(added.collect::<Vec<_>>(), ["AUTH=Bearer k", "KEY=k"]);
    assert_eq!(lab.call("cat", json!({})).await.to_text(), "(no output)");
    assert!(lab.call("pwd", json!({})).await.to_text().ends_with("/root\n"));
}

#[test]
fn a_service_that_cannot_run_says_why_and_still_has_specs() {
    for (key, value) in [("root", json!("missing_1")), ("env", json!({"A": "${env:missing_1}"}))] {
        let settings = json!({key: value, "tools": {"t": {"argv": ["true"]}}});
        let settings = serde_json::from_value(settings).unwrap();
        let error = ProcessService::builder(&settings).build().unwrap_err();
        assert!(error.to_string().contains("`missing_1`"), "{error}");
        assert_eq!(ProcessService::specs(&settings).unwrap()[0].name(), "t");
    }
}

#[tokio::test]
async fn a_failure_is_a_tool_error_that_says_what_happened() {
    let lab = Lab::new(json!({
        "exit": {"argv": script("echo out; echo err >&2; exit 3")},
        "signal": {"argv": script("kill -9 $$")},
        "absent": {"argv": ["no-such-program"]},
    }));
    for (tool, text) in [
        ("exit", "`sh` exited with status 3\nstderr:\nerr\n\nstdout:\nout\n"),
        ("signal", "`sh` was ended by signal 9"),
        ("absent", "could not start `no-such-program`: it is not on the PATH"),
    ] {
        let result = lab.call(tool, json!({})).await;
        assert_eq!((result.is_error(), result.to_text().as_str()), (true, text));
    }
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail_in_whole_characters() {
    let flood = "printf 'firstéé'; head -c 3000000 /dev/zero; printf 'ééfinal'";
    let tools =
        json!({"flood": {"argv": script(flood)}, "fits": {"argv": ["printf", "1234567é1234567"]}});
    let lab = Lab::with(json!({"tools": tools}), |builder, _| builder.max_output_bytes(16));
    assert_eq!(
        lab.call("flood", json!({})).await.to_text(),
        "firsté\n[... output truncated: 3000002 bytes omitted ...]\néfinal"
    );
    assert_eq!(lab.call("fits", json!({})).await.to_text(), "1234567é1234567");
}

#[cfg(target_os = "linux")]
mod trees {
    use mcp_registry::ErrorCode;
    use serde_json::json;

    use crate::{Lab, script, until};

    /// Four processes: a shell, its child, one that ignores SIGTERM, and an orphan in its own session.
    const FAMILY: &str = r#"
        sleep 120 & echo $! >>pids
        sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 120' &
        (setsid sh -c 'echo $$ >>pids; exec sleep 120' &)
        echo $$ >>pids; wait"#;

    fn is_running(id: &String) -> bool {
        std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
    }

    #[tokio::test]
    async fn a_timeout_ends_the_whole_tree() {
        let lab = Lab::new(json!({"t": {"argv": script(FAMILY), "timeout_ms": 3000}}));
        assert_eq!(ErrorCode::of(&lab.call("t", json!({})).await), Some(ErrorCode::Timeout));
        lab.service.registry().drained().await;
        assert!(!lab.lines("pids", 1).await.iter().any(is_running));
    }

    #[tokio::test]
    async fn a_cancellation_ends_the_whole_tree() {
        let lab = Lab::new(json!({"t": {"argv": script(FAMILY), "timeout_ms": 300_000}}));
        let (call, cancellation) = lab.start("t", json!({}));
        let ids = lab.lines("pids", 4).await;
        assert!(ids.iter().all(is_running));
        cancellation.cancel();
        assert!(call.await.unwrap().is_err());
        assert!(!ids.iter().any(is_running));
    }

    #[tokio::test]
    async fn dropping_a_run_ends_the_whole_tree() {
        let lab = Lab::new(json!({}));
        let (argv, stop) = (["sh", "-c", FAMILY].map(String::from), Default::default());
        let ids = tokio::select! {
            ended = lab.service.launcher().run(&argv, &stop) => panic!("it ended: {ended:?}"),
            ids = lab.lines("pids", 4) => ids,
        };
        until(|| !ids.iter().any(is_running)).await;
    }

    #[tokio::test]
    async fn a_command_can_clean_up_before_it_is_killed() {
        let text = "trap 'echo bye; rm lock' TERM; echo >lock; sleep 120 & wait";
        let lab = Lab::new(json!({"t": {"argv": script(text)}}));
        let (call, cancellation) = lab.start("t", json!({}));
        lab.lines("lock", 1).await;
        cancellation.cancel();
        assert!(call.await.unwrap().is_err());
        assert!(!lab.path("lock").exists());
    }

    #[tokio::test]
    async fn a_background_process_that_keeps_the_output_open_is_ended() {
        let lab = Lab::new(json!({"t": {"argv": script("sleep 120 & printf $!")}}));
        let result = lab.call("t", json!({})).await;
        assert!(!result.is_error() && !is_running(&result.to_text()), "{result:?}");
    }
}
