// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Random trails, pruned at random, with and without one act of tampering.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use hub_api::request::VerifyTrail;
use hub_api::{FaultKind, GivenHead, Head, Outcome, Time, Verified};
use tempfile::TempDir;

use crate::{Entry, Store};

const HOUR: i64 = 60 * 60 * 1000;

/// A store that keeps records for a day.
struct Trail {
    store: Arc<Store>,
    now: Arc<AtomicI64>,
    random: fastrand::Rng,
    _folder: TempDir,
}

impl Trail {
    async fn new(seed: u64) -> Self {
        let (folder, now) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(1 << 40)));
        let clock = now.clone();
        let clock = move || Time::from_unix_millis(clock.load(Ordering::Relaxed));
        let store = Store::open(folder.path(), None, Duration::from_secs(60), clock).unwrap();
        store.set_audit_days(1).await.unwrap();
        Self { store, now, random: fastrand::Rng::with_seed(seed), _folder: folder }
    }

    /// Adds an entry every two hours. Some have a wrong time, and so are pruned out of their order.
    fn grow(&mut self, entries: usize) {
        for _ in 0..entries {
            let now = self.now.fetch_add(2 * HOUR, Ordering::Relaxed);
            let error = self.random.choice([0, 0, 0, -9 * HOUR, 30 * HOUR]).unwrap();
            let entry = Entry {
                account: Some("claude".into()),
                arguments: self.random.bool().then(|| self.random.u8(..).to_string()),
                ..Entry::new("tool", Outcome::Ok, Time::from_unix_millis(now + error))
            };
            let write = self.store.write_without_sync(|db| {
                db.insert_record(&entry)?;
                db.prune_records(Duration::ZERO)
            });
            write.unwrap();
        }
    }

    fn ids(&self) -> Vec<i64> {
        self.store.read(|db| db.all("SELECT id FROM audit", [], |row| row.get(0))).unwrap()
    }

    fn tamper(&self, sql: &str) {
        self.store.connect().unwrap().execute_batch(sql).unwrap();
    }

    async fn verify(&self, head: Option<Head>) -> Verified {
        self.store.verify_trail(VerifyTrail { head, after: None }).await.unwrap()
    }
}

#[tokio::test]
async fn pruning_never_looks_like_tampering() {
    for seed in 0..5 {
        let mut trail = Trail::new(seed).await;
        let mut heads = Vec::new();
        for _ in 0..30 {
            trail.grow(2);
            let report = trail.verify(heads.last().cloned()).await;
            assert!(report.intact, "seed {seed}: {report:?}");
            assert_eq!(report.given_head, heads.last().map(|_| GivenHead::Found));
            heads.extend(report.head);
        }
        let report = trail.verify(heads.first().cloned()).await;
        assert_eq!((report.intact, report.given_head), (true, Some(GivenHead::Pruned)));
        assert!(report.last_pruned > heads.first().map(|head| head.id), "{report:?}");
        assert!(report.pruned_before.is_some() && report.checked < 60, "{report:?}");
    }
}

#[tokio::test]
async fn tampering_is_found_and_neither_writing_nor_pruning_hides_it() {
    let acts = [
        "UPDATE audit SET account = 'other' WHERE id = ID",
        "UPDATE audit SET detail = '' WHERE id = ID",
        "UPDATE audit SET time = time - 9000000000 WHERE id = ID",
        "UPDATE audit SET tool = CAST(tool AS BLOB) WHERE id = ID",
        "UPDATE audit SET link = NULL WHERE id = ID",
        "UPDATE audit SET link = NULL",
        "UPDATE audit SET id = -ID WHERE id = ID",
        "DELETE FROM audit WHERE id = ID",
        "DELETE FROM audit WHERE id <= ID",
        "DELETE FROM audit WHERE id >= ID",
        "DELETE FROM audit WHERE id >= ID; DELETE FROM chain",
        "DELETE FROM audit",
        "INSERT INTO audit (time, tool, outcome) VALUES (1, 'tool', 'ok')",
        "INSERT INTO audit (id, time, tool, outcome) VALUES (1, 1, 'tool', 'ok')",
        r#"UPDATE chain SET ends = replace(ends, '"last_unchained":0', '"last_unchained":ID')"#,
    ];
    for (seed, act) in (0..60).zip(acts.iter().cycle()) {
        let mut trail = Trail::new(seed).await;
        trail.grow(25);
        let id = trail.random.choice(trail.ids()).unwrap();
        let act = act.replace("ID", &id.to_string());
        trail.tamper(&act);
        // For half of the retention, which is enough to prune many of the entries.
        for step in 0..7 {
            let report = trail.verify(None).await;
            assert!(!report.intact, "seed {seed}, step {step}: {act}");
            trail.grow(1);
        }
    }
}

#[tokio::test]
async fn overlooking_a_lost_end_overlooks_no_later_entry() {
    for act in ["DELETE FROM audit", "DELETE FROM audit WHERE id > (SELECT min(id) FROM audit)"] {
        let mut trail = Trail::new(2).await;
        trail.grow(25);
        let lost = trail.verify(None).await.head.unwrap().id;
        trail.tamper(act);
        trail.grow(2);
        let after = VerifyTrail { head: None, after: Some(lost) };
        let report = trail.store.verify_trail(after.clone()).await.unwrap();
        assert!(report.intact, "{act}: {report:?}");

        trail.tamper("UPDATE audit SET tool = 'other' WHERE id = (SELECT max(id) FROM audit)");
        assert!(!trail.store.verify_trail(after).await.unwrap().intact, "{act}");
    }
}

#[tokio::test]
async fn finishing_a_record_gives_no_good_link_to_a_change() {
    let mut trail = Trail::new(3).await;
    trail.grow(25);
    let finish =
        |id| trail.store.write_without_sync(|db| db.finish_record(id, Outcome::Ok)).unwrap();
    // Some of them follow a pruned entry.
    trail.ids().into_iter().for_each(finish);
    let report = trail.verify(None).await;
    assert!(report.intact, "{report:?}");

    let id = report.head.unwrap().id;
    trail.tamper(&format!("UPDATE audit SET detail = 'other' WHERE id = {id}"));
    finish(id);
    trail.tamper(&format!("UPDATE audit SET detail = NULL WHERE id = {id}"));
    let faults = trail.verify(None).await.faults;
    assert_eq!(
        Vec::from_iter(faults.iter().map(|it| (it.kind, it.first))),
        [(FaultKind::Changed, id)]
    );
}

#[tokio::test]
async fn a_fault_leaves_with_its_record_in_the_end() {
    let mut trail = Trail::new(1).await;
    trail.grow(5);
    trail.tamper("DELETE FROM audit WHERE id = 3; UPDATE audit SET tool = 'other' WHERE id = 5");
    trail.grow(60);
    let report = trail.verify(None).await;
    assert!(report.intact, "{report:?}");
}
