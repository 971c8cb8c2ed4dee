// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Looks at a service's files off the runtime, since a network share that has gone away can block
//! for ever.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::backend::Faults;

/// Runs one look at a time, so a service costs at most one stuck thread.
#[derive(Default)]
pub(super) struct Lookout(watch::Sender<Looks>);

#[derive(Default)]
struct Looks {
    last_found: Faults,
    running_since: Option<Instant>,
}

impl Lookout {
    /// What `look` finds within `wait`, or else what the one before it found. A look that has run for
    /// `stuck_after` is a fault itself.
    pub(super) async fn faults(
        &self,
        wait: Duration,
        stuck_after: Duration,
        look: impl FnOnce() -> Faults + Send + 'static,
    ) -> Faults {
        let (mut began, mut is_new) = (Instant::now(), false);
        self.0.send_modify(|looks| {
            is_new = looks.running_since.is_none();
            began = *looks.running_since.get_or_insert(began);
        });
        if is_new {
            let looks = self.0.clone();
            tokio::task::spawn_blocking(move || {
                looks.send_replace(Looks { last_found: look(), running_since: None });
            });
        }
        let mut looks = self.0.subscribe();
        let ended = looks.wait_for(|looks| looks.running_since != Some(began));
        let has_ended = timeout(wait.saturating_sub(began.elapsed()), ended).await.is_ok();
        if !has_ended && began.elapsed() >= stuck_after {
            return Faults::down("the disk with its folder or programs does not answer".to_owned());
        }
        self.0.borrow().last_found.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn a_look_that_is_stuck_holds_up_nobody_and_becomes_a_fault() {
        let (lookout, long) = (Lookout::default(), Duration::from_hours(1));
        let finds = |text: &'static str| move || Faults::down(text.to_owned());
        assert_eq!(lookout.faults(long, long, finds("first")).await.outage.unwrap(), "first");

        let (release, stuck) = mpsc::channel::<()>();
        let slow = move || Faults::down(format!("{:?}", stuck.recv()));
        assert_eq!(lookout.faults(Duration::ZERO, long, slow).await.outage.unwrap(), "first");
        let late = lookout.faults(Duration::ZERO, Duration::ZERO, finds("never run")).await;
        assert!(late.outage.unwrap().contains("does not answer"));

        let (found, _) = tokio::join!(biased; lookout.faults(long, long, finds("never run")), async {
            release.send(())
        });
        assert_eq!(found.outage.unwrap(), "Ok(())");
    }
}
