// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The client against this workspace's server, in every revision.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_catalog::{
    Cancellation, Change, LogLevel, LogMessage, Object, Progress, Question, ToolResult,
};
use mcp_client::{Client, ErrorKind, Options, Request, Revision, Round, Transport};
use mcp_core::Server;
use mcp_registry::{Call, Command, Registry};
use serde_json::json;

use crate::{PATIENCE, heard_changes, object, options, options_with, soon};

const BOTH_ERAS: [Revision; 2] = [Revision::V2025_11_25, Revision::V2026_07_28];

fn command(name: &str) -> Command {
    Command::new(name).input_schema(json!({"type": "object"})).read_only()
}

fn tools() -> Registry {
    let tools = Registry::new();
    let echo = |arguments: Object, _| async move { arguments["text"].as_str().unwrap().to_owned() };
    tools.add_raw(command("echo"), echo).unwrap();
    let greet = |_, call: Call<()>| async move {
        let schema =
            json!({"type": "object", "properties": {"name": {"type": "string", "default": "Ada"}}});
        let first = call.ask("first", Question::form("First name?", schema.clone())).await?;
        let last = call.ask("last", Question::form("Last name?", schema)).await?;
        let [first, last] = [&first, &last].map(|answer| answer.value("name").unwrap().to_string());
        Ok::<_, mcp_catalog::Error>(format!("{first} {last}"))
    };
    tools.add_raw(command("greet"), greet).unwrap();
    let work = |_, call: Call<()>| async move {
        call.progress(Progress::new(1).with_total(2));
        call.log(LogMessage::new(LogLevel::Debug, "too low"));
        call.log(LogMessage::new(LogLevel::Error, "heard"));
        "done"
    };
    tools.add_raw(command("work"), work).unwrap();
    tools
}

async fn connect(tools: &Registry, options: Options) -> Client {
    let server = Server::builder("real", "2", tools.clone(), tools.clone()).logging().page_size(2);
    serve(server.build(), options).await
}

async fn serve(server: Server, options: Options) -> Client {
    let ((from_client, to_server), (from_server, to_client)) =
        (tokio::io::duplex(1000), tokio::io::duplex(1000));
    let transport = mcp_transport_stdio::Transport::new();
    tokio::spawn(transport.serve_on(from_client, to_client, server, ()));
    Client::connect(Transport::streams(from_server, to_server), options).await.unwrap()
}

