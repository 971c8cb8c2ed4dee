// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Logins at providers that depart from the specification, and the key `oauth`.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};
use url::{Position, Url};

use super::ADVICE;
use super::provider::{Form, Provider, State};
use crate::harness::{Home, Output};

fn config(provider: &Provider, oauth: &str) -> String {
    let oauth = if oauth.is_empty() { String::new() } else { format!(", oauth: {{{oauth}}}") };
    format!(
        "services:\n  wiki: {{kind: proxy, endpoint: '{}/mcp', auth: oauth{oauth}}}\n\
         service_accounts:\n  claude: {{grants: {{wiki: [all]}}}}\n",
        provider.origin
    )
}

fn set(home: &Home, provider: &Provider, oauth: &str) {
    home.write("housekey.yaml", config(provider, oauth));
    home.run(&["apply", "--yes", "--allow-destructive"]).succeeds();
}

/// Plays the browser. At a page that refuses the redirect, the owner pastes that page's address.
fn log_in(home: &Home, provider: &Provider) -> Output {
    let mut login = home.start(&["login", "wiki"]);
    let mut shown = String::new();
    while !shown.contains("/authorize?") {
        shown += &(login.stderr_line("") + "\n");
    }
    let page = Url::parse(shown.split_whitespace().next_back().unwrap()).unwrap();
    match provider.visit(&page) {
        Some(redirect) => {
            let mut browser = TcpStream::connect(redirect.authority()).unwrap();
            write!(browser, "GET {} HTTP/1.1\r\n\r\n", &redirect[Position::BeforePath..]).unwrap();
        }
        None => login.write(&format!("{page}\n")),
    }
    let mut output = login.finish();
    output.stderr.insert_str(0, &shown);
    output
}

/// A login that ends before there is a page.
fn refused(home: &Home) -> Output {
    home.run(&["login", "wiki", "--timeout", "0"]).exits(1)
}

fn call(home: &Home) -> Output {
    home.call("claude", "wiki_whoami", json!({}))
}

fn fails_with(output: Output, advice: &str) {
    let output = output.exits(1);
    assert!(output.stdout.contains(advice), "{}{}", output.stdout, output.stderr);
}

fn works_past_a_refresh(home: &Home, provider: &Provider) {
    call(home).succeeds();
    provider.state().is_expired = true;
    call(home).succeeds();
}

fn google() -> Provider {
    let google = Provider::closed();
    let mut state = google.state();
    state.resource["authorization_servers"] = json!([format!("{}/", google.origin)]);
    state.lists_to_anyone = true;
    state.offline_by = Some(("access_type", "offline"));
    drop(state);
    google
}

#[test]
fn google_spells_its_issuer_two_ways_and_must_be_asked_for_a_refresh_token() {
    let google = google();
    let home = Home::with(&config(&google, ""));
    let mut login = home.start(&["login", "wiki", "--client-id", "mine"]);
    let page = Url::parse(login.stderr_line("/authorize?").trim()).unwrap();
    login.write(&format!("{}\n", google.visit(&page).unwrap()));
    login.finish().succeeds();
    works_past_a_refresh(&home, &google);
    log_in(&home, &google).succeeds();
    assert_eq!(google.state().asked["client_id"], "mine");
}

#[test]
fn google_lists_its_tools_to_anyone_so_the_call_and_status_say_to_log_in() {
    let google = google();
    let home = Home::with(&config(&google, "").replace(", auth: oauth", ""));
    fails_with(call(&home), "with `auth: oauth` set");
    set(&home, &google, "");
    fails_with(call(&home), ADVICE);
    home.run(&["status"]).prints(ADVICE);
    refused(&home).says("`oauth.client_id`");
    set(&home, &google, "client_id: mine");
    log_in(&home, &google).succeeds();
    assert!(!home.run(&["status"]).stdout.contains(ADVICE));
}

#[test]
fn status_says_to_log_in_again_although_the_tools_are_listed() {
    let google = google();
    let home = Home::with(&config(&google, "client_id: mine, scopes: [read, write]"));
    log_in(&home, &google).succeeds();
    set(&home, &google, "client_id: mine, scopes: [read]");
    home.run(&["status"]).prints(ADVICE);

    google.state().offline_by = Some(("never", "given"));
    google.state().expires_in = Some(0.0001);
    log_in(&home, &google).succeeds();
    home.run(&["status"]).prints(ADVICE);
}

