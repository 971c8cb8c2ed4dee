// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Slow calls, cancellation, and the ways in which a client leaves.

use std::io::{Seek, Write};

use serde_json::json;

use crate::client::{Channel, Client};
use crate::wire::{Era, FOR_EVER, Reply, cancel};

cases! {
    fn slow_call_does_not_block(client) {
        client.send(client.era.sleep(2, FOR_EVER));
        client.ask(client.era.echo(1, "hi")).says(1, "hi");
        client.send(cancel(2));
    }

    // Had the first gone on, it would have ended before the second.
    fn cancelled_call_gets_no_reply(client) {
        client.send(client.era.sleep(1, 500) + &cancel(1) + &client.era.sleep(2, 600));
        client.reply().says(2, "slept");
    }

    // More calls than may be in flight, so any that went on would shut the last one out.
    fn cancelled_work_stops(client) {
        for id in 1..=1500 {
            client.send(client.era.sleep(id, FOR_EVER) + &cancel(id));
        }
        client.ask(client.era.sleep("last", 1)).says("last", "slept");
    }

    fn exits_at_end_of_input(client) {
        client.close_input();
        assert_eq!(client.line(), b"");
    }

    fn last_line_without_newline(client) {
        client.send(client.era.echo(1, "hi").trim_end());
        client.close_input();
        client.reply().says(1, "hi");
    }

    fn end_of_input_with_a_call_in_flight(client) {
        client.send(client.era.sleep(1, 200));
        client.close_input();
        client.reply().says(1, "slept");
    }

    // Its input stays open, so only the failed write can end it.
    fn exits_when_its_output_is_closed(client) {
        client.close_output();
        // A child that another test is starting may hold the closed end for a moment, and then the
        // first reply is still taken.
        client.repeat_until_it_stops_reading(client.era.echo(1, "hi"));
    }
}

/// The subscription is over before the call is, so it cannot be what the exit waits for.
#[test]
fn an_open_subscription_does_not_delay_the_exit() {
    Client::run(Era::Stateless, Channel::Pipes, |client| {
        let filter = json!({"notifications": {"toolsListChanged": true}});
        let reply = client.ask(client.era.request("watch", "subscriptions/listen", filter));
        assert_eq!(reply.0["method"], "notifications/subscriptions/acknowledged");
        client.send(client.era.sleep(1, 2000));
        client.close_input();

        let lines = std::iter::repeat_with(|| client.line()).take_while(|line| !line.is_empty());
        let rest: Vec<_> = lines.map(|line| Reply::parse(&line)).collect();
        assert!(rest.iter().any(|reply| reply.0["id"] == "watch"), "{rest:?}");
        rest.last().unwrap().says(1, "slept");
    });
}

#[test]
fn input_from_a_regular_file() {
    for era in [Era::Handshake, Era::Stateless] {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all((era.greeting() + &era.echo(1, "hi")).as_bytes()).unwrap();
        file.rewind().unwrap();
        let mut client = Client::start_reading(era, Channel::Pipes, file);
        client.expect_greeting();
        client.reply().says(1, "hi");
        client.expect_clean_exit();
    }
}
