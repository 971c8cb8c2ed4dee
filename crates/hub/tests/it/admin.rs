// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::time::Duration;

use hub::{Admin, Error, Remote};
use hub_api::request::{Apply, IssueToken, ListRules, RevokeRule, Secret, SetSecret};

use crate::fixture::Fixture;

/// The same tools, through a listener on loopback.
async fn over_http(f: &Fixture) -> Admin {
    let owner = IssueToken { owner: true, ..IssueToken::default() };
    let token = f.hub.admin().send(owner).await.unwrap().token;
    Remote::new(&f.listen().await, &token).unwrap().admin().await.unwrap()
}

#[tokio::test]
async fn an_error_keeps_its_kind_in_this_process_and_over_the_wire() {
    let f = Fixture::with(&["all"], |config| config.store_wait = Duration::from_millis(10)).await;
    for admin in [f.hub.admin(), over_http(&f).await] {
        assert!(admin.send(ListRules {}).await.unwrap().is_empty());
        let missing = admin.send(RevokeRule { id: "none".into() }).await;
        assert!(matches!(missing, Err(Error::Refused(_))), "{missing:?}");
        let late = admin.send(Apply { steps: Vec::new(), revision: -1 }).await;
        assert!(matches!(late, Err(Error::Stale)), "{late:?}");

        let other_process = f.database();
        other_process.execute_batch("BEGIN IMMEDIATE").unwrap();
        let request = SetSecret {
            service: "box".into(),
            name: "KEY".into(),
            value: Secret("open-sesame".into()),
            early: false,
            origin: None,
        };
        assert!(!format!("{request:?}").contains("open-sesame"));
        let locked = admin.send(request).await;
        assert!(
            matches!(&locked, Err(Error::Store(cause)) if cause.contains("locked")),
            "{locked:?}"
        );
    }
}
