// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: house`: Home Assistant.

mod actions;
mod known;
mod moves;
mod named;
mod reads;

use std::sync::{Arc, Mutex, OnceLock};

use authority::Patterns;
use house_model::{Kind, Service};
use house_runner::{HouseService, HouseView, Outage, Unanswered};
use house_tools::{HouseSettings, Sight, env};
use hub_api::Outcome;
use hub_store::{Credentials, lock};
use mcp_catalog::{BoxFuture, Change, Error, ToolResult};
use url::{Host, Url};

pub(crate) use self::known::compile;
use self::known::{Known, unattended};
pub(crate) use self::reads::is_read;
use crate::backend::{Assessment, Backend, Call, Finished, Outline, Run, Setup, Tool};
use crate::base::network;

const TOKEN: &str = "token";
/// Endings of the names that public DNS does not serve.
const HOME_DOMAINS: &[&str] =
    &[".home", ".home.arpa", ".internal", ".lan", ".local", ".localdomain", ".localhost"];

pub(super) struct House {
    settings: HouseSettings,
    setup: Setup,
    unattended: Patterns,
    /// `None` until it is first needed. The error is why there is none, such as a missing token.
    connection: Mutex<Option<Result<Arc<HouseService>, String>>>,
    remembered: OnceLock<Option<Known>>,
    /// What this process last gave the store.
    stored: Arc<tokio::sync::Mutex<Option<Known>>>,
    compiled: Mutex<Option<Compiled>>,
}

struct Compiled {
    source: Known,
    tools: Arc<[Tool]>,
}

/// The tools that `service` would have. It asks the house itself, which only reads. `stored` is the
/// service of that slug as it is now, with its credentials if they open.
///
/// A file can name any variable as the token, and the owner has yet to agree to its address. So a
/// stored house is not followed to another origin or certificate, and a new one not beyond the home
/// network.
pub(crate) async fn preview(
    service: &Service,
    settings: &HouseSettings,
    stored: Option<(&Service, Option<Credentials>)>,
) -> Option<Vec<Outline>> {
    let credentials = match stored.filter(|(stored, _)| matches!(stored.kind, Kind::House(_))) {
        Some((stored, _)) if service.wipes_credentials_of(stored) => return None,
        Some((Service { kind: Kind::House(old), .. }, _)) if old.ca_file != settings.ca_file => {
            return None;
        }
        Some((_, credentials)) => credentials?,
        None if is_at_home(&settings.url) => Credentials::default(),
        None => return None,
    };
    let connection = connect(settings, &credentials, service.timeout_ms).ok()?;
    let known = Known::of(&*connection.view().wait_for(HouseView::is_settled).await.ok()?)?;
    Some(known.outlines(settings, &credentials))
}

impl House {
    pub(super) fn new(settings: HouseSettings, setup: Setup) -> Self {
        let unattended = unattended(&settings);
        let (connection, remembered) = (Mutex::default(), OnceLock::new());
        Self {
            settings,
            setup,
            unattended,
            connection,
            remembered,
            stored: Arc::default(),
            compiled: Mutex::default(),
        }
    }

    fn connection(&self) -> Result<Arc<HouseService>, String> {
        let Setup { service, credentials, .. } = &self.setup;
        let mut current = lock(&self.connection);
        let connection = current.get_or_insert_with(|| {
            let connection =
                connect(&self.settings, credentials, service.timeout_ms).inspect_err(|_| {
                    // This brings out the remembered tools. Listeners ask for them, so not under the lock.
                    let changes = self.setup.shared.changes.clone();
                    tokio::spawn(async move { changes.notify(&Change::Tools) });
                })?;
            let (mut view, setup, stored) =
                (connection.view(), self.setup.clone(), self.stored.clone());
            // It ends when the connection is dropped.
            tokio::spawn(async move {
                let mut announced = None;
                while view.changed().await.is_ok() {
                    let tools = Known::of(&view.borrow_and_update());
                    // A first outage is news too, since it brings out the remembered tools.
                    if announced.replace(tools.clone()) != announced {
                        setup.shared.changes.notify(&Change::Tools);
                        remember(&setup, &stored, tools).await;
                    }
                }
            });
            Ok(Arc::new(connection))
        });
        connection.clone()
    }

    /// Never connects, since an archived house is asked for its tools too.
    fn view(&self) -> HouseView {
        let connection = lock(&self.connection).clone().and_then(Result::ok);
        connection.map(|connection| connection.view().borrow().clone()).unwrap_or_default()
    }

    /// The remembered tools stand in only for a house that has failed, so that a list still waits
    /// for one that is up.
    fn last_known_tools(&self) -> Option<Known> {
        let view = self.view();
        let is_down =
            view.outage.is_some() || lock(&self.connection).as_ref().is_some_and(Result::is_err);
        let recall =
            || self.remembered.get_or_init(|| Known::read(&self.setup.remembered_tools()?)).clone();
        Known::of(&view).or_else(|| is_down.then(recall).flatten())
    }
}

impl Backend for House {
    fn start(&self) {
        let _ = self.connection();
    }

