// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use hub::{IssuedToken, ServiceStatus, Token};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, step};

const CANARY: &str = "canary-7f3a9c1e55";

async fn set(f: &Fixture, service: &str, name: &str) {
    f.admin::<Value>("secret_set", json!({"service": service, "name": name, "value": CANARY}))
        .await;
}

async fn names(f: &Fixture, service: &str) -> Vec<String> {
    f.admin("secret_list", json!({"service": service})).await
}

fn folder_holds(f: &Fixture, text: &str) -> bool {
    std::fs::read_dir(&f.config.data_dir).unwrap().any(|entry| {
        let bytes = std::fs::read(entry.unwrap().path()).unwrap();
        bytes.windows(text.len()).any(|window| window == text.as_bytes())
    })
}

#[tokio::test]
async fn a_secret_reaches_its_service_and_no_byte_of_the_data_folder() {
    let f = Fixture::new(&["reader", "all:approval"]).await;
    let tools = json!({"show": {"argv": ["printenv", "KEY"]}});
    f.add_process(json!({"slug": "vault", "tools": tools}), &["all"]).await;
    set(&f, "vault", "KEY").await;
    let token: IssuedToken = f.admin("token_issue", json!({"account": "claude"})).await;

    f.admin::<Value>("service_update", json!({"slug": "vault", "reveal_secrets": true})).await;
    assert_eq!(f.call("vault_show", json!({})).await.unwrap().to_text().trim(), CANARY);
    for leaked in [CANARY, &token.token] {
        f.call("box_say", json!({"text": format!("a{leaked}z")})).await.unwrap();
        f.call("box_say", json!({"text": [leaked]})).await.unwrap_err();
        f.call("box_say", json!({leaked: 1})).await.unwrap_err();
        f.call(leaked, json!({})).await.unwrap_err();
        approval_id(&f.mark(leaked).await);
    }
    f.call("box_say", json!({"text": "harmless"})).await.unwrap();
    f.hub.close().await.unwrap();

    assert!(folder_holds(&f, "harmless"));
    assert!(!folder_holds(&f, CANARY));
    assert!(!folder_holds(&f, &token.token));
}

/// Has a command print `text` so that both cuts of its output fall `offset` bytes into a copy of it.
async fn print_across_the_cuts(f: &Fixture, text: &str, offset: usize) -> String {
    let dots = |count| ".".repeat(count);
    let after = dots(100 + offset - text.len());
    let text = format!("{}{text}{}{text}{after}", dots(100 - offset), dots(1000));
    f.call("box_say", json!({"text": text})).await.unwrap().to_text()
}

#[tokio::test]
async fn no_part_of_a_secret_is_left_where_output_is_cut() {
    let f = Fixture::with(&["reader"], |config| config.max_output_bytes = 200).await;
    f.add_process(json!({"slug": "vault", "tools": {"nothing": {"argv": ["true"]}}}), &["all"])
        .await;
    // The service that prints it is running already, and is not the one that it is stored for.
    f.call("box_say", json!({"text": "started"})).await.unwrap();
    let secret = "QQQQQQéQQQQQQQQZ";
    f.admin::<Value>("secret_set", json!({"service": "vault", "name": "KEY", "value": secret}))
        .await;
    for offset in 0..=secret.len() {
        let shown = print_across_the_cuts(&f, secret, offset).await;
        assert!(shown.contains("truncated") && !shown.contains(['Q', 'Z', 'é']), "{shown}");
    }
    // Otherwise an agent could guess the secret letter by letter.
    let guess = print_across_the_cuts(&f, "QQQQQQxxxxxxxxxxx", 6).await;
    assert!(guess.contains(".QQQQQQ\n[..."), "{guess}");
}

#[tokio::test]
async fn no_part_of_a_secret_is_left_where_a_servers_last_words_are_cut() {
    let f = Fixture::new(&[]).await;
    set(&f, "box", "KEY").await;
    // The last 4 KiB begin inside the secret.
    let words = format!("key {CANARY}\n{}\nlast words", ".".repeat(4096 - 22));
    std::fs::write(f.root().join("words"), words).unwrap();
    let command = ["sh", "-c", "cat words >&2; exit 1"];
    let service = json!({"slug": "crash", "kind": "stdio", "command": command, "cwd": f.root()});
    f.add_service(service, &["all"]).await;
    let statuses: Vec<ServiceStatus> = f.admin("status", json!({})).await;
    let reason = statuses.iter().find_map(|status| status.reason.as_ref()).unwrap();
    assert!(reason.ends_with("last words") && !reason.contains("1e55"), "{reason:.200}");
}

