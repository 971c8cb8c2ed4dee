// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use http::Method;
use mcp_transport_http::Transport;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::support::{Headers, Host, call, seconds, stateless, text, with_progress};

#[tokio::test(start_paused = true)]
async fn progress_comes_before_the_reply_on_the_requests_own_stream() {
    let host = Host::new(Transport::new());
    let session = host.open("ada", "2025-06-18").await;
    let slow = with_progress(call("read", 1));
    for request in [session.post(slow.clone()), stateless(slow.clone())] {
        let messages = host.stream(request).await.rest().await;
        let steps = messages.iter().map(|message| message["params"]["progress"].as_f64());
        assert_eq!(steps.collect::<Vec<_>>(), [Some(1.0), Some(2.0), None]);
        assert_eq!(text(&messages[2]), "took 1");
    }
    let (_, reply) = host.json(session.post(slow).with("accept", "application/json")).await;
    assert_eq!(text(&reply), "took 1");
}

#[tokio::test(start_paused = true)]
async fn a_long_silence_becomes_a_stream_of_comments() {
    let (host, start) = (Host::new(Transport::new()), Instant::now());
    let mut stream = host.stream(stateless(call("read", 40))).await;
    for second in [15, 30] {
        assert_eq!(
            (stream.event().await.unwrap().as_str(), start.elapsed()),
            (":", seconds(second))
        );
    }
    assert_eq!(text(&stream.rest().await[0]), "took 40");
}

#[tokio::test(start_paused = true)]
async fn only_2025_11_25_streams_open_with_an_empty_event() {
    let host = Host::new(Transport::new());
    for (revision, is_primed) in [("2025-11-25", true), ("2025-06-18", false)] {
        let session = host.open("ada", revision).await;
        let mut stream = host.stream(session.post(with_progress(call("read", 1)))).await;
        assert_eq!(stream.event().await.unwrap().ends_with("data:"), is_primed);
        assert!(stream.last_id.is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_goes_out_on_the_stream_and_its_answer_is_posted() {
    let host = Host::new(Transport::new());
    let session = host.open("ada", "2025-11-25").await;
    let mut stream = host.stream(session.post(call("ask", 0))).await;
    let question = stream.message().await.unwrap();
    assert_eq!(question["method"], "roots/list");
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"roots": [{"uri": "file:///a"}]}});
    assert_eq!(host.status(session.post(answer)).await, 202);
    assert_eq!(text(&stream.rest().await[0]), "file:///a");
}

#[tokio::test(start_paused = true)]
async fn changes_wait_for_the_get_stream_and_go_to_the_newest() {
    let host = Host::new(Transport::new());
    let session = host.open("ada", "2025-11-25").await;
    host.tools.remove("who");
    host.tools.remove("ask");
    let mut first = host.stream(session.bare(Method::GET)).await;
    assert_eq!(first.message().await.unwrap()["method"], "notifications/tools/list_changed");

    let second = host.stream(session.bare(Method::GET)).await;
    host.tools.remove("read");
    host.send(session.bare(Method::DELETE)).await;
    assert_eq!((first.rest().await.len(), second.rest().await.len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_broken_stream_resumes_after_the_last_event_that_arrived() {
    let host = Host::new(Transport::new());
    let (session, other) =
        (host.open("ada", "2025-11-25").await, host.open("ada", "2025-11-25").await);
    let mut broken = host.stream(session.post(with_progress(call("read", 10)))).await;
    broken.event().await;
    let primer = broken.last_id.clone().unwrap();
    broken.message().await;
    let first_step = broken.last_id.take().unwrap();
    drop(broken);

    let resume = |id: &str| session.bare(Method::GET).with("last-event-id", id);
    let rest = host.stream(resume(&first_step)).await.rest().await;
    assert_eq!((rest.len(), text(&rest[1])), (2, "took 10"));
    assert_eq!(host.stream(resume(&primer)).await.rest().await[1..], rest);
    assert_eq!(host.log(), ["began", "finished"]);

    assert_eq!(host.status(other.bare(Method::GET).with("last-event-id", &primer)).await, 400);
    assert_eq!(host.status(resume("nonsense")).await, 400);
    sleep(seconds(61)).await;
    assert_eq!(host.status(resume(&primer)).await, 400);
}

#[tokio::test(start_paused = true)]
async fn an_ended_stream_is_kept_only_within_the_budget() {
    let host = Host::new(Transport::new().max_resume_bytes(0));
    let session = host.open("ada", "2025-11-25").await;
    let mut stream = host.stream(session.post(with_progress(call("read", 1)))).await;
    stream.event().await;
    sleep(seconds(2)).await;
    let resume = session.bare(Method::GET).with("last-event-id", stream.last_id.as_ref().unwrap());
    assert_eq!(host.status(resume).await, 400);
    assert_eq!(stream.rest().await.len(), 3);
}
