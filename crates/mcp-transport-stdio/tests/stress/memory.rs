// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a client cannot make the server hold.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;

use crate::client::{Channel, Client};
use crate::wire::{Era, FOR_EVER, INVALID_REQUEST, cancel};

const PEAK: &str = "VmHWM:";
const MAX_GROWTH_KIB: u64 = 64 << 10;

cases! {
    fn line_of_256_mib(client) {
        let before = client.memory_kib(PEAK);
        let mib = vec![b'x'; 1 << 20];
        for _ in 0..256 {
            client.send(&mib);
        }
        client.ask("\n").is_error((), INVALID_REQUEST);
        let growth = client.memory_kib(PEAK) - before;
        assert!(growth < MAX_GROWTH_KIB, "grew by {growth} KiB");
    }

    // The server pushes back, stays small, and loses no reply.
    fn client_stops_reading(client) {
        let before = client.memory_kib(PEAK);
        let text = "x".repeat(1000);
        let (mut unanswered, mut unsent) = (HashSet::new(), Vec::new());
        while unsent.is_empty() {
            let id = unanswered.len() as u64;
            assert!(id < 200_000, "the server never pushed back");
            unanswered.insert(id);
            let request = client.era.echo(id, &text);
            unsent = client.offer(request.as_bytes(), Duration::from_secs(1)).to_vec();
        }
        let growth = client.memory_kib(PEAK) - before;
        assert!(growth < MAX_GROWTH_KIB, "grew by {growth} KiB");

        while !unanswered.is_empty() {
            // With one request left, its reply waits on the rest of it.
            if unanswered.len() == 1 {
                client.send(std::mem::take(&mut unsent));
            }
            let reply = client.reply();
            let id = reply.0["id"].as_u64().unwrap();
            reply.says(id, &text);
            assert!(unanswered.remove(&id), "a second reply to {id}");
        }
    }
}

/// `cargo xtask bench footprint` makes a million calls; a debug build has time for fewer.
#[test]
fn many_calls_leave_memory_flat() {
    for era in [Era::Handshake, Era::Stateless] {
        Client::run(era, Channel::Pipes, |client| {
            let rounds = (0..=1600).map(|round| {
                calls_of_every_ending(client, round);
                client.memory_kib("RssAnon:")
            });
            // Each new peak in concurrency adds a step, for longer on a loaded machine. A leak adds
            // to every stretch: 25 KiB, if one kind of call lost the smallest allocation.
            let mut sizes = Vec::new();
            let has_settled = rounds.step_by(40).any(|size| {
                sizes.push(size);
                sizes.iter().nth_back(3).is_some_and(|earlier| size <= earlier + 24)
            });
            assert!(has_settled, "KiB after every 4,000 calls: {sizes:?}");
        });
    }
}

/// Twenty each of calls that end at once, end later, are invalid, are unknown and are cancelled.
fn calls_of_every_ending(client: &mut Client, round: u64) {
    let era = client.era;
    let five = |id: u64| {
        era.echo(id, "hi")
            + &era.sleep(id + 1, 1)
            + &era.call(id + 2, "echo", json!({"text": id}))
            + &era.call(id + 3, &format!("no_such_{id}"), json!({}))
            + &era.sleep(id + 4, FOR_EVER)
            + &cancel(id + 4)
    };
    client.send((round * 100..).step_by(5).take(20).map(five).collect::<String>());
    for _ in 0..80 {
        let reply = client.reply();
        match reply.0["id"].as_u64().unwrap() {
            id if id % 5 == 0 => reply.says(id, "hi"),
            id if id % 5 == 1 => reply.says(id, "slept"),
            _ => reply.is_refusal(),
        }
    }
}