#[test]
fn a_login_with_no_refresh_token_says_so_and_a_parameter_mends_it() {
    let provider = Provider::start();
    provider.state().offline_by = Some(("token_access_type", "offline"));
    let home = Home::with(&config(&provider, ""));
    log_in(&home, &provider).succeeds().says("`oauth.authorize_params`");
    set(&home, &provider, "authorize_params: {token_access_type: offline, access_type: ''}");
    assert!(!log_in(&home, &provider).succeeds().stderr.contains("no refresh token"));
    assert!(!provider.state().asked.contains_key("access_type"));
    works_past_a_refresh(&home, &provider);
}

fn github() -> Provider {
    let github = Provider::closed();
    github.state().resource["scopes_supported"] =
        json!(["repo", "delete_repo", "admin:org", "gist", "https://admin.example/read"]);
    github
}

#[test]
fn github_is_asked_to_delete_only_if_the_owner_chooses_that() {
    let github = github();
    let home = Home::with(&config(&github, "client_id: mine"));
    let usual = "gist https://admin.example/read repo";
    let login = log_in(&home, &github).succeeds();
    login.says(usual).says("unless you choose them: admin:org delete_repo");
    github.state().needed_scope = Some("delete_repo");
    fails_with(call(&home), "`oauth.scopes`");
    log_in(&home, &github).succeeds();
    assert_eq!(github.state().asked["scope"], usual);

    set(&home, &github, "client_id: mine, scopes: [delete_repo]");
    log_in(&home, &github).succeeds();
    assert_eq!(github.state().asked["scope"], "delete_repo");
    call(&home).succeeds();

    set(&home, &github, "client_id: mine");
    github.state().resource["scopes_supported"] = json!(["https://a/b delete_repo https://a/c"]);
    log_in(&home, &github).succeeds();
    assert_eq!(github.state().asked["scope"], "https://a/b https://a/c");
}

#[test]
fn a_server_with_only_an_admin_scope_is_asked_for_it_with_a_warning() {
    let provider = Provider::start();
    let home = Home::with(&config(&provider, "scopes: [delete]"));
    log_in(&home, &provider).succeeds();
    provider.state().resource["scopes_supported"] = json!(["mcp:admin", "offline_access"]);
    provider.state().needed_scope = Some("mcp:admin");
    set(&home, &provider, "");
    log_in(&home, &provider).succeeds().says("may delete or administer: mcp:admin");
    assert_eq!(provider.state().asked["scope"], "mcp:admin offline_access");
    call(&home).succeeds();
}

#[test]
fn the_address_of_the_page_adds_no_scope_and_repeats_no_parameter() {
    let provider = Provider::start();
    let page = format!("{}/authorize?scope=all&state=x&audience=a&p=flow", provider.origin);
    provider.state().metadata["authorization_endpoint"] = json!(page);
    let home = Home::with(&config(&provider, "scopes: [], authorize_params: {audience: b}"));
    log_in(&home, &provider).succeeds();
    let asked = provider.state().asked.clone();
    assert_eq!((asked.get("scope"), &*asked["audience"], &*asked["p"]), (None, "b", "flow"));
}

#[test]
fn a_parameter_cannot_refer_to_the_environment() {
    let provider = Provider::start();
    let home = Home::with(&config(&provider, ""));
    home.write("housekey.yaml", config(&provider, "authorize_params: {hd: '${env:DOMAIN}'}"));
    home.run(&["apply", "--yes"]).exits(1).says("cannot refer to the environment");
}

#[test]
fn chosen_scopes_are_never_exceeded_and_narrowing_them_keeps_the_clients_secret() {
    let github = github();
    let home = Home::with(&config(&github, "client_id: mine, scopes: [repo, gist]"));
    let home = home.env("HOUSEKEY_CLIENT_SECRET", "secret");
    log_in(&home, &github).succeeds().says("gist repo");
    let home = home.env("HOUSEKEY_CLIENT_SECRET", "");
    github.state().needed_scope = Some("workflow");
    fails_with(call(&home), "`oauth.scopes`");
    github.state().needed_scope = None;
    call(&home).succeeds();

    home.write("housekey.yaml", config(&github, "client_id: mine, scopes: [gist]"));
    home.run(&["apply", "--yes"]).succeeds();
    call(&home).exits(1);
    home.run(&["status"]).prints("more scopes than are now chosen").prints(ADVICE);
    log_in(&home, &github).succeeds();
    call(&home).succeeds();
    assert_eq!(github.state().asked["scope"], "gist");
    assert_eq!(github.state().token_requests[1]["authorization"], "Basic bWluZTpzZWNyZXQ=");

    set(&home, &github, "client_id: other, scopes: []");
    log_in(&home, &github).succeeds().says("(none)");
    assert!(!github.state().asked.contains_key("scope"));
    assert!(!github.state().token_requests[2].contains_key("authorization"));
}

