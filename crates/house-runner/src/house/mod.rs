// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A `house` service: one connection to Home Assistant, and the calls that go over it.
//!
//! It speaks the WebSocket API alone. Unlike the REST one, that gives reasons for refusals, tells
//! of changes, and shows areas to a user who is no administrator.

mod actions;
mod reads;
mod session;
mod socket;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use authority::Risk;
use house_tools::{House, HouseSettings, HouseTool, Sight};
use mcp_catalog::{Object, ToolResult};
use mcp_registry::ErrorCode;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

pub use self::actions::Acted;
use self::session::Request;
use self::socket::Address;
pub use self::socket::Outage;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Callers wait for room beyond this, within their timeout.
const MAX_UNSENT_REQUESTS: usize = 64;

/// A house's tools, kept up to date. Dropping it closes the connection.
#[derive(Debug)]
pub struct HouseService {
    shared: Arc<Shared>,
    requests: mpsc::Sender<Request>,
    timeout: Duration,
    _connection: AbortOnDropHandle<()>,
}

/// What is known of a house. The default is that of one that is being connected to.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HouseView {
    /// The last known tools. They stay while the house is down.
    pub tools: Option<Arc<[HouseTool]>>,
    /// What they were made from. For Housekey's own crates only.
    #[doc(hidden)]
    pub blueprint: Option<Arc<House>>,
    /// The globs that matched no entity then.
    pub unmatched_globs: Vec<String>,
    /// Why the house cannot be used now.
    pub outage: Option<Outage>,
}

#[derive(Debug)]
struct Shared {
    house: Mutex<House>,
    view: watch::Sender<HouseView>,
    /// Ticks when an entity changes.
    states: watch::Sender<()>,
}

/// A call that Home Assistant did not answer. It converts to the result for the model.
#[derive(Clone, Debug)]
pub struct Unanswered {
    outage: Outage,
    /// The action that was sent, in plain words.
    sent: Option<String>,
}

impl HouseService {
    /// Connects in the background, and again whenever the connection is lost.
    ///
    /// `timeout_ms` bounds connecting and each request. If it is unset or zero, that is 30 s.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn connect(settings: &HouseSettings, token: &str, timeout_ms: Option<u64>) -> Self {
        Self::connect_with_tls(settings, token, timeout_ms, None)
    }

    /// The same with the TLS configuration that `ca_file` comes to, which this crate does not read.
    /// For Housekey's own crates only.
    #[doc(hidden)]
    pub fn connect_with_tls(
        settings: &HouseSettings,
        token: &str,
        timeout_ms: Option<u64>,
        tls: Option<Arc<rustls::ClientConfig>>,
    ) -> Self {
        let timeout = match timeout_ms {
            None | Some(0) => DEFAULT_TIMEOUT,
            Some(milliseconds) => Duration::from_millis(milliseconds),
        };
        let shared = Arc::new(Shared {
            house: Mutex::new(House::new(settings.clone())),
            view: watch::Sender::default(),
            states: watch::Sender::default(),
        });
        let (requests, unsent) = mpsc::channel(MAX_UNSENT_REQUESTS);
        let address =
            Address { url: settings.url.clone(), token: token.trim().to_owned(), timeout, tls };
        let connection = tokio::spawn(session::keep_connected(address, shared.clone(), unsent));
        Self { shared, requests, timeout, _connection: AbortOnDropHandle::new(connection) }
    }

    /// The tools and the outage, now and as they change.
    pub fn view(&self) -> watch::Receiver<HouseView> {
        self.shared.view.subscribe()
    }

    /// Runs a tool, once, and says what came of it.
    ///
    /// `allowed` is the risk that the call was allowed at. If the house has since changed so that
    /// the call is riskier, it is refused.
    ///
    /// # Errors
    ///
    /// If the house is down, goes away or takes too long.
    pub async fn call(
        &self,
        tool: &str,
        arguments: &Object,
        allowed: Risk,
    ) -> Result<ToolResult, Unanswered> {
        if matches!(tool, House::STATES | House::HISTORY) {
            return self.read(&Sight::default(), tool, arguments).await;
        }
        self.act(&Sight::default(), tool, arguments, allowed).await
    }

    /// A copy of the house as it is now, with only the entities that are in `sight`.
    #[doc(hidden)]
    pub fn seen(&self, sight: &Sight) -> House {
        self.shared.house().seen_through(sight)
    }

    /// Changes and replies arrive in order, so after a round trip the house is as it is now.
    async fn catch_up(&self) -> Result<(), Unanswered> {
        let reply = self.request(json!({"type": "ping"})).await;
        reply.map(drop).map_err(|outage| Unanswered { outage, sent: None })
    }

    async fn request(&self, command: Value) -> Result<Value, Outage> {
        let (reply, answer) = oneshot::channel();
        let exchange = async {
            self.requests.send(Request { command, reply }).await.ok()?;
            answer.await.ok()
        };
        let answer =
            timeout(self.timeout, exchange).await.map_err(|_| Outage::Silent(self.timeout))?;
        answer.ok_or_else(|| self.shared.view.borrow().outage.clone().unwrap_or(Outage::Lost))
    }
}

impl Unanswered {
    /// Why there was no answer.
    pub fn outage(&self) -> &Outage {
        &self.outage
    }

    /// Whether the action had been sent. Home Assistant finishes one even after its caller has gone.
    pub fn may_have_acted(&self) -> bool {
        self.sent.is_some()
    }
}

impl From<Unanswered> for ToolResult {
    fn from(Unanswered { outage, sent }: Unanswered) -> Self {
        let text = match sent {
            None => format!("{outage}; nothing was sent"),
            Some(summary) => format!(
                "{outage}. The outcome is unknown: it may still {summary}. Read the state before you call again."
            ),
        };
        match outage {
            Outage::Silent(_) => ErrorCode::Timeout.result(text),
            _ => Self::error(text),
        }
    }
}

impl HouseView {
    /// Whether the first attempt to connect has ended, either way.
    pub fn is_settled(&self) -> bool {
        self.tools.is_some() || self.outage.is_some()
    }
}

impl Shared {
    fn house(&self) -> MutexGuard<'_, House> {
        self.house.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says that the house is up, with the tools that it has now.
    fn publish(&self) {
        let house = self.house();
        let (tools, unmatched_globs) =
            (house.tools(), house.unmatched_globs().map(str::to_owned).collect());
        let blueprint = house.blueprint();
        drop(house);
        let same = self.view.borrow().blueprint.clone().filter(|known| **known == blueprint);
        let known = self.view.borrow().tools.clone().filter(|known| **known == *tools);
        self.show(HouseView {
            tools: known.or_else(|| Some(tools.into())),
            blueprint: same.or_else(|| Some(blueprint.into())),
            unmatched_globs,
            outage: None,
        });
    }

    fn publish_outage(&self, outage: Outage) {
        let view = self.view.borrow().clone();
        self.show(HouseView { outage: Some(outage), ..view });
    }

    fn show(&self, new: HouseView) {
        self.view.send_if_modified(|view| std::mem::replace(view, new) != *view);
    }
}
