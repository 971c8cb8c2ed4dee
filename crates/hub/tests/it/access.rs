// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use house_model::Change;
use hub::{AccessChange, StoredState};
use serde_json::{Value, json};

use crate::fixture::{Fixture, step};

/// The lines of the change in access, which must be the same with and without a store.
async fn lines(f: &Fixture, steps: &[Value]) -> Vec<String> {
    let with_store: Vec<AccessChange> = f.admin("access_preview", json!({"steps": steps})).await;
    let state = f.admin::<StoredState>("state", json!({})).await.state;
    let parse =
        |step: &Value| Change::from_call(step["tool"].as_str().unwrap(), &step["args"]).unwrap();
    let changes: Vec<_> = steps.iter().map(parse).collect();
    assert_eq!(hub::access_change(&state, &changes).await, with_store);
    with_store.into_iter().map(|change| change.summary).collect()
}

fn grant(service: &str, roles: &[&str]) -> Value {
    step("grant_set", json!({"account": "claude", "service": service, "roles": roles}))
}

#[tokio::test]
async fn it_shows_what_the_steps_do_not() {
    let f = Fixture::new(&["reader"]).await;
    let update = |key: &str, value| step("service_update", json!({"slug": "box", key: value}));
    let restart = json!({"say": {"argv": ["docker", "restart", "web"]}});
    let cases = [
        (grant("box", &["reader", "all:approval"]), &["claude gains homelab.sh.mark (asks)"][..]),
        (grant("box", &["reader:approval"]), &["claude must now ask for homelab.echo.say"]),
        (update("roles", json!({"reader": ["*"]})), &["claude gains homelab.sh.mark"]),
        (
            update("tools", restart),
            &["claude gains homelab.docker.restart", "claude loses homelab.echo.say"],
        ),
        (update("description", json!("A box")), &[]),
        (step("service_archive", json!({"slug": "box"})), &["claude loses homelab.echo.say"]),
        (step("account_delete", json!({"slug": "claude"})), &["claude loses homelab.echo.say"]),
    ];
    for (step, expected) in cases {
        assert_eq!(lines(&f, &[step]).await, expected);
    }
    f.grant(&["reader:approval"]).await;
    assert_eq!(
        lines(&f, &[grant("box", &["reader"])]).await,
        ["claude gains homelab.echo.say (no longer asks)"]
    );
}

#[tokio::test]
async fn it_says_where_the_tools_are_not_known() {
    let f = Fixture::new(&[]).await;
    let steps = [step("service_create", json!({"slug": "laptop"})), grant("laptop", &["all"])];
    assert_eq!(
        lines(&f, &steps).await,
        ["claude's access to laptop changes, but its tools are not known yet"]
    );

    f.apply(json!(steps)).await;
    let rename = step("service_update", json!({"slug": "laptop", "name": "Laptop"}));
    assert!(lines(&f, &[rename]).await.is_empty());
    assert!(lines(&f, &[grant("laptop", &[])]).await[0].contains("loses all"));
}

#[tokio::test]
async fn a_changed_condition_is_a_change_in_access() {
    let f = Fixture::new(&["reader"]).await;
    let reader =
        |role: Value| step("service_update", json!({"slug": "box", "roles": {"reader": role}}));
    let limited = |limit: &str| reader(json!({"tools": ["say"], "limit": limit}));
    let terms = |often| format!("allowed at most {often} a day; any other call is refused");
    assert_eq!(
        lines(&f, &[limited("1/day")]).await,
        [format!("claude loses homelab.echo.say (in part): {}", terms("once"))]
    );

    f.apply(json!([limited("1/day")])).await;
    assert_eq!(
        lines(&f, &[limited("9/day")]).await,
        [
            format!("claude loses homelab.echo.say: {}", terms("once")),
            format!("claude gains homelab.echo.say: {}", terms("9 times")),
        ]
    );
    assert_eq!(
        lines(&f, &[reader(json!(["say"]))]).await,
        ["claude gains homelab.echo.say (no conditions any more)"]
    );

    let roles = json!({"most": {"tools": ["*"], "except": ["rm"], "when": {"n": {"minimum": 1}}}});
    let server = json!({"slug": "new", "kind": "stdio", "command": ["server"], "roles": roles});
    assert_eq!(
        lines(&f, &[step("service_create", server), grant("new", &["most"])]).await[1],
        "claude's grant `most` on new covers `*` except `rm`, where n is at least 1 (no other arguments)"
    );
}