/// It publishes only OpenID metadata, below its tenant, and that does not mention PKCE.
fn openid_provider(tenant: &str) -> Provider {
    let provider = Provider::closed();
    let issuer = format!("{}/{tenant}", provider.origin);
    let mut state = provider.state();
    state.resource["authorization_servers"] = json!([issuer]);
    state.metadata["issuer"] = json!(issuer);
    state.metadata["code_challenge_methods_supported"] = Value::Null;
    state.metadata_path = format!("/{tenant}/.well-known/openid-configuration");
    drop(state);
    provider
}

#[test]
fn cognito_does_not_list_s256() {
    let cognito = openid_provider("eu-west-1_pool");
    cognito.state().other_status = Some(400);
    let home = Home::with(&config(&cognito, "client_id: mine"));
    refused(&home).says("`oauth.assume_pkce: true`");
    set(&home, &cognito, "client_id: mine, assume_pkce: true");
    log_in(&home, &cognito).succeeds();
    works_past_a_refresh(&home, &cognito);
    assert!(cognito.state().token_requests[0].contains_key("code_verifier"));
}

#[test]
fn entra_refuses_the_resource_on_its_page_and_with_each_token() {
    fn no_resource(_: &State, form: &Form) -> Option<Value> {
        let words = "AADSTS9010010: The resource parameter provided in the request doesn't match \
                     with the requested scopes.";
        form.get("resource").map(|_| json!({"error": "invalid_target", "error_description": words}))
    }
    let entra = openid_provider("tenant/v2.0");
    entra.state().resource["scopes_supported"] = json!(["api://app/tools"]);
    entra.state().metadata["scopes_supported"] = json!(["openid", "offline_access"]);
    entra.state().token_rule = Some(no_resource);
    let home = Home::with(&config(&entra, "client_id: mine, assume_pkce: true"));
    let advice = "to send no `resource`, set `oauth.omit_resource: true`";
    log_in(&home, &entra).exits(1).says("gave no token").says(advice);
    entra.state().page_rule = Some(no_resource);
    log_in(&home, &entra).exits(1).says("was refused").says(advice);

    set(&home, &entra, "client_id: mine, assume_pkce: true, omit_resource: true");
    log_in(&home, &entra).succeeds();
    assert_eq!(entra.state().asked["scope"], "api://app/tools offline_access");
    works_past_a_refresh(&home, &entra);
}

#[test]
fn atlassian_names_another_issuer_at_both_of_its_endpoints() {
    for has_resource_metadata in [false, true] {
        let atlassian = Provider::start();
        let issuer = format!("{}/cf", atlassian.origin);
        atlassian.state().metadata["issuer"] = json!(issuer);
        if has_resource_metadata {
            let tenant = format!("{}/tenant", atlassian.origin);
            atlassian.state().resource["authorization_servers"] = json!([tenant]);
            atlassian.state().metadata_path += "/tenant";
        } else {
            atlassian.state().resource = Value::Null;
        }
        let home = Home::with(&config(&atlassian, ""));
        let advice = format!("`oauth.issuer: '{issuer}'`");
        refused(&home).says(&advice);
        set(&home, &atlassian, &format!("issuer: '{issuer}-other'"));
        refused(&home).says(&advice);
        assert!(atlassian.state().registered.is_null());

        set(&home, &atlassian, &format!("issuer: '{issuer}'"));
        log_in(&home, &atlassian).succeeds();
        works_past_a_refresh(&home, &atlassian);
    }
}

#[test]
fn a_secret_follows_neither_a_new_issuer_in_the_file_nor_a_claim_to_be_the_old_one() {
    let (first, second) = (Provider::closed(), Provider::closed());
    let oauth = |issuer: &Provider| format!("client_id: mine, issuer: '{}'", issuer.origin);
    let home = Home::with(&config(&first, &oauth(&first))).env("HOUSEKEY_CLIENT_SECRET", "secret");
    log_in(&home, &first).succeeds();
    let home = home.env("HOUSEKEY_CLIENT_SECRET", "");

    first.state().resource["authorization_servers"] = json!([second.origin]);
    second.state().metadata["issuer"] = json!(first.origin);
    first.state().metadata = Value::Null;
    refused(&home).says("the server now names").says("housekey logout");

    second.state().metadata["issuer"] = json!(second.origin);
    set(&home, &first, &oauth(&second));
    home.run(&["status"]).prints("not signed in");
    log_in(&home, &second).succeeds();
    assert!(!second.state().token_requests[0].contains_key("authorization"));
}

