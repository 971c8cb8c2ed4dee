// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! OAuth sign-in, in two steps, so that the browser can be on another machine than the hub.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use house_model::OauthSettings;
use hub_api::request::{BeginLogin, Done, FinishLogin, LoginBegun, LoginFinished, Logout};
use hub_api::{Error, Result};
use hub_store::{SaveReason, lock, oauth_settings};
use mcp_client::internal::{is_short_lived, with_client_id, withheld_scopes};
use mcp_client::oauth::SignIn;

use super::catalog::{AdminState, AdminTool};
use crate::backend::Setup;
use crate::backends::mcp::{endpoint, oauth};
use crate::call::Core;

/// The sign-ins that wait for the owner: the latest of each service.
pub(super) type SignIns = Mutex<HashMap<String, Arc<SignIn>>>;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Starts an OAuth sign-in, and gives the page to open.", begin),
        AdminTool::new("Completes a sign-in, and stores its tokens.", finish),
        AdminTool::new("Deletes a service's OAuth tokens and registration.", logout),
    ]
}

async fn begin(admin: Arc<AdminState>, request: BeginLogin) -> Result<LoginBegun> {
    let setup = setup_of(&admin.core, &request.service)?;
    let settings = oauth_settings(&setup.service).ok_or_else(|| not_oauth(&request.service))?;
    let endpoint = endpoint(settings, &setup.credentials.0).map_err(Error::Refused)?;
    let mut client = oauth::client(&setup, SaveReason::Login);
    let secret = request.client_secret.as_ref().map(|secret| secret.0.as_str());
    client = match (&request.client_id, &settings.oauth.client_id) {
        (None, Some(id)) if secret.is_none() => with_client_id(client, id),
        (Some(id), _) | (None, Some(id)) => client.with_client(id, secret),
        (None, None) => client,
    };
    let sign_in = client.begin(&endpoint, &request.redirect_uri).await;
    let sign_in = sign_in.map_err(|error| cannot_log_in(&request.service, &error))?;
    let begun = LoginBegun {
        url: sign_in.url().to_owned(),
        issuer: sign_in.issuer().to_owned(),
        scopes: sign_in.scopes().map(str::to_owned).collect(),
        notes: notes_on(&sign_in, &settings.oauth, request.client_id.is_some()),
    };
    lock(&admin.sign_ins).insert(request.service, Arc::new(sign_in));
    Ok(begun)
}

async fn finish(admin: Arc<AdminState>, request: FinishLogin) -> Result<LoginFinished> {
    let FinishLogin { service, redirected_to } = request;
    let sign_in = lock(&admin.sign_ins).get(&service).cloned();
    let sign_in =
        sign_in.ok_or_else(|| Error::Refused(format!("no login to `{service}` is under way")))?;
    sign_in.finish(&redirected_to.0).await.map_err(|error| cannot_log_in(&service, &error))?;
    lock(&admin.sign_ins).remove(&service);
    let record = oauth::stored(&admin.core.shared.store, &service).ok().flatten();
    let note = record.as_ref().is_some_and(is_short_lived).then(|| {
        "the issuer gave no refresh token, so this login ends when its token does; if the issuer \
         wants a scope or a parameter for one, set `oauth.scopes` or `oauth.authorize_params`"
            .to_owned()
    });
    Ok(LoginFinished { service, issuer: sign_in.issuer().to_owned(), notes: Vec::from_iter(note) })
}

/// What the owner should know before opening the page.
fn notes_on(sign_in: &SignIn, settings: &OauthSettings, is_client_given: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if settings.scopes.is_none() {
        let note = "the server decides the scopes; to choose them, set `oauth: {scopes: [..]}`";
        notes.push(note.to_owned());
        let wide: Vec<_> = sign_in.scopes().filter(|scope| oauth::is_dangerous(scope)).collect();
        if !wide.is_empty() {
            let wide = wide.join(" ");
            notes.push(format!("it offers only scopes that may delete or administer: {wide}"));
        }
    }
    if let Some(endpoint) = sign_in.unconfirmed_token_endpoint() {
        notes.push(format!(
            "the code and any client secret go to {endpoint}, which the issuer does not confirm"
        ));
    }
    let withheld: Vec<_> = withheld_scopes(sign_in).collect();
    if !withheld.is_empty() {
        notes.push(format!("left out, unless you choose them: {}", withheld.join(" ")));
    }
    // Such a refusal stays on the page, so no error can name its remedy.
    if is_client_given || settings.client_id.is_some() {
        if settings.redirect_uri.is_none() {
            let note = "if the page refuses the redirect, set `oauth.redirect_uri` to the client's";
            notes.push(note.to_owned());
        }
        if !settings.omit_resource {
            notes
                .push("if the page refuses `resource`, set `oauth.omit_resource: true`".to_owned());
        }
    }
    notes
}

async fn logout(admin: Arc<AdminState>, Logout { service }: Logout) -> Result<Done> {
    if !admin.core.snapshot()?.services.contains_key(&service) {
        return Err(Error::missing("service", &service));
    }
    if !admin.core.shared.store.delete_sign_in(service.clone()).await? {
        return Err(Error::Refused(format!("`{service}` is not logged in")));
    }
    Ok(Done {})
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
