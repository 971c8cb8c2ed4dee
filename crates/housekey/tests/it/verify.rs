// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `audit verify`.

use std::fs;

use serde_json::json;

use crate::harness::{Home, WORKSHOP};

/// A store whose last six entries are the starts and the ends of three calls.
fn used_home() -> Home {
    let home = Home::with(WORKSHOP);
    for name in ["a", "b", "c"] {
        home.call("trusted", "shop_make", json!({"name": name})).succeeds();
    }
    home
}

fn head(home: &Home) -> (i64, String) {
    let head = home.json(&["audit", "verify"])["head"].as_str().unwrap().to_owned();
    (head.split_once(':').unwrap().0.parse().unwrap(), head)
}

fn tamper(home: &Home, sql: &str) {
    home.open_store().execute_batch(sql).unwrap();
}

#[test]
fn processes_that_write_at_once_make_one_chain() {
    let home = Home::with(WORKSHOP);
    let mut sessions = [(); 3].map(|()| home.serve("trusted", &[]));
    for round in 0..20 {
        let name = json!({"name": format!("file{round}")});
        let sent = sessions.each_mut().map(|session| session.send_call("shop_make", name.clone()));
        for (session, id) in sessions.iter_mut().zip(sent) {
            session.reply(id);
        }
        if round % 5 == 0 {
            home.run(&["audit", "verify"]).succeeds();
        }
    }
    for session in sessions {
        session.process.finish().succeeds();
    }
    assert!(home.json(&["audit", "verify"])["checked"].as_u64().unwrap() > 120);
    home.run(&["audit", "verify"]).succeeds().prints("is intact").prints("cannot show");
}

#[test]
fn each_fault_is_named_and_can_be_put_behind() {
    let home = used_home();
    let (last, _) = head(&home);
    tamper(&home, &format!("UPDATE audit SET outcome = 'denied' WHERE id = {}", last - 4));
    tamper(&home, &format!("DELETE FROM audit WHERE id IN ({}, {})", last - 3, last - 2));

    home.run(&["audit", "verify"])
        .exits(1)
        .prints(&format!("entry {} was changed", last - 4))
        .prints(&format!("entries {} to {} were deleted", last - 3, last - 2));
    let report = home.run(&["audit", "verify", "--json"]).exits(1).json();
    assert_eq!(
        report["faults"][1],
        json!({"kind": "missing", "first": last - 3, "last": last - 2})
    );

    home.run(&["audit", "verify", "--after", &(last - 3).to_string()]).exits(1);
    home.run(&["audit", "verify", "--after", &(last - 2).to_string()]).succeeds();
}

#[test]
fn the_loss_of_the_newest_entry_is_found_also_once_its_id_is_used_again() {
    let home = used_home();
    let (last, _) = head(&home);
    tamper(&home, &format!("DELETE FROM audit WHERE id = {last}"));
    home.run(&["audit", "verify"]).exits(1).prints(&format!("entry {last} was deleted"));

    home.call("trusted", "shop_make", json!({"name": "d"})).succeeds();
    home.run(&["audit", "verify"]).exits(1).prints(&format!("entry {last} was")).prints("(found ");
    assert_eq!(home.audit(&["--tool", "audit_fault"]).len(), 1);
}

#[test]
fn only_a_kept_head_shows_that_an_older_copy_was_put_back() {
    let home = used_home();
    let (database, copy) = (home.data_dir().join("housekey.db"), home.path("copy.db"));
    home.open_store().execute("VACUUM INTO ?1", [copy.to_str()]).unwrap();
    let (_, early) = head(&home);
    home.call("trusted", "shop_make", json!({"name": "d"})).succeeds();
    let (_, late) = head(&home);
    home.run(&["audit", "verify", "--head", &early]).succeeds().prints("is in the trail");

    fs::rename(copy, database).unwrap();
    home.call("trusted", "shop_make", json!({"name": "e"})).succeeds();
    home.run(&["audit", "verify"]).succeeds();
    home.run(&["audit", "verify", "--head", &late]).exits(1).prints("is not in the trail");
    home.run(&["audit", "verify", "--head", "12"]).exits(2).says("a number, a colon");
    home.run(&["audit", "--since", "1h", "verify"]).exits(2).says("takes no filter");
}

#[test]
fn another_key_fits_no_entry() {
    let (home, other) = (used_home(), used_home());
    let (last, _) = head(&home);
    let key = other.data_dir().join("housekey.key");
    home.run(&["audit", "verify", "--key-file", key.to_str().unwrap()])
        .exits(1)
        .prints(&format!("entries 1 to {last} were changed, or written with another key"));
    home.run(&["audit", "verify"]).succeeds();
}

#[test]
fn a_head_that_cannot_be_compared_fails_the_check() {
    let home = used_home();
    let (_, early) = head(&home);
    home.call("trusted", "shop_make", json!({"name": "d"})).succeeds();
    let last = head(&home).0.to_string();
    tamper(&home, "UPDATE audit SET time = 1");
    home.run(&["audit", "retention", "1"]).succeeds();

    let verify = ["audit", "verify", "--after", &last, "--head", &early];
    home.run(&verify[..4]).succeeds().prints(&format!("up to entry {last}"));
    home.run(&verify).exits(1).prints("cannot be compared");
}