    fn finished_starting(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if let Ok(mut view) = self.connection().map(|connection| connection.view()) {
                let _ = view.wait_for(HouseView::is_settled).await;
            }
        })
    }

    fn tools(&self) -> Option<Arc<[Tool]>> {
        let source = self.last_known_tools()?;
        let mut compiled = lock(&self.compiled);
        compiled.take_if(|compiled| !compiled.source.is(&source));
        let compile = || {
            let tools =
                source.tools.iter().zip(source.outlines(&self.settings, &self.setup.credentials));
            let tools = tools.filter_map(|(tool, outline)| compile(tool, outline)).collect();
            Compiled { tools, source: source.clone() }
        };
        Some(compiled.get_or_insert_with(compile).tools.clone())
    }

    fn outage(&self) -> Option<String> {
        if let Err(reason) = self.connection() {
            return Some(reason);
        }
        let view = self.view();
        let starting =
            || (!view.is_settled()).then(|| "Home Assistant has not answered yet".to_owned());
        view.outage.as_ref().map(ToString::to_string).or_else(starting)
    }

    fn notes(&self) -> Vec<String> {
        let globs = self.view().unmatched_globs;
        globs.iter().map(|glob| format!("`{glob}` matches no entity")).collect()
    }

    fn assess<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        Box::pin(async move {
            let connection = self.connection().map_err(ToolResult::error)?;
            let seen = connection.seen(&sight(call.tool));
            if is_read(call.tool.spec.name()) {
                let mut assessment = Assessment::default();
                named::add_to_read(&mut assessment, &seen, call);
                return Ok(assessment);
            }
            let mut assessment = self.assess_action(&seen, call).await?;
            // From the whole house, since a group may have a critical member that the caller cannot see.
            let critical = match &self.settings.critical[..] {
                [] => Default::default(),
                list => connection.seen(&Sight::default()).leading_to(list),
            };
            named::add_to_action(&mut assessment, &seen, call, &critical);
            Ok(assessment)
        })
    }

    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>> {
        Box::pin(async move {
            let connection = self.connection().map_err(Error::internal)?;
            let sight = sight(run.tool);
            let ran = if is_read(run.tool.spec.name()) {
                reads::run(&connection, &sight, &run).await.map(Finished::from)
            } else {
                self.run_action(&connection, &sight, &run).await
            };
            Ok(ran.unwrap_or_else(|unanswered| Finished {
                outcome: outcome_of(&unanswered),
                result: unanswered.into(),
            }))
        })
    }

    /// A short command may end before the task that follows the house has had its turn.
    fn stop(&self) -> BoxFuture<'_, ()> {
        let tools = Known::of(&self.view());
        *lock(&self.connection) = Some(Err("it was stopped".to_owned()));
        Box::pin(remember(&self.setup, &self.stored, tools))
    }
}

/// What the caller to whom `tool` was offered may see through it.
fn sight(tool: &Tool) -> Sight {
    tool.spec.attachment::<Sight>().cloned().unwrap_or_default()
}

fn outcome_of(unanswered: &Unanswered) -> Outcome {
    match unanswered.outage() {
        Outage::Silent(_) => Outcome::Timeout,
        _ if unanswered.may_have_acted() => Outcome::Unknown,
        _ => Outcome::Unavailable,
    }
}

/// Stores the house's tools, if they are known, and records who gains or loses an entity by a move.
///
/// No view is stored twice: by the second time, another process may have stored a newer one.
async fn remember(setup: &Setup, stored: &tokio::sync::Mutex<Option<Known>>, known: Option<Known>) {
    let mut stored = stored.lock().await;
    let Some(known) = known.filter(|known| stored.as_ref() != Some(known)) else { return };
    let (json, now) = (serde_json::json!(known), setup.shared.now());
    *stored = Some(known.clone());
    let compare = move |service: &_, accounts: &_, old: &_| match Known::read(old) {
        Some(old) => moves::records(service, accounts, [&old, &known], now),
        None => Vec::new(),
    };
    setup.remember_and_record(json, compare).await;
}

/// Whether `url` is on this machine or a private network, going by its spelling.
fn is_at_home(url: &str) -> bool {
    match Url::parse(url).ok().as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => {
            !name.contains('.') || HOME_DOMAINS.iter().any(|ending| name.ends_with(ending))
        }
        Some(Host::Ipv4(address)) => {
            // 100.64.0.0/10, where VPNs such as Tailscale put their machines.
            let is_shared = matches!(address.octets(), [100, 64..128, ..]);
            address.is_loopback() || address.is_private() || is_shared
        }
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
        None => false,
    }
}

fn connect(
    settings: &HouseSettings,
    credentials: &Credentials,
    timeout_ms: Option<u64>,
) -> Result<HouseService, String> {
    let token =
        match &settings.token {
            Some(reference) => {
                let lookup =
                    |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
                env::expand(reference, lookup).map_err(|error| error.to_string())?
            }
            None => credentials.0.get(TOKEN).cloned().ok_or(
                "it has no token; add `token: ${env:NAME}`, or store a secret named `token`",
            )?,
        };
    let trust = network::read_ca_file(settings.ca_file.as_deref())?;
    let tls = trust.as_ref().map(mcp_client::internal::tls_config);
    Ok(HouseService::connect_with_tls(settings, &token, timeout_ms, tls))
}

#[cfg(test)]
mod tests {
    use super::is_at_home;

    #[test]
    fn only_private_names_and_addresses_are_at_home() {
        let at_home = |host| is_at_home(&format!("http://{host}:8123"));
        for host in ["hass", "HomeAssistant.LOCAL", "10.0.0.2", "100.64.0.2", "[::1]", "[fd00::2]"]
        {
            assert!(at_home(host), "{host}");
        }
        // The last is 192.0.2.1, spelled as one number.
        for host in ["ha.example", "ha.local.example", "example.", "[2001:db8::1]", "3221225985"] {
            assert!(!at_home(host), "{host}");
        }
    }
}
