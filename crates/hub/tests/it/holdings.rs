// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `access_list`: what each account may do now.

use hub_api::request::{ListAccess, ListTools};
use hub_api::{AccessOverview, Gap};
use serde_json::json;

use crate::fixture::{Fixture, eventually};

async fn overview(f: &Fixture, account: Option<&str>) -> AccessOverview {
    f.hub.admin().send(ListAccess { account: account.map(str::to_owned) }).await.unwrap()
}

fn covered(overview: &AccessOverview) -> Vec<[&str; 3]> {
    let grants = overview.accounts[0].grants.iter();
    grants.map(|it| [&*it.service, &it.grant, &it.covers]).collect()
}

#[tokio::test]
async fn an_account_has_the_tools_that_its_own_list_has() {
    let f = Fixture::new(&[]).await;
    for roles in [&[][..], &["reader"], &["reader", "all:approval"], &["all"]] {
        f.grant(roles).await;
        let request = ListTools { account: Some("claude".into()), capability: None };
        let listed = f.hub.admin().send(request).await.unwrap();
        let (own, all) = (overview(&f, Some("claude")).await, overview(&f, None).await);
        assert_eq!(own.accounts[0].tools, listed, "{roles:?}");
        assert_eq!((own.tools.len(), all.tools.len()), (0, 2));
        assert_eq!(own.accounts, all.accounts);
    }
    assert!(f.refusal("access_list", json!({"account": "cluade"})).await.contains("`claude`?"));
}

#[tokio::test]
async fn grants_are_told_where_no_tool_is_known() {
    let f = Fixture::new(&["all"]).await;
    let roles = json!({
        "some": {"tools": ["get_*"], "limit": "2/hour", "prompts": ["plan"], "resources": ["a:*"]},
        "gated": {"tools": ["put"], "prompts": ["other"]},
    });
    let service = json!({
        "slug": "gone", "kind": "stdio", "command": [f.root().join("missing")], "roles": roles,
        "capabilities": ["tools", "prompts"],
    });
    f.add_service(service, &["some", "gated:approval"]).await;
    f.add_service(json!({"slug": "far", "kind": "tunnel"}), &["later"]).await;
    f.admin::<serde_json::Value>("service_archive", json!({"slug": "box"})).await;

    let settled = async || {
        let overview = overview(&f, Some("claude")).await;
        overview.gaps.values().all(|gap| *gap != Gap::Starting).then_some(overview)
    };
    let overview = eventually(settled).await;
    assert_eq!(
        json!(overview.gaps),
        json!({"box": "archived", "far": "never_up", "gone": "never_up"})
    );
    assert_eq!(overview.accounts[0].tools, []);
    let mut covered = covered(&overview);
    covered.sort_unstable();
    assert_eq!(
        covered,
        [
            ["box", "all", "all tools"],
            ["far", "later", "nothing until the service announces this role"],
            ["gone", "gated:approval", "tools `put`, with your approval"],
            ["gone", "some", "tools `get_*` at most 2 times an hour; prompts `plan`"],
        ]
    );
}