#[tokio::test]
async fn a_credential_in_a_command_is_in_no_capability_description_or_record() {
    let f = Fixture::new(&[]).await;
    let tools = json!({
        "login": {"argv": ["echo", "http://admin:hunter2@camera.invalid/snap"]},
        "query": {"argv": ["echo", "http://camera.invalid/snap?token=hunter2"]},
        "variable": {"argv": ["env", "API_KEY=hunter2", "true"]},
    });
    let shell = json!({"allow": ["echo --token hunter2"]});
    let service =
        json!({"slug": "cam", "kind": "process", "root": f.root(), "tools": tools, "shell": shell});
    let grant = json!({"account": "claude", "service": "cam", "roles": ["all:approval"]});
    let steps = json!([step("service_create", service), step("grant_set", grant)]);
    let mut shown = vec![f.admin::<Value>("access_preview", json!({"steps": steps})).await];
    f.apply(steps).await;
    for tool in ["cam_login", "cam_query", "cam_variable"] {
        approval_id(&f.call(tool, json!({})).await.unwrap());
    }
    for listing in ["tool_list", "approval_list", "audit_list"] {
        shown.push(f.admin(listing, json!({})).await);
    }
    let shown = json!(shown).to_string();
    assert!(shown.contains("camera.invalid/snap") && !shown.contains("hunter2"), "{shown}");
}

#[tokio::test]
async fn under_another_key_only_the_service_with_secrets_is_down() {
    let f = Fixture::new(&["all"]).await;
    f.add_process(json!({"slug": "vault"}), &["all"]).await;
    set(&f, "vault", "KEY").await;
    std::fs::remove_file(f.config.data_dir.join("housekey.key")).unwrap();

    let status: Vec<ServiceStatus> = f.other_hub().admin().call("status", json!({})).await.unwrap();
    assert_eq!(status[0].reason, None);
    assert!(status[1].reason.as_ref().unwrap().contains("`KEY` was stored under another key"));
}

#[tokio::test]
async fn secrets_do_not_follow_a_service_to_another_origin_or_outlive_it() {
    let f = Fixture::new(&[]).await;
    let wiki = |endpoint| json!({"slug": "wiki", "kind": "proxy", "endpoint": endpoint});
    let delete = step("service_delete", json!({"slug": "wiki"}));
    f.admin::<Value>("service_create", wiki("https://a.invalid/mcp")).await;
    set(&f, "wiki", "Authorization").await;
    f.admin::<Value>("service_update", wiki("https://a.invalid/v2")).await;
    assert_eq!(names(&f, "wiki").await, ["Authorization"]);
    f.admin::<Value>("service_update", wiki("https://b.invalid/mcp")).await;
    assert!(names(&f, "wiki").await.is_empty());

    set(&f, "wiki", "Authorization").await;
    f.apply(json!([delete, step("service_create", wiki("https://b.invalid/mcp"))])).await;
    assert!(names(&f, "wiki").await.is_empty());

    for (endpoint, kept) in [("https://a.invalid/mcp", 1), ("https://b.invalid/mcp", 0)] {
        f.apply(json!([delete])).await;
        let mut early = json!({"service": "wiki", "name": "X-Key", "value": CANARY});
        assert!(f.refusal("secret_set", early.clone()).await.contains("no service `wiki`"));
        (early["early"], early["origin"]) = (true.into(), "https://a.invalid:443".into());
        f.admin::<Value>("secret_set", early).await;
        f.admin::<Value>("service_create", wiki(endpoint)).await;
        assert_eq!(names(&f, "wiki").await.len(), kept);
    }
}

#[tokio::test]
async fn a_token_has_one_holder_and_goes_with_it() {
    let f = Fixture::new(&[]).await;
    let issued: IssuedToken = f.admin("token_issue", json!({"account": "claude"})).await;
    let owners: IssuedToken = f.admin("token_issue", json!({"owner": true})).await;
    let list = async || f.admin::<Vec<Token>>("token_list", json!({})).await;
    let listed = list().await.into_iter().find(|token| token.id == issued.id).unwrap();
    let lifetime = issued.expires_at.unwrap().unix_millis() - listed.created_at.unix_millis();
    assert_eq!(lifetime, 90 * 86_400_000);

    for wrong in [json!({}), json!({"account": "claude", "owner": true}), json!({"service": "box"})]
    {
        f.refusal("token_issue", wrong).await;
    }
    let claude = json!({"slug": "claude"});
    f.apply(json!([step("account_delete", claude.clone()), step("account_create", claude)])).await;
    assert_eq!(list().await.len(), 1);
    f.admin::<Value>("token_revoke", json!({"id": owners.token})).await;
    assert!(list().await.is_empty());
}
