// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hub::{Config, Error, Hub, IssuedToken, StoredState};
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

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    // By another process: closing a database's file in this one would drop SQLite's locks.
    let mut copy = std::process::Command::new("cp");
    assert!(copy.arg("-R").arg(from.join(".")).arg(to).status().unwrap().success());
}

#[tokio::test]
async fn a_hub_whose_folder_is_deleted_or_restored_runs_nothing_more() {
    for way in ["deleted", "moved back", "database moved in", "copied over"] {
        let f = Fixture::new(&["reader"]).await;
        let (data, backup) = (&f.config.data_dir, f.root().with_file_name("backup"));
        copy_folder(data, &backup);
        f.grant(&["all"]).await;
        let token: IssuedToken = f.admin("token_issue", json!({"account": "claude"})).await;
        let caller = f.hub.caller("claude").unwrap();
        f.mark("before").await;
        f.records().await;

        match way {
            "deleted" => std::fs::remove_dir_all(data).unwrap(),
            "moved back" => {
                std::fs::remove_dir_all(data).unwrap();
                std::fs::rename(&backup, data).unwrap();
            }
            "database moved in" => {
                std::fs::rename(backup.join("housekey.db"), data.join("housekey.db")).unwrap();
            }
            _ => copy_folder(&backup, data),
        }
        let refused = f.hub.call(&caller, "box_mark", json!({"text": "after"}), |_| {}).await;
        assert!(refused.unwrap_err().to_string().contains("restart it"), "{way}");
        assert!(f.hub.authenticate(&token.token).is_err(), "{way}");
        assert!(f.refusal("account_create", json!({"slug": "late"})).await.contains("restart it"));
        assert_eq!(f.marks(), ["before"], "{way}");
    }
}

#[tokio::test]
async fn a_hub_stops_once_its_lost_key_has_been_made_anew() {
    let f = Fixture::new(&["all"]).await;
    let caller = f.hub.caller("claude").unwrap();
    std::fs::remove_file(f.config.data_dir.join("housekey.key")).unwrap();
    let secret = json!({"service": "box", "name": "KEY", "value": "under the new key"});
    f.other_hub().admin().call::<Value>("secret_set", secret).await.unwrap();

    let refused = f.hub.call(&caller, "box_say", json!({"text": "x"}), |_| {}).await;
    assert!(refused.unwrap_err().to_string().contains("the key was replaced"));
    assert!(!call(&f.other_hub(), "box_say", json!({"text": "x"})).await.unwrap().is_error());
}

#[tokio::test]
async fn calls_that_wait_for_a_locked_store_together_are_refused_together() {
    let wait = Duration::from_millis(500);
    let f = Fixture::with(&["all:approval"], |config| config.store_wait = wait).await;
    let other_process = f.database();
    other_process.execute_batch("BEGIN IMMEDIATE").unwrap();
    let texts: Vec<_> = (0..40).map(|number| number.to_string()).collect();
    let mut calls: FuturesUnordered<_> = texts.iter().map(|text| f.mark(text)).collect();

    // In turn, these would take 20 s.
    let all_refused = async {
        while let Some(result) = calls.next().await {
            assert!(result.to_text().contains("locked"), "{result:?}");
        }
    };
    tokio::time::timeout(30 * wait, all_refused).await.unwrap();
    other_process.execute_batch("ROLLBACK").unwrap();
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
