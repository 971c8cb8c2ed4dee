// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub's time, which a test can move.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hub_api::Time;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

/// A century, in milliseconds. Far enough for any test, and too little to overflow an [`Instant`].
const FARTHEST_AHEAD: u64 = 100 * 365 * 24 * 60 * 60 * 1000;

/// Where a hub reads the time: the system's clock, plus however far it has been advanced.
///
/// Approvals, learned rules, tokens and audit records all expire by it, so a test need not sleep.
/// Clones move together.
///
/// ```
/// use std::time::Duration;
///
/// let config = hub::Config::new("data");
/// let clock = config.clock.clone();
/// let tomorrow = clock.now().plus(Duration::from_hours(24));
///
/// clock.advance(Duration::from_hours(24));
/// assert!(config.clock.now() >= tomorrow);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Clock(Arc<Offset>);

#[derive(Debug, Default)]
struct Offset {
    millis: AtomicU64,
    moved: Notify,
}

impl Clock {
    /// The present.
    pub fn now(&self) -> Time {
        Time::now().plus(self.ahead())
    }

    /// Whether something that lasts until `end`, or for good, has not expired.
    pub(crate) fn is_before(&self, end: Option<Time>) -> bool {
        end.is_none_or(|end| self.now() < end)
    }

    /// Moves the clock forward, to at most a century ahead of the system's.
    pub fn advance(&self, span: Duration) {
        let span = u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
        let add = |ahead: u64| ahead.saturating_add(span).min(FARTHEST_AHEAD);
        self.0.millis.update(Ordering::SeqCst, Ordering::SeqCst, add);
        self.0.moved.notify_waiters();
    }

    /// A reading for measuring spans, which a change of the system's date does not affect.
    pub(crate) fn instant(&self) -> Instant {
        Instant::now() + self.ahead()
    }

    /// How long ago [`Self::instant`] gave `earlier`.
    pub(crate) fn since(&self, earlier: Instant) -> Duration {
        self.instant().saturating_duration_since(earlier)
    }

    /// Ends once `span` has passed, whether by waiting or because the clock was advanced.
    pub(crate) async fn sleep(&self, span: Duration) {
        let start = self.instant();
        loop {
            let moved = self.0.moved.notified();
            let left = span.saturating_sub(self.since(start));
            if left.is_zero() || timeout(left, moved).await.is_err() {
                return;
            }
        }
    }

    fn ahead(&self) -> Duration {
        Duration::from_millis(self.0.millis.load(Ordering::SeqCst))
    }
}
