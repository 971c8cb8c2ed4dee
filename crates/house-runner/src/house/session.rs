// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The task that owns the connection: it loads the house, follows it, and carries requests.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout};

use super::socket::{Address, Socket, kind};
use super::{Outage, Shared};

const LONGEST_RETRY: Duration = Duration::from_secs(4);
/// The pauses before the house is dialled again. Each is twice the one before.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(LONGEST_RETRY)
    .without_max_times();
/// Each failed login notifies the owner, and counts towards Home Assistant's ban of this address.
const BAD_TOKEN_RETRY: Duration = Duration::from_mins(15);
/// After this much silence a ping must be answered, or the link is taken for dead.
const IDLE: Duration = Duration::from_secs(15);
/// An integration that loads changes many things at once.
const DEBOUNCE: Duration = Duration::from_millis(100);

const STATE_CHANGED: &str = "state_changed";
/// The events that make a part out of date.
const EVENTS: [(&str, Part); 8] = [
    ("service_registered", Part::Services),
    ("service_removed", Part::Services),
    ("component_loaded", Part::Texts),
    ("entity_registry_updated", Part::Entities),
    ("device_registry_updated", Part::Devices),
    ("area_registry_updated", Part::Areas),
    ("floor_registry_updated", Part::Floors),
    ("core_config_updated", Part::Config),
];

/// A command for Home Assistant. `reply` is dropped if the connection is, and nothing is resent.
pub(super) struct Request {
    pub(super) command: Value,
    pub(super) reply: oneshot::Sender<Value>,
}

/// What Home Assistant is asked for when a session starts, in this order. The states come last, so that
/// no entity is known before its place is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Services,
    Texts,
    Entities,
    Devices,
    Areas,
    Floors,
    Config,
    States,
}

enum Awaited {
    Caller(oneshot::Sender<Value>),
    Part(Part),
    Subscription,
}

struct Session<'a> {
    socket: Socket,
    shared: &'a Shared,
    last_id: u64,
    awaited: BTreeMap<u64, Awaited>,
    stale: BTreeSet<Part>,
    /// The latest state of each entity that may be new, until the registries have said where it is.
    /// It would seem to be nowhere, and so escape an exclusion or a `critical` that names its area.
    unplaced: BTreeMap<String, Value>,
    /// When to ask for the stale parts and publish the tools.
    refresh_at: Option<Instant>,
}

pub(super) async fn keep_connected(
    address: Address,
    shared: Arc<Shared>,
    mut requests: mpsc::Receiver<Request>,
) {
    let mut retries = BACKOFF.build();
    loop {
        let outage = match Session::start(&address, &shared).await {
            Ok(mut session) => {
                retries = BACKOFF.build();
                let Err(outage) = session.serve(&mut requests, address.timeout).await;
                outage
            }
            Err(outage) => outage,
        };
        let retry = retries.next().unwrap_or(LONGEST_RETRY);
        let pause = if outage == Outage::BadToken { BAD_TOKEN_RETRY } else { retry };
        shared.publish_outage(outage);
        // Each request is dropped, so that its caller fails at once.
        let _ = timeout(pause, async { while requests.recv().await.is_some() {} }).await;
    }
}

impl<'a> Session<'a> {
    async fn start(address: &Address, shared: &'a Shared) -> Result<Self, Outage> {
        let socket = Socket::open(address).await?;
        let mut session = Self {
            socket,
            shared,
            last_id: 0,
            awaited: BTreeMap::new(),
            stale: BTreeSet::new(),
            unplaced: BTreeMap::new(),
            refresh_at: None,
        };
        timeout(address.timeout, session.load())
            .await
            .map_err(|_| Outage::Silent(address.timeout))??;
        shared.publish();
        Ok(session)
    }

    /// Subscribes before it reads, so that no change falls between the two.
    async fn load(&mut self) -> Result<(), Outage> {
        for event in EVENTS.map(|(event, _)| event).into_iter().chain([STATE_CHANGED]) {
            self.send(
                json!({"type": "subscribe_events", "event_type": event}),
                Some(Awaited::Subscription),
            )
            .await?;
        }
        self.stale.extend(EVENTS.map(|(_, part)| part).into_iter().chain([Part::States]));
        self.ask_for_stale_parts().await?;
        while !self.awaited.is_empty() {
            let message = self.socket.receive().await?;
            self.handle(message)?;
        }
        Ok(())
    }

    async fn serve(
        &mut self,
        requests: &mut mpsc::Receiver<Request>,
        ping_timeout: Duration,
    ) -> Result<Infallible, Outage> {
        let (mut quiet_until, mut has_pinged) = (Instant::now() + IDLE, false);
        loop {
            tokio::select! {
                message = self.socket.receive() => {
                    (quiet_until, has_pinged) = (Instant::now() + IDLE, false);
                    self.handle(message?)?;
                }
                Some(request) = requests.recv() => self.forward(request).await?,
                () = sleep_until(self.refresh_at.unwrap_or(quiet_until)), if self.refresh_at.is_some() => {
                    self.refresh_at = None;
                    self.shared.publish();
                    self.ask_for_stale_parts().await?;
                }
                () = sleep_until(quiet_until) => {
                    if has_pinged {
                        return Err(Outage::Silent(ping_timeout));
                    }
                    (quiet_until, has_pinged) = (Instant::now() + ping_timeout, true);
                    self.send(json!({"type": "ping"}), None).await?;
                }
            }
        }
    }