#[test]
fn a_claim_to_be_the_chosen_issuer_does_not_take_its_code_elsewhere_unseen() {
    let (issuer, server) = (Provider::closed(), Provider::closed());
    server.state().metadata["issuer"] = json!(issuer.origin);
    server.state().metadata["authorization_endpoint"] =
        json!(format!("{}/authorize", issuer.origin));
    let oauth = format!("client_id: mine, issuer: '{}'", issuer.origin);
    let home = Home::with(&config(&server, &oauth)).env("HOUSEKEY_CLIENT_SECRET", "secret");
    assert!(!log_in(&home, &issuer).succeeds().stderr.contains("does not confirm"));
    assert_eq!(server.state().token_requests, []);
    assert_eq!(issuer.state().token_requests.len(), 1);

    home.run(&["logout", "wiki"]).succeeds();
    issuer.state().metadata = Value::Null;
    issuer.state().other_status = Some(503);
    refused(&home).says("answered 503");
    issuer.state().other_status = None;
    let warning = format!("go to {}/token, which the issuer does not confirm", server.origin);
    log_in(&home, &issuer).succeeds().says(&warning);
}

#[test]
fn a_chosen_issuer_is_asked_for_its_metadata_when_the_server_has_none() {
    let (server, issuer) = (Provider::start(), Provider::start());
    server.state().resource = Value::Null;
    server.state().metadata = Value::Null;
    let home = Home::with(&config(&server, &format!("issuer: '{}'", issuer.origin)));
    log_in(&home, &issuer).succeeds();
    assert_eq!(issuer.state().token_requests[0]["resource"], format!("{}/mcp", server.origin));
}

#[test]
fn slack_takes_only_localhost_as_the_redirect() {
    let slack = Provider::closed();
    slack.state().redirect = Some("localhost/slack/done");
    let home = Home::with(&config(&slack, "client_id: '16.88'"));
    log_in(&home, &slack).exits(1).says("`oauth.redirect_uri` to one that it takes");
    set(&home, &slack, "client_id: '16.88', redirect_uri: 'http://localhost/slack/done'");
    log_in(&home, &slack).succeeds();
    call(&home).succeeds();
    let state = slack.state();
    assert_eq!(state.token_requests[0]["redirect_uri"], state.asked["redirect_uri"]);
}

#[test]
fn a_server_of_2025_03_26_with_no_metadata_uses_the_default_paths() {
    let old = Provider::start();
    let resource = old.state().resource.take();
    old.state().metadata = Value::Null;
    let home = Home::with(&config(&old, ""));
    log_in(&home, &old).succeeds();
    works_past_a_refresh(&home, &old);

    old.state().other_status = Some(503);
    refused(&home).says("answered 503");
    old.state().other_status = None;
    old.state().resource = resource;
    refused(&home).says("publishes no OAuth metadata");
}

#[test]
fn metadata_that_has_only_failed_is_not_replaced_by_the_default_paths() {
    let server = Provider::start();
    let home = Home::with(&config(&server, ""));
    server.state().resource = Value::Null;
    server.state().metadata["issuer"] = Value::Null;
    refused(&home).says("has no `issuer`");

    server.state().metadata = Value::Null;
    server.state().other_status = Some(522);
    refused(&home).says("answered 522");
    server.state().other_status = None;
    server.state().names_lost_metadata = true;
    refused(&home).says("`resource_metadata` leads to none");
    server.state().resource = json!({"authorization_servers": ["https://issuer.example"]});
    refused(&home).says("has no `resource`");
    assert!(server.state().registered.is_null());
}

#[test]
fn the_python_sdk_gives_a_client_only_the_scopes_that_it_has_registered() {
    let sdk = Provider::start();
    sdk.state().resource["scopes_supported"] = json!(["user"]);
    sdk.state().metadata["token_endpoint_auth_methods_supported"] =
        json!(["client_secret_post", "client_secret_basic"]);
    sdk.state().page_rule = Some(|state, form| {
        (state.registered["scope"] != form["scope"]).then(|| json!({"error": "invalid_scope"}))
    });
    sdk.state().token_rule = Some(|_, form| {
        (!form.contains_key("client_id")).then(|| json!({"error": "invalid_client"}))
    });
    let home = Home::with(&config(&sdk, ""));
    log_in(&home, &sdk).succeeds();
    works_past_a_refresh(&home, &sdk);

    sdk.state().refuses_registered_scope = true;
    log_in(&home, &sdk).exits(1).says("invalid_scope").says("`oauth.scopes`");
    sdk.state().page_rule = None;
    log_in(&home, &sdk).succeeds();
}