#[tokio::test]
async fn lists_in_pages_and_calls_in_every_revision() {
    for &revision in Revision::ALL {
        let client = connect(&tools(), options().with_revision(revision)).await;
        assert_eq!((client.server().revision(), client.server().name()), (revision, Some("real")));
        let listing = client.list_tools().await.unwrap();
        let names: Vec<_> = listing.items.iter().map(|tool| tool.name()).collect();
        assert_eq!(names, ["echo", "greet", "work"]);
        let result = client.call_tool("echo", json!({"text": "a\nb"})).await.unwrap();
        assert_eq!(result, ToolResult::text("a\nb"));
        let error = client.call_tool("nothing", json!({})).await.unwrap_err();
        assert_eq!((error.kind(), error.may_have_acted()), (ErrorKind::Reply, false));
        client.ping().await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn overlapping_calls_each_get_their_own_reply() {
    let client = connect(&tools(), crate::options_with(|limits| limits.in_flight = 50)).await;
    assert_eq!(client.server().revision(), Revision::V2026_07_28);
    let mut calls = tokio::task::JoinSet::new();
    for n in 0..500 {
        let (client, text) = (client.clone(), format!("{n} ").repeat(n));
        calls.spawn(async move {
            assert_eq!(
                client.call_tool("echo", json!({"text": text})).await.unwrap().to_text(),
                text
            );
        });
    }
    calls.join_all().await;
}

#[tokio::test]
async fn a_handler_answers_in_both_eras_and_defaults_are_filled_in() {
    for revision in BOTH_ERAS {
        let options =
            options().with_revision(revision).with_capabilities(json!({"elicitation": {}}));
        let options = options.with_handler(|question| async move {
            Ok(match question.param("message").unwrap() == "Last name?" {
                true => json!({"action": "accept", "content": {"name": "Byron"}}),
                false => json!({"action": "accept"}),
            })
        });
        let result = connect(&tools(), options).await.call_tool("greet", json!({})).await.unwrap();
        assert_eq!(result.to_text(), r#""Ada" "Byron""#);
    }
}

#[tokio::test]
async fn a_proxy_relays_one_round_at_a_time_in_both_eras() {
    for revision in BOTH_ERAS {
        let options =
            options().with_revision(revision).with_capabilities(json!({"elicitation": {}}));
        let client = connect(&tools(), options).await;
        let request = Request::call_tool("greet", json!({}));
        let mut round = client.round(request.clone()).await.unwrap();
        for name in ["A", "B"] {
            let Round::Asked(asked) = round else { panic!("{round:?}") };
            assert_eq!(asked.is_live(), !revision.is_stateless());
            let key = asked.questions().keys().next().unwrap();
            let answers = object(json!({key: {"action": "accept", "content": {"name": name}}}));
            round = match asked.is_live() {
                true => asked.answer(answers).await.unwrap(),
                false => client
                    .round(request.clone().with_answers(answers, asked.state()))
                    .await
                    .unwrap(),
            };
        }
        let Round::Done(result) = round else { panic!("{round:?}") };
        assert_eq!(result, object(crate::text(r#""A" "B""#)));
    }
}

#[tokio::test]
async fn progress_and_logs_reach_their_request() {
    for revision in BOTH_ERAS {
        let client = connect(&tools(), options().with_revision(revision)).await;
        if !revision.is_stateless() {
            client
                .send(Request::new("logging/setLevel").with_param("level", "debug"))
                .await
                .unwrap();
        }
        let heard = Arc::new(Mutex::new(Vec::new()));
        let (progress, logs) = (heard.clone(), heard.clone());
        let request = Request::call_tool("work", json!({}))
            .with_progress(move |report| progress.lock().unwrap().push(json!(report.total)))
            .with_logs(LogLevel::Info, move |log| logs.lock().unwrap().push(log.data));
        client.send(request).await.unwrap();
        assert_eq!(*heard.lock().unwrap(), [json!(2.0), json!("heard")]);
    }
}

#[tokio::test]
async fn dropping_a_call_stops_the_work() {
    struct Stopped(Cancellation);
    impl Drop for Stopped {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    for revision in BOTH_ERAS {
        let (tools, started, stopped) = (tools(), Cancellation::new(), Cancellation::new());
        let signals = (started.clone(), stopped.clone());
        let hang = move |_, _| {
            signals.0.cancel();
            let stopped = Stopped(signals.1.clone());
            async move {
                let _stopped = stopped;
                std::future::pending::<String>().await
            }
        };
        tools.add_raw(command("hang"), hang).unwrap();
        let client = connect(&tools, options().with_revision(revision)).await;
        assert!(started.unless_cancelled(client.call_tool("hang", json!({}))).await.is_none());
        soon(stopped.cancelled()).await;
    }
}

#[tokio::test]
async fn a_changed_list_is_announced() {
    for revision in BOTH_ERAS {
        let (tools, (changes, _listening, mut heard)) = (tools(), heard_changes());
        let client = connect(&tools, options().with_revision(revision).with_changes(changes)).await;
        assert_eq!(client.list_tools().await.unwrap().items.len(), 3);
        tools.remove("work");
        assert_eq!(soon(heard.recv()).await, Some(Change::Tools));
        assert_eq!(client.list_tools().await.unwrap().items.len(), 2);
    }
}

#[tokio::test]
async fn a_handler_alone_is_asked_to_fill_in_forms() {
    for revision in BOTH_ERAS {
        let options = options().with_handler(|_| async { Ok(json!({"action": "accept"})) });
        let client = connect(&tools(), options.with_revision(revision)).await;
        let result = client.call_tool("greet", json!({})).await.unwrap();
        assert_eq!(result.to_text(), r#""Ada" "Ada""#);
    }
}

/// A server whose tool `slow` is a task. It asks for a name, and then waits for `release`.
async fn with_tasks(release: &Cancellation, limit: Duration) -> Client {
    let (tools, release) = (Registry::new(), release.clone());
    let slow = move |_, call: Call<()>| {
        let release = release.clone();
        async move {
            let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
            let answer = call.ask("name", Question::form("Name?", schema)).await?;
            release.cancelled().await;
            Ok::<_, mcp_catalog::Error>(answer.value("name").unwrap().to_string())
        }
    };
    tools.add_raw(command("slow").task_only().cancellable().timeout(PATIENCE), slow).unwrap();
    let tasks = mcp_core::Tasks::new().poll_interval(Duration::from_millis(10));
    let server = Server::builder("real", "2", tools.clone(), tools).tasks(tasks).build();
    let options = options_with(|limits| limits.request_timeout = limit)
        .with_tasks()
        .with_handler(|_| async { Ok(json!({"action": "accept", "content": {"name": "Ada"}})) });
    serve(server, options).await
}

#[tokio::test(start_paused = true)]
async fn a_task_outlasts_the_limit_on_a_request() {
    let (release, limit) = (Cancellation::new(), Duration::from_secs(1));
    let client = with_tasks(&release, limit).await;
    let (result, ()) = tokio::join!(client.call_tool("slow", json!({})), async {
        tokio::time::sleep(3 * limit).await;
        release.cancel();
    });
    assert_eq!(result.unwrap(), ToolResult::text(r#""Ada""#));
}

#[tokio::test]
async fn a_task_is_found_again_by_its_id_and_can_be_cancelled() {
    let release = Cancellation::new();
    let client = with_tasks(&release, PATIENCE).await;
    let start = async || match client.round(Request::call_tool("slow", json!({}))).await.unwrap() {
        Round::Task(task) => task.id().to_owned(),
        other => panic!("{other:?}"),
    };
    let (kept, cancelled) = (client.task(&start().await), client.task(&start().await));
    cancelled.cancel().await.unwrap();
    assert_eq!(cancelled.wait().await.unwrap_err().kind(), ErrorKind::Cancelled);
    release.cancel();
    assert_eq!(kept.wait().await.unwrap()["content"][0]["text"], r#""Ada""#);
    assert_eq!(client.task("unknown").wait().await.unwrap_err().kind(), ErrorKind::Reply);
}
