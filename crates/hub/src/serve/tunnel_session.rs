// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One socket at the hub, from its registration to its close.

use std::sync::Arc;

use authority::{DeclaredRole, DeclaredRoles, Family, Patterns, check_announced_roles};
use hub_api::Outcome;
use hub_store::Entry;
use mcp_client::{Revision, Transport};
use mcp_core::code::{INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;
use tunnel::{Disconnect, REGISTER, Socket, TunnelLimits};

use crate::backends::tunnel::{Tunnel, roles};
use crate::call::Core;

/// How many messages may wait between the socket and the MCP client, each way.
const QUEUE: usize = 4;

/// A tunnel whose token has been checked.
pub(crate) struct Session {
    pub(crate) core: Arc<Core>,
    pub(crate) tunnel: Arc<Tunnel>,
    pub(crate) token_hash: Arc<str>,
    pub(crate) token_id: Arc<str>,
    pub(crate) limits: TunnelLimits,
    /// Where this hub listens.
    pub(crate) url: Arc<str>,
}

/// A JSON-RPC error code, and its message.
type Refusal = (i64, String);

impl Session {
    /// `unregistered` is held until the tunnel has registered or been turned away.
    pub(crate) async fn run(self, mut socket: Socket, unregistered: OwnedSemaphorePermit) {
        let registered = tokio::select! {
            biased;
            end = self.until_not_allowed() => Err(end),
            registered = self.register(&mut socket) => registered,
        };
        let end = match registered {
            Ok((id, revision)) => {
                drop(unregistered);
                self.serve(&mut socket, id, revision).await
            }
            Err(end) => end,
        };
        let (service, code) = (self.tunnel.slug(), end.code);
        let reason = self.masked(&end.reason);
        tracing::info!(service, code, reason, "a tunnel's socket is closed");
        socket.close(&end).await;
    }

    /// Returns the id to answer, and the revision to offer if the era needs no finding out.
    async fn register(&self, socket: &mut Socket) -> Result<(Value, Option<Revision>), Disconnect> {
        let wait = self.limits.register_wait;
        let late = |_| {
            Disconnect::new(Disconnect::NOT_REGISTERED, format!("no `{REGISTER}` within {wait:?}"))
        };
        let text = timeout(wait, socket.receive()).await.map_err(late)??;
        let fits = text.len() <= self.limits.max_register_bytes;
        let message: Value =
            fits.then(|| serde_json::from_str(&text).ok()).flatten().unwrap_or_default();
        let id = message.get("id").filter(|id| id.is_string() || id.is_number()).cloned();
        let announced = match &id {
            _ if !fits => Err((INVALID_PARAMS, "the registration is too large".to_owned())),
            Some(_) if message.get("method").is_some_and(|method| method == REGISTER) => {
                announced_roles(&message)
            }
            _ => Err((
                INVALID_REQUEST,
                format!("the first message must be the request `{REGISTER}`"),
            )),
        };
        let roles = match announced {
            Ok(roles) => roles,
            Err(refusal) => return Err(self.refuse(socket, id, refusal).await),
        };
        match self.store_roles(roles).await {
            Ok(true) => self.check()?,
            Ok(false) => return Err(Disconnect::revoked()),
            Err(error) => {
                tracing::error!(%error, "cannot store a tunnel's roles");
                let refusal = (INTERNAL_ERROR, "the hub cannot store the roles".to_owned());
                return Err(self.refuse(socket, id, refusal).await);
            }
        }
        // A tunnel that names the newest revision may only be passing frames on for an older server.
        let revision = message.pointer("/params/protocolVersion").and_then(Value::as_str);
        let revision = revision.and_then(Revision::parse).filter(|it| !it.is_stateless());
        Ok((id.unwrap_or_default(), revision))
    }

    /// Returns false if the token has been revoked.
    async fn store_roles(&self, announced: DeclaredRoles) -> hub_api::Result<bool> {
        let masking = self.core.masking(&*self.core.snapshot()?);
        roles::register(&self.core.shared, self.tunnel.slug(), &self.token_hash, announced, masking)
            .await
    }

    async fn refuse(
        &self,
        socket: &mut Socket,
        id: Option<Value>,
        (code, why): Refusal,
    ) -> Disconnect {
        let outcome = if code == INTERNAL_ERROR { Outcome::Unavailable } else { Outcome::Invalid };
        let (service, detail) = (Some(self.tunnel.slug().into()), Some(self.masked(&why)));
        let entry = Entry::new(REGISTER, outcome, self.core.shared.now());
        let token = Some(self.token_id.clone());
        self.core.shared.log.record(Entry { service, detail, token, ..entry }, None);
        let reply = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": why}});
        let _ = timeout(self.limits.register_wait, socket.send(reply.to_string())).await;
        Disconnect::new(Disconnect::NOT_REGISTERED, why)
    }

    async fn serve(
        &self,
        socket: &mut Socket,
        id: Value,
        revision: Option<Revision>,
    ) -> Disconnect {
        let (core, hash) = (Arc::downgrade(&self.core), self.token_hash.clone());
        let current = self.tunnel.take_over(move || {
            let snapshot = core.upgrade().and_then(|core| core.snapshot().ok());
            snapshot.is_some_and(|snapshot| snapshot.token(&hash).is_some())
        });
        let (incoming, from_tunnel) = mpsc::channel(QUEUE);
        let (to_tunnel, outgoing) = mpsc::channel(QUEUE);
        let _ = to_tunnel
            .try_send(json!({"jsonrpc": "2.0", "id": id, "result": {"ok": true}}).to_string());

        // Each half drops its channels as it ends, which ends the other.
        let carrying = async {
            tokio::select! {
                biased;
                end = self.until_not_allowed() => Some(end),
                end = current.asked_to_close() => Some(end),
                end = socket.relay(incoming, outgoing, self.limits.silence) => end,
            }
        };
        let transport = Transport::channels(from_tunnel, to_tunnel);
        let (end, failure) = tokio::join!(carrying, current.serve(transport, revision, &self.url));
        let end = end.unwrap_or_else(|| Disconnect::new(Disconnect::FAILED, failure));
        current.mark_offline(&end.reason);
        end
    }

    /// For the log or a record, since `text` may quote the tunnel.
    fn masked(&self, text: &str) -> String {
        self.core.masking(&self.core.state.last_loaded()).text(text)
    }

    /// Ends when the tunnel may no longer be connected.
    async fn until_not_allowed(&self) -> Disconnect {
        let mut changes = self.core.state.watch();
        loop {
            if let Err(end) = self.check() {
                return end;
            }
            changes.next().await;
        }
    }

    fn check(&self) -> Result<(), Disconnect> {
        let unreadable = |_| Disconnect::new(Disconnect::FAILED, "the hub cannot read its store");
        let snapshot = self.core.snapshot().map_err(unreadable)?;
        // A tunnel uses its token for as long as it is connected.
        snapshot
            .use_token(&self.token_hash, &self.core.shared.store)
            .ok_or_else(Disconnect::revoked)?;
        let service = snapshot.services.get(self.tunnel.slug()).ok_or_else(Disconnect::revoked)?;
        if service.declared.archived {
            return Err(Disconnect::new(Disconnect::ARCHIVED, "the service was archived"));
        }
        if !Tunnel::of(service.backend()).is_some_and(|current| Arc::ptr_eq(&current, &self.tunnel))
        {
            let why = "the service was restarted, or its settings changed";
            return Err(Disconnect::new(Disconnect::RESTART, why));
        }
        Ok(())
    }
}

fn announced_roles(message: &Value) -> Result<DeclaredRoles, Refusal> {
    let invalid = |problem: String| (INVALID_PARAMS, format!("invalid roles: {problem:.1000}"));
    let params = message.get("params").and_then(Value::as_object);
    let params = params.ok_or_else(|| (INVALID_PARAMS, "`params` must be an object".to_owned()))?;
    let roles = Option::<DeclaredRoles>::deserialize(params.get("roles").unwrap_or(&Value::Null));
    let roles = roles.map_err(|error| invalid(error.to_string()))?.unwrap_or_default();
    // With those of an unknown family, which the check reads too.
    let patterns = roles.values().flat_map(|role| match role {
        DeclaredRole::Families(families) => families.values().flatten().collect(),
        _ => Vec::from_iter(role.patterns(Family::Tools)),
    });
    if !Patterns::fit_in_memory(patterns) {
        return Err(invalid("their regular expressions would take too much memory".to_owned()));
    }
    let problems: Vec<_> = check_announced_roles(&roles).iter().map(ToString::to_string).collect();
    if problems.is_empty() { Ok(roles) } else { Err(invalid(problems.join("; "))) }
}
