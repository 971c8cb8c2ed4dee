// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finds out which era a server speaks, and what it offers.

use std::pin::pin;
use std::sync::Arc;

use mcp_catalog::Object;
use mcp_core::code::{
    HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, MISSING_CAPABILITY,
    UNSUPPORTED_VERSION,
};
use mcp_core::meta::SERVER_INFO;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::connection::Connection;
use crate::outbox::Outgoing;
use crate::router::Answerer;
use crate::{Error, ErrorKind, Request, Revision, lock};

pub(crate) const NEWEST_LEGACY: Revision = Revision::V2025_11_25;
const NEWEST: Revision = Revision::V2026_07_28;

/// What a server said of itself. None of it is verified.
#[derive(Clone, Debug, PartialEq)]
pub struct ServerInfo {
    revision: Revision,
    fields: Object,
}

impl ServerInfo {
    /// The revision in use.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The server's name for itself.
    pub fn name(&self) -> Option<&str> {
        self.identity()?.get("name")?.as_str()
    }

    /// The server's own version.
    pub fn version(&self) -> Option<&str> {
        self.identity()?.get("version")?.as_str()
    }

    /// Its advice to a model.
    pub fn instructions(&self) -> Option<&str> {
        self.fields.get("instructions")?.as_str()
    }

    /// One capability, such as `tools` or `completions`.
    pub fn capability(&self, name: &str) -> Option<&Value> {
        self.fields.get("capabilities")?.get(name).filter(|value| !value.is_null())
    }

    /// The whole result of `initialize` or `server/discover`.
    pub fn fields(&self) -> &Object {
        &self.fields
    }

    pub(crate) fn unknown() -> Self {
        Self { revision: NEWEST, fields: Object::new() }
    }

    fn identity(&self) -> Option<&Value> {
        let modern = self.fields.get("_meta").and_then(|meta| meta.get(SERVER_INFO));
        modern.or_else(|| self.fields.get("serverInfo"))
    }
}

/// What the probe showed.
enum Era {
    Modern(ServerInfo),
    /// With the revision to offer.
    Legacy(Revision),
}

impl Connection {
    /// `revision` skips the detection of the era.
    pub(crate) async fn handshake(
        self: &Arc<Self>,
        revision: Option<Revision>,
    ) -> Result<(), Error> {
        let era = match revision {
            Some(revision) if revision.is_stateless() => match self.probe(revision).await? {
                Era::Legacy(_) => {
                    return Err(Error::protocol(format!("the server does not speak {revision}")));
                }
                era => era,
            },
            Some(revision) => Era::Legacy(revision),
            None => {
                let mut probe = pin!(self.probe(NEWEST));
                match timeout(self.router.options.limits.probe_timeout, &mut probe).await {
                    Ok(era) => era?,
                    // Silence is a legacy server, or any server that is slow to start.
                    Err(_) => match self.open_legacy(NEWEST_LEGACY).await {
                        Ok(()) => return Ok(()),
                        Err(error) => {
                            let patience = self.router.options.limits.probe_timeout;
                            match timeout(patience, probe).await {
                                Ok(Ok(era @ Era::Modern(_))) => era,
                                _ => return Err(error),
                            }
                        }
                    },
                }
            }
        };
        match era {
            Era::Legacy(revision) => self.open_legacy(revision).await,
            Era::Modern(server) => {
                self.stateless.get_or_init(|| server.revision);
                self.http().inspect(|http| http.go_stateless(server.revision));
                *lock(&self.server) = Arc::new(server);
                Ok(())
            }
        }
    }

    /// Replaces the session of this number, unless another request has done so.
    pub(crate) async fn renew(self: &Arc<Self>, session: u64) -> Result<(), Error> {
        let _alone = self.renewal.lock().await;
        if self.http().is_none_or(|http| http.session().number != session) {
            return Ok(());
        }
        let revision = lock(&self.server).revision;
        self.initialize(revision).await.inspect_err(|error| {
            // It has been replaced by a server of another era, which a new client will detect.
            if error.kind() == ErrorKind::Reply && !error.may_have_acted() {
                self.router.close(error.clone().with_kind(ErrorKind::Disconnected));
            }
        })
    }

