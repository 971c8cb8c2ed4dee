// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The key `oauth`.

use house_model::State;
use serde_json::json;

use crate::{applied, paths, plan, plan_fresh, refusal, state_of};

fn file(oauth: &str) -> String {
    format!(
        "services: {{w: {{kind: proxy, endpoint: 'https://w.example', auth: oauth, oauth: {oauth}}}}}"
    )
}

#[test]
fn it_survives_a_listing_and_an_export_and_can_be_removed() {
    let every = "{scopes: [a], client_id: '1.50', redirect_uri: 'http://localhost:1/', \
                 issuer: 'https://i.example', assume_pkce: true, omit_resource: true, \
                 authorize_params: {max_age: 0}}";
    for oauth in ["{scopes: []}", every] {
        let before = state_of(&file(oauth));
        assert_eq!(serde_json::from_value::<State>(json!(before)).unwrap(), before);
        assert_eq!(plan(planner::export(&before), &before).steps, []);
        assert_ne!(before, state_of(&file("{}")));
        assert_eq!(applied(&plan(file("{}"), &before), &before), state_of(&file("null")));
    }
    let listed = json!(state_of(&file(every)).services["w"]);
    assert_eq!(listed["oauth"]["authorizeParams"], json!({"max_age": "0"}));
    assert_eq!(json!(state_of(&file("{}")).services["w"]).get("oauth"), None);
}

#[test]
fn only_another_issuer_wipes_the_credentials() {
    let (a, b) = ("{issuer: 'https://a.example'}", "{issuer: 'https://b.example'}");
    for (old, new, wipes) in
        [("{}", a, true), (a, b, true), (a, "{}", true), ("{}", "{scopes: [a]}", false)]
    {
        let plan = plan(file(new), &state_of(&file(old)));
        assert_eq!(plan.steps[0].destructive, wipes, "{old} -> {new}");
    }
}

#[test]
fn each_bad_value_is_refused_at_its_place() {
    for (oauth, place) in [
        ("{scopes: [a, 'b c']}", "oauth.scopes"),
        ("{scopes: ['']}", "oauth.scopes"),
        ("{client_id: ' '}", "oauth.client_id"),
        ("{client_id: '${env:ID}'}", "oauth.client_id"),
        ("{redirect_uri: 'http://localhost.example/'}", "oauth.redirect_uri"),
        ("{redirect_uri: localhost}", "oauth.redirect_uri"),
        ("{issuer: a.example}", "oauth.issuer"),
        ("{authorize_params: {scope: admin}}", "oauth.authorize_params.scope"),
        ("{authorize_params: {client_secret: s}}", "oauth.authorize_params.client_secret"),
    ] {
        let errors = plan_fresh(file(oauth)).errors;
        assert!(matches!(paths(&errors)[..], [path] if path.contains(place)), "{errors:?}");
    }
    let errors = plan_fresh(file("{scopes: [a]}").replace("auth: oauth,", "")).errors;
    assert_eq!(paths(&errors), ["services.w.oauth"]);
    assert!(refusal(file("{scopes: }")).to_string().contains("expected a list"));
    let said = refusal(file("{client_secret: hunter2}"));
    assert!(format!("{said:?}").contains("HOUSEKEY_CLIENT_SECRET"), "{said:?}");
}
