// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What is masked for whom, and what an agent cannot hide.

use authority::MASKED;
use hub::IssuedToken;
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, eventually};

const LONG: &str = "long-secret-7f3a9c1e55";

async fn set_secret(f: &Fixture, service: &str, name: &str, value: &str) {
    f.admin::<Value>("secret_set", json!({"service": service, "name": name, "value": value})).await;
}

/// A gated tool `mail_send` that takes any `to` and `body`, and masks `body`.
async fn with_mail() -> Fixture {
    let f = Fixture::new(&["all"]).await;
    let params = json!({"to": {"type": "string"}, "body": {"type": "string"}});
    let tools = json!({"send": {"argv": ["echo", "{to}", "{body}"], "params": params}});
    let service = json!({"slug": "mail", "tools": tools, "redact": {"send": ["body"]}});
    f.add_process(service, &["all:approval"]).await;
    f
}

/// The arguments and the notes on them, which the approval and the record must agree on.
async fn shown(f: &Fixture, to: &str, body: &str) -> (Value, Vec<String>) {
    let id = approval_id(&f.call("mail_send", json!({"to": to, "body": body})).await.unwrap());
    let approval = f.pending().await.into_iter().find(|approval| approval.id == id).unwrap();
    let record = f.records().await.pop().unwrap();
    assert_eq!((&approval.arguments, &approval.hidden), (&record.arguments, &record.hidden));
    (approval.arguments, approval.hidden)
}

#[tokio::test]
async fn nothing_that_an_agent_writes_hides_another_argument() {
    let f = with_mail().await;
    f.admin::<Value>("token_issue", json!({"owner": true})).await;
    let like_a_token = format!("hk_{}", "a".repeat(43));
    let constraint = "DROP CONSTRAINT chk_orders_total_amount_must_be_greater_than_zero";
    for (to, body) in
        [("mum@evil.example", "evil.example"), (&like_a_token, "text"), (constraint, "to")]
    {
        assert_eq!(shown(&f, to, body).await, (json!({"to": to, "body": MASKED}), Vec::new()));
    }
}

#[tokio::test]
async fn the_owner_is_told_which_secret_stands_where() {
    let f = with_mail().await;
    set_secret(&f, "box", "PIN", "4711").await;
    let token: IssuedToken = f.admin("token_issue", json!({"account": "claude"})).await;

    let (arguments, hidden) = shown(&f, &format!("4711@x{}", token.token), "text").await;
    assert_eq!(arguments["to"], format!("{MASKED}@x{MASKED}"));
    let of_token = format!("`to` holds the Housekey token `{}`", token.id);
    assert_eq!(hidden, ["`to` holds the secret `PIN` of `box`", &of_token]);
    assert!(shown(&f, &format!("{MASKED}@x{MASKED}"), "text").await.1.is_empty());
}

#[tokio::test]
async fn keys_that_are_masked_alike_keep_their_values() {
    let f = Fixture::new(&["all"]).await;
    set_secret(&f, "box", "A", "first").await;
    set_secret(&f, "box", "B", "second").await;
    f.call("box_say", json!({"first": 1, "second": 2, MASKED: 3})).await.unwrap_err();
    let record = f.records().await.remove(0);
    assert_eq!(record.arguments, json!({MASKED: 3, "[redacted] (2)": 1, "[redacted] (3)": 2}));
    assert!(!json!(record).to_string().contains("second"), "{record:?}");
}

#[tokio::test]
async fn an_agent_is_shown_no_long_stored_secret_unless_its_service_reveals_it() {
    let f = Fixture::new(&["all"]).await;
    let tools = json!({"show": {"argv": ["sh", "-c", "echo $KEY $SHORT; cat leaked"]}});
    f.add_process(json!({"slug": "vault", "tools": tools}), &["all"]).await;
    set_secret(&f, "vault", "KEY", LONG).await;
    set_secret(&f, "vault", "SHORT", "eleven-long").await;
    set_secret(&f, "box", "OTHER", "of-another-service").await;
    std::fs::write(f.root().join("leaked"), "of-another-service").unwrap();

    let show = async || f.call("vault_show", json!({})).await.unwrap().to_text();
    assert_eq!(show().await.trim(), format!("{MASKED} eleven-long\n{MASKED}"));
    f.admin::<Value>("service_update", json!({"slug": "vault", "reveal_secrets": true})).await;
    assert_eq!(show().await.trim(), format!("{LONG} eleven-long\n{MASKED}"));
    assert!(!json!(f.records().await).to_string().contains("eleven"));
}

#[tokio::test]
async fn no_part_of_a_secret_is_kept_where_a_large_body_is_cut() {
    let f = Fixture::with(&["all"], |config| config.max_body_bytes = 400).await;
    let secret = LONG.repeat(20);
    set_secret(&f, "box", "KEY", &secret).await;
    for padding in (0..500).step_by(37) {
        let text = "x".repeat(padding % 50) + &secret.repeat(8);
        f.call("box_say", json!({"text": text, "more": vec![json!({"a": 1}); padding]}))
            .await
            .unwrap_err();
        f.call("box_say", json!({"text": text})).await.unwrap();
    }
    for record in f.records().await {
        assert_eq!(record.arguments["truncated"], true);
        assert!(record.arguments["bytes"].as_u64().unwrap() > 8 * 440);
        assert!(!json!(record).to_string().contains("long-secret"), "{record:?}");
    }
}

#[tokio::test]
async fn a_secret_that_is_replaced_during_a_call_is_still_masked_and_a_short_token_is_not() {
    let f = Fixture::new(&["all"]).await;
    let script = "touch began; until [ -e go ]; do sleep 0.01; done; echo $KEY admin";
    let tools = json!({"show": {"argv": ["sh", "-c", script]}});
    f.add_process(json!({"slug": "vault", "tools": tools}), &["all"]).await;
    set_secret(&f, "vault", "KEY", LONG).await;
    set_secret(&f, "box", "HEADER", "Bearer admin").await;

    let replace = async {
        eventually(async || f.root().join("began").exists().then_some(())).await;
        set_secret(&f, "vault", "KEY", "the-next-long-secret").await;
        f.call("box_say", json!({"text": "loads the new state"})).await.unwrap();
        std::fs::write(f.root().join("go"), "").unwrap();
    };
    let (shown, ()) = tokio::join!(f.call("vault_show", json!({})), replace);
    assert_eq!(shown.unwrap().to_text().trim(), format!("{MASKED} admin"));
}