    async fn probe(self: &Arc<Self>, revision: Revision) -> Result<Era, Error> {
        let request = Request::new("server/discover");
        let mut is_retry = false;
        loop {
            let reply = self.start(&request, Some(revision), Answerer::Handler)?.reply().await;
            let error = match reply {
                Ok(fields) => {
                    return Ok(match newest_of(fields.get("supportedVersions")) {
                        Some(revision) if revision.is_stateless() => {
                            Era::Modern(ServerInfo { revision, fields })
                        }
                        revision => Era::Legacy(revision.unwrap_or(NEWEST_LEGACY)),
                    });
                }
                Err(error) if means_legacy(&error) => return Ok(Era::Legacy(NEWEST_LEGACY)),
                Err(error) => error,
            };
            let data = error.reply().and_then(mcp_catalog::Error::data);
            let supported = data.filter(|_| error.code() == Some(UNSUPPORTED_VERSION));
            match newest_of(supported.and_then(|data| data.get("supported"))) {
                Some(revision) if !revision.is_stateless() => return Ok(Era::Legacy(revision)),
                Some(_) if !is_retry => is_retry = true,
                _ => return Err(error),
            }
        }
    }

    /// Initializes, over the old HTTP+SSE transport if the address takes no POST.
    async fn open_legacy(self: &Arc<Self>, revision: Revision) -> Result<(), Error> {
        let Err(error) = self.initialize(revision).await else { return Ok(()) };
        match self.http().filter(|_| matches!(error.status(), Some(400 | 404 | 405))) {
            Some(http) => match http.open_shared_stream().await {
                Ok(()) => self.initialize(revision).await,
                Err(refusal) if refusal.kind() == ErrorKind::Http => Err(error),
                Err(other) => Err(other),
            },
            None => Err(error),
        }
    }

    /// Sends `initialize`. After an error that may be about a capability, it offers less and tries again.
    async fn send_initialize(self: &Arc<Self>, offer: Revision) -> Result<Object, Error> {
        let options = &self.router.options;
        let mut capabilities = options.capabilities();
        let mut refusal = None;
        loop {
            let request = Request::new("initialize")
                .with_param("protocolVersion", offer.as_str())
                .with_param("capabilities", capabilities.clone())
                .with_param("clientInfo", options.info.clone());
            let reply = async { self.start(&request, None, Answerer::Handler)?.reply().await };
            match reply.await {
                Err(error)
                    if may_refuse_capability(&error) && reduce_elicitation(&mut capabilities) =>
                {
                    refusal = Some(error);
                }
                // A server that exits after its refusal has said why in that.
                Err(error) if error.kind() == ErrorKind::Disconnected => {
                    return Err(refusal.unwrap_or(error));
                }
                reply => return reply,
            }
        }
    }

    async fn initialize(self: &Arc<Self>, offer: Revision) -> Result<(), Error> {
        let fields = self.send_initialize(offer).await?;
        let answer = fields.get("protocolVersion").and_then(Value::as_str).unwrap_or_default();
        let Some(revision) = Revision::parse(answer).filter(|revision| !revision.is_stateless())
        else {
            let answer = self.router.secrets.hide(answer);
            let message = format!("the server answered `initialize` with revision `{answer:.32}`");
            return Err(Error::protocol(format!("{message}, which the client cannot use")));
        };
        let initialized = Outgoing::notification("notifications/initialized", None);
        *lock(&self.server) = Arc::new(ServerInfo { revision, fields });
        match self.http() {
            Some(http) => http.begin_session(revision, initialized).await,
            None => {
                self.router.outbox.push(initialized);
                Ok(())
            }
        }
    }
}

/// Whether this failure of the probe is one that no modern server would give.
fn means_legacy(error: &Error) -> bool {
    match (error.kind(), error.code(), error.status()) {
        (_, Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION), _) => false,
        (ErrorKind::Reply, Some(INVALID_PARAMS..=INVALID_REQUEST), _) => true,
        // Not 500, with which the Java SDK answers a method that it does not know.
        (_, _, Some(300..400 | 408 | 429 | 501..)) => false,
        (kind, ..) => matches!(kind, ErrorKind::Reply | ErrorKind::Http | ErrorKind::Protocol),
    }
}

/// Such a refusal has no code of its own, and often no text that names the capability.
fn may_refuse_capability(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Reply | ErrorKind::Http)
        && matches!(error.status(), None | Some(400 | 422 | 500))
        && !matches!(error.code(), Some(METHOD_NOT_FOUND | UNSUPPORTED_VERSION))
}

/// Offers `elicitation` as 2025-06-18 has it, where `{}` means forms, or else not at all. Returns
/// `false` if there is nothing left to take away.
fn reduce_elicitation(capabilities: &mut Value) -> bool {
    let Value::Object(capabilities) = capabilities else { return false };
    let Some(elicitation) = capabilities.remove("elicitation") else { return false };
    if elicitation.get("form").is_some() {
        capabilities.insert("elicitation".to_owned(), json!({}));
    }
    true
}

fn newest_of(versions: Option<&Value>) -> Option<Revision> {
    versions?.as_array()?.iter().filter_map(|version| Revision::parse(version.as_str()?)).max()
}
