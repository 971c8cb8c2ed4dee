// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! OAuth sign-in, in two steps, so that the browser can be on another machine than the hub.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mcp_client::oauth::SignIn;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalog::AdminTool;
use crate::hub::Core;
use crate::kinds::{Setup, endpoint};
use crate::oauth::{self, Occasion};
use crate::sync::lock;
use crate::{Error, Result};

/// The sign-ins that wait for the owner: the latest of each service.
pub(crate) type SignIns = Mutex<HashMap<String, Arc<SignIn>>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Begin {
    service: String,
    /// Where the browser is sent afterwards: on loopback, or with HTTPS.
    redirect_uri: String,
    /// A client that was registered by hand. Later logins remember it.
    client_id: Option<String>,
    #[schemars(extend("writeOnly" = true))]
    client_secret: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Finish {
    service: String,
    /// The whole URL that the browser was sent to.
    #[schemars(extend("writeOnly" = true))]
    redirected_to: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Logout {
    service: String,
}

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new(
            "login_begin",
            "Starts an OAuth sign-in, and gives the page to open.",
            begin,
        ),
        AdminTool::new("login_finish", "Completes a sign-in, and stores its tokens.", finish),
        AdminTool::new("logout", "Deletes a service's OAuth tokens and registration.", logout),
    ]
}

async fn begin(core: Arc<Core>, request: Begin) -> Result<Value> {
    let setup = setup_of(&core, &request.service)?;
    let settings = oauth::settings(&setup.service).ok_or_else(|| not_oauth(&request.service))?;
    let endpoint = endpoint(settings, &setup).map_err(Error::Refused)?;
    let mut client = oauth::client(&setup, Occasion::Login);
    if let Some(id) = &request.client_id {
        client = client.with_client(id, request.client_secret.as_deref());
    }
    let sign_in = client.begin(&endpoint, &request.redirect_uri).await;
    let sign_in = sign_in.map_err(|error| cannot_log_in(&request.service, &error))?;
    let begun = json!({"url": sign_in.url(), "issuer": sign_in.issuer()});
    lock(&core.sign_ins).insert(request.service, Arc::new(sign_in));
    Ok(begun)
}

async fn finish(core: Arc<Core>, Finish { service, redirected_to }: Finish) -> Result<Value> {
    let sign_in = lock(&core.sign_ins).get(&service).cloned();
    let sign_in =
        sign_in.ok_or_else(|| Error::Refused(format!("no login to `{service}` is under way")))?;
    sign_in.finish(&redirected_to).await.map_err(|error| cannot_log_in(&service, &error))?;
    lock(&core.sign_ins).remove(&service);
    Ok(json!({"service": service, "issuer": sign_in.issuer()}))
}

async fn logout(core: Arc<Core>, Logout { service }: Logout) -> Result<()> {
    match oauth::forget(&setup_of(&core, &service)?).await? {
        true => Ok(()),
        false => Err(Error::Refused(format!("`{service}` is not logged in"))),
    }
}

fn setup_of(core: &Core, slug: &str) -> Result<Setup> {
    let snapshot = core.snapshot()?;
    let service = snapshot.services.get(slug).ok_or_else(|| Error::missing("service", slug))?;
    let credentials = service.credentials().map_err(Error::Refused)?;
    Ok(Setup { service: service.declared.clone(), credentials, shared: core.shared.clone() })
}

fn not_oauth(slug: &str) -> Error {
    Error::Refused(format!("`{slug}` needs no login: that is for a `proxy` with `auth: oauth`"))
}

fn cannot_log_in(slug: &str, error: &mcp_client::Error) -> Error {
    Error::Refused(format!("cannot log in to `{slug}`: {error}"))
}