    async fn forward(&mut self, request: Request) -> Result<(), Outage> {
        self.awaited
            .retain(|_, awaited| !matches!(awaited, Awaited::Caller(reply) if reply.is_closed()));
        if request.reply.is_closed() {
            return Ok(());
        }
        self.send(request.command, Some(Awaited::Caller(request.reply))).await
    }

    async fn ask_for_stale_parts(&mut self) -> Result<(), Outage> {
        while let Some(part) = self.stale.pop_first() {
            self.send(part.command(), Some(Awaited::Part(part))).await?;
        }
        Ok(())
    }

    async fn send(&mut self, mut command: Value, awaited: Option<Awaited>) -> Result<(), Outage> {
        self.last_id += 1;
        if let Some(command) = command.as_object_mut() {
            command.insert("id".to_owned(), self.last_id.into());
        }
        self.awaited.extend(awaited.map(|awaited| (self.last_id, awaited)));
        self.socket.send(&command).await
    }

    fn handle(&mut self, mut message: Value) -> Result<(), Outage> {
        if kind(&message) == "event" {
            self.follow(message.get("event").unwrap_or(&Value::Null));
            return Ok(());
        }
        let has_succeeded = message.get("success") == Some(&Value::Bool(true));
        match message.get("id").and_then(Value::as_u64).and_then(|id| self.awaited.remove(&id)) {
            Some(Awaited::Caller(reply)) => drop(reply.send(message)),
            Some(Awaited::Part(part)) if has_succeeded => {
                self.store(part, message.get_mut("result").map(Value::take).unwrap_or_default());
            }
            Some(Awaited::Part(Part::States | Part::Services) | Awaited::Subscription)
                if !has_succeeded =>
            {
                return Err(Outage::Unexpected(
                    "it would not tell its states and services".to_owned(),
                ));
            }
            // A house without the frontend has no texts, and one without `config` no areas.
            _ => {}
        }
        if !self.unplaced.is_empty() && self.knows_places() {
            for (id, state) in std::mem::take(&mut self.unplaced) {
                self.set_state(&id, &state);
            }
        }
        Ok(())
    }

    /// Whether the registries have been read since they last changed.
    fn knows_places(&self) -> bool {
        let is_awaited = |it: &Awaited| matches!(it, Awaited::Part(part) if part.tells_places());
        !self.stale.iter().any(|part| part.tells_places()) && !self.awaited.values().any(is_awaited)
    }

    fn follow(&mut self, event: &Value) {
        let kind = event.get("event_type").and_then(Value::as_str);
        if let Some((_, part)) = EVENTS.iter().find(|(name, _)| Some(*name) == kind) {
            self.stale.insert(*part);
            self.refresh_soon();
        } else if let Some(id) = event.pointer("/data/entity_id").and_then(Value::as_str) {
            let state = event.pointer("/data/new_state").unwrap_or(&Value::Null);
            let is_new = self.unplaced.contains_key(id) || self.shared.house().entity(id).is_none();
            if is_new && !self.knows_places() {
                self.unplaced.insert(id.to_owned(), state.clone());
            } else {
                self.set_state(id, state);
            }
        }
    }

    fn set_state(&mut self, id: &str, state: &Value) {
        if self.shared.house().set_state(id, state) {
            self.refresh_soon();
        }
        self.shared.states.send_replace(());
    }

    fn store(&mut self, part: Part, result: Value) {
        let mut house = self.shared.house();
        match part {
            Part::States => house.set_states(&result),
            Part::Services => house.set_services(result),
            Part::Texts => house.set_texts(result),
            Part::Entities => house.set_entity_registry(&result),
            Part::Devices => house.set_device_registry(&result),
            Part::Areas => house.set_area_registry(&result),
            Part::Floors => house.set_floor_registry(&result),
            Part::Config => house.set_config(&result),
        }
        drop(house);
        self.refresh_soon();
    }

    fn refresh_soon(&mut self) {
        self.refresh_at.get_or_insert_with(|| Instant::now() + DEBOUNCE);
    }
}

impl Part {
    fn tells_places(self) -> bool {
        matches!(self, Self::Entities | Self::Devices | Self::Areas | Self::Floors)
    }

    fn command(self) -> Value {
        match self {
            Self::States => json!({"type": "get_states"}),
            Self::Services => json!({"type": "get_services"}),
            Self::Texts => {
                json!({"type": "frontend/get_translations", "language": "en", "category": "services"})
            }
            Self::Entities => json!({"type": "config/entity_registry/list"}),
            Self::Devices => json!({"type": "config/device_registry/list"}),
            Self::Areas => json!({"type": "config/area_registry/list"}),
            Self::Floors => json!({"type": "config/floor_registry/list"}),
            Self::Config => json!({"type": "get_config"}),
        }
    }
}
