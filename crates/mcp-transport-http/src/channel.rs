// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The messages of one stream, from the server to whichever connection carries it now.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use mcp_core::Outbox;

use crate::lock;

/// How much of what was sent is kept, since a connection that breaks may have lost it. The last
/// message is kept whatever its size.
const HISTORY_BYTES: usize = 16 << 10;

/// A bounded queue of messages, numbered from 1.
#[derive(Debug)]
pub(crate) struct Channel {
    state: Mutex<State>,
    max_backlog_bytes: usize,
    skips_repeats: bool,
}

#[derive(Debug, Default)]
struct State {
    unsent: VecDeque<Bytes>,
    unsent_bytes: usize,
    sent: VecDeque<Bytes>,
    sent_bytes: usize,
    last_sent: u64,
    is_finished: bool,
    reader: u64,
    waker: Option<Waker>,
}

/// Takes a channel's messages, until a newer reader takes over.
#[derive(Debug)]
pub(crate) struct Reader {
    channel: Arc<Channel>,
    pub(crate) serial: u64,
    /// The number of the last message that the client has.
    pub(crate) position: u64,
}

impl Channel {
    /// For one request. With a limit of zero it takes nothing but the reply.
    pub(crate) fn new(max_backlog_bytes: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), max_backlog_bytes, skips_repeats: false })
    }

    /// For changes, where one that still waits need not be said again.
    pub(crate) fn for_changes(max_backlog_bytes: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), max_backlog_bytes, skips_repeats: true })
    }

    /// Ends the channel after `last`, which is queued whatever the backlog.
    pub(crate) fn finish(&self, last: Option<Bytes>) {
        let mut state = lock(&self.state);
        last.into_iter().for_each(|json| state.push(json));
        state.is_finished = true;
        state.wake();
    }

    pub(crate) fn is_finished(&self) -> bool {
        lock(&self.state).is_finished
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.state).unsent.is_empty()
    }

    pub(crate) fn held_bytes(&self) -> usize {
        let state = lock(&self.state);
        state.sent_bytes + state.unsent_bytes
    }

    /// Ready once a message waits. For use before there is a reader.
    pub(crate) fn poll_has_message(&self, task: &Context<'_>) -> Poll<()> {
        let mut state = lock(&self.state);
        if state.unsent.is_empty() {
            state.waker = Some(task.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    /// Reads what is unsent or, as far as it is kept, all that came `after` that message.
    pub(crate) fn read(self: &Arc<Self>, after: Option<u64>) -> Reader {
        let mut state = lock(&self.state);
        while after.is_some_and(|after| after < state.last_sent)
            && let Some(json) = state.sent.pop_back()
        {
            state.sent_bytes -= json.len();
            state.unsent_bytes += json.len();
            state.unsent.push_front(json);
            state.last_sent -= 1;
        }
        state.reader += 1;
        state.wake();
        Reader { channel: self.clone(), serial: state.reader, position: state.last_sent }
    }
}

impl Outbox for Channel {
    fn send(&self, json: Vec<u8>) -> bool {
        let mut state = lock(&self.state);
        if state.is_finished || state.unsent_bytes >= self.max_backlog_bytes {
            return false;
        }
        if !(self.skips_repeats && state.unsent.iter().any(|waiting| *waiting == json)) {
            state.push(json.into());
            state.wake();
        }
        true
    }
}

impl Reader {
    pub(crate) fn channel(&self) -> &Channel {
        &self.channel
    }

    pub(crate) fn poll_next(&mut self, task: &Context<'_>) -> Poll<Option<Bytes>> {
        let mut state = lock(&self.channel.state);
        if state.reader != self.serial || (state.is_finished && state.unsent.is_empty()) {
            return Poll::Ready(None);
        }
        let Some(json) = state.unsent.pop_front() else {
            state.waker = Some(task.waker().clone());
            return Poll::Pending;
        };
        state.unsent_bytes -= json.len();
        state.sent_bytes += json.len();
        while state.sent_bytes > HISTORY_BYTES
            && let Some(oldest) = state.sent.pop_front()
        {
            state.sent_bytes -= oldest.len();
        }
        state.sent.push_back(json.clone());
        state.last_sent += 1;
        self.position = state.last_sent;
        Poll::Ready(Some(json))
    }
}

impl State {
    fn push(&mut self, json: Bytes) {
        self.unsent_bytes += json.len();
        self.unsent.push_back(json);
    }

    fn wake(&mut self) {
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}
