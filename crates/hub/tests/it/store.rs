// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use hub::{Config, Error, Hub, StoredState};
use serde_json::{Value, json};

use crate::fixture::{Fixture, call, step};

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn the_folder_and_every_file_in_it_are_private() {
    let f = Fixture::new(&["all"]).await;
    assert_eq!(mode(&f.config.data_dir), 0o700);
    let files = std::fs::read_dir(&f.config.data_dir).unwrap();
    let modes: Vec<_> = files.map(|entry| mode(&entry.unwrap().path())).collect();
    assert_eq!(modes, [0o600; 5]);
}

#[test]
fn a_folder_that_holds_other_things_keeps_its_mode() {
    for (other_file, expected) in [(None, 0o700), (Some("notes.txt"), 0o755)] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
        other_file.iter().for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
        Hub::open(Config::new(folder.path())).unwrap();
        assert_eq!(mode(folder.path()), expected);
    }
}

#[tokio::test]
async fn a_newer_store_is_neither_opened_nor_changed() {
    let f = Fixture::new(&["all"]).await;
    f.database().execute_batch("PRAGMA user_version = 999").unwrap();
    assert!(matches!(Hub::open(f.config.clone()), Err(Error::NewerStore { found: 999, .. })));
    assert!(f.refusal("account_create", json!({"slug": "late"})).await.contains("newer"));
}

#[test]
fn a_file_that_is_no_store_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("housekey.db"), "not a database\n".repeat(100));
    std::fs::write(&path, &text).unwrap();
    let error = Hub::open(Config::new(folder.path())).unwrap_err();
    assert!(error.to_string().contains("housekey.db"), "{error}");
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}

#[test]
fn many_can_create_the_same_store_at_once() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| Hub::open(Config::new(folder.path().join("data"))).unwrap());
        }
    });
}

#[tokio::test]
async fn apply_runs_all_of_its_steps_or_none_and_only_on_the_planned_revision() {
    let f = Fixture::new(&["all"]).await;
    let state = async || f.admin::<StoredState>("state", json!({})).await;
    let before = state().await;
    let good = step("service_delete", json!({"slug": "box"}));
    let bad = step("account_create", json!({"slug": "Not A Slug"}));

    let refused =
        f.refusal("apply", json!({"steps": [good, bad], "revision": before.revision})).await;
    assert!(refused.starts_with("step 2"), "{refused}");
    let late = json!({"steps": [good], "revision": before.revision - 1});
    assert!(matches!(f.hub.admin().call::<Value>("apply", late).await, Err(Error::Stale)));
    assert_eq!(state().await, before);

    f.admin::<Value>("token_issue", json!({"owner": true})).await;
    f.admin::<Value>("apply", json!({"steps": [good], "revision": before.revision})).await;
    let after = state().await.state;
    assert!(after.services.is_empty() && after.accounts["claude"].grants.is_empty());
}

#[tokio::test]
async fn a_beacon_left_wrong_by_a_crash_or_a_restore_costs_only_time() {
    let f = Fixture::new(&["all"]).await;
    let other = f.other_hub();
    for beacon in [&i64::MAX.to_le_bytes()[..], b""] {
        for roles in [&[][..], &["all"]] {
            f.grant(roles).await;
            std::fs::write(f.config.data_dir.join("housekey.epoch"), beacon).unwrap();
            let answer = call(&other, "box_say", json!({"text": "x"})).await;
            assert_eq!(answer.is_ok(), !roles.is_empty());
        }
    }
}

#[tokio::test]
async fn a_backup_made_while_serving_restores_with_its_key() {
    let f = Fixture::new(&[]).await;
    let tools = json!({"show": {"argv": ["printenv", "KEY"]}});
    f.add_process(json!({"slug": "vault", "tools": tools}), &["all"]).await;
    f.admin::<Value>("secret_set", json!({"service": "vault", "name": "KEY", "value": "kept"}))
        .await;

    let folder = tempfile::tempdir().unwrap();
    let (store, key) = (folder.path().join("housekey.db"), folder.path().join("housekey.key"));
    f.database().execute("VACUUM INTO ?1", [store.to_str()]).unwrap();
    std::fs::write(&key, std::fs::read(f.config.data_dir.join("housekey.key")).unwrap()).unwrap();

    let restored = Hub::open(Config::new(folder.path())).unwrap();
    assert_eq!(call(&restored, "vault_show", json!({})).await.unwrap().to_text().trim(), "kept");
    assert_eq!((mode(&store), mode(&key)), (0o600, 0o600));
}
