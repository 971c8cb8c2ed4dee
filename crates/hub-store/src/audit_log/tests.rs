// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::join_all;

use super::*;
use crate::record_filter::IS_RECORD;

#[tokio::test]
async fn calls_that_arrive_together_share_a_commit_however_eagerly_they_are_polled() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), None, Duration::from_secs(60), Time::now).unwrap();
    let log = AuditLog::start(&store, usize::MAX).unwrap();
    let pages = || folder.path().join("housekey.db-wal").metadata().unwrap().len() / 4096;
    let before = pages();

    let calls = (0..64).map(|_| async {
        let entry = Entry::new("tool", Outcome::Started, Time::now());
        let mut start = pin!(log.record_start(entry, StartedId::default(), false));
        match (0..3).find_map(|_| start.as_mut().now_or_never()) {
            Some(outcome) => outcome,
            None => start.await,
        }
    });
    assert!(join_all(calls).await.iter().all(Result::is_ok));
    assert!((1..32).contains(&(pages() - before)));
}

#[tokio::test]
async fn an_outcome_takes_the_place_of_its_start_at_any_distance() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), None, Duration::from_secs(60), Time::now).unwrap();
    let log = AuditLog::start(&store, usize::MAX).unwrap();
    let entry = |tool, outcome| Entry::new(tool, outcome, Time::now());

    for distance in [1, 127, 128, 129, 500] {
        let id = StartedId::default();
        log.record_start(entry("call", Outcome::Started), id.clone(), true).await.unwrap();
        (1..distance).for_each(|_| log.record(entry("other", Outcome::Ok), None));
        log.record(entry("call", Outcome::Ok), Some(id));
    }
    log.record_start(entry("call", Outcome::Started), StartedId::default(), true).await.unwrap();

    let sql =
        format!("SELECT group_concat(outcome) FROM audit WHERE tool = 'call' AND {IS_RECORD}");
    let shown: String = store.read(|db| db.one(&sql, [], |row| row.get(0))).unwrap();
    assert_eq!(shown, "ok,ok,ok,ok,ok,started");
}

#[tokio::test]
async fn the_log_is_started_anew_while_several_writers_never_pause() {
    let folder = tempfile::tempdir().unwrap();
    let size = |file: &str| folder.path().join(file).metadata().unwrap().len();
    let entry = |outcome| Entry {
        arguments: Some(" ".repeat(4 << 10)),
        ..Entry::new("tool", outcome, Time::now())
    };
    let writers = (0..3).map(|_| async {
        let wait = Duration::from_secs(60);
        let store = Store::open(folder.path(), None, wait, Time::now).unwrap();
        let log = AuditLog::start(&store, usize::MAX).unwrap();
        // The database outgrows the log only if the log's space is used again.
        while size("housekey.db") < size("housekey.db-wal").max(16 << 20) * 2 {
            assert!(size("housekey.db-wal") < 512 << 20);
            let id = StartedId::default();
            log.record_start(entry(Outcome::Started), id.clone(), false).await.unwrap();
            log.record(entry(Outcome::Ok), Some(id));
        }
    });
    join_all(writers).await;
}
