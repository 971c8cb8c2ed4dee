// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tasks extension: a tool call that is answered with an id, runs on, and is polled.

mod handover;
mod methods;
mod state;
mod table;
mod timestamp;

use std::fmt;
use std::time::Duration;

pub use handover::Task;
pub(crate) use handover::serve;
pub(crate) use state::TaskState;
pub(crate) use table::TaskTable;

use crate::Caller;

/// The extension's key in the capabilities of both sides.
pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// Who owns a task, and the limits on tasks, for [`ServerBuilder::tasks`](crate::ServerBuilder::tasks).
///
/// A task belongs to the caller that started it. To any other caller it does not exist. Callers that
/// are equal, as all are when the caller is `()`, are kept apart only by a task's id, which is 128
/// random bits.
///
/// Tasks live in memory, so a task's requests must reach the same process.
#[must_use]
pub struct Tasks<C = ()> {
    same_owner: SameOwner<C>,
    lifetime: Duration,
    poll_interval: Duration,
    count: Limit,
    bytes: Limit,
}

type SameOwner<C> = Box<dyn Fn(&C, &C) -> bool + Send + Sync>;

#[derive(Clone, Copy, Debug)]
struct Limit {
    total: usize,
    per_owner: usize,
}

impl<C: Caller> Tasks<C> {
    /// The default limits. Callers that are equal own the same tasks.
    pub fn new() -> Self {
        Self {
            same_owner: Box::new(C::eq),
            lifetime: Duration::from_hours(1),
            poll_interval: Duration::from_millis(500),
            count: Limit { total: 4096, per_owner: 1024 },
            bytes: Limit { total: 256 << 20, per_owner: 64 << 20 },
        }
    }

    /// Says whether two callers own the same tasks, such as two tokens of one user. It must not block.
    pub fn same_owner(self, is_same: impl Fn(&C, &C) -> bool + Send + Sync + 'static) -> Self {
        Self { same_owner: Box::new(is_same), ..self }
    }

    /// Sets how long a task is kept, from its start. If it is still running then, it is cancelled.
    /// The default is an hour.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self { lifetime, ..self }
    }

    /// Sets how often clients are told to poll. The default is 500 ms.
    pub fn poll_interval(self, interval: Duration) -> Self {
        Self { poll_interval: interval, ..self }
    }

    /// Limits the tasks that are kept, running or ended. Beyond it, no task starts. The default is
    /// 4,096, and 1,024 for one owner.
    pub fn max_tasks(self, total: usize, per_owner: usize) -> Self {
        Self { count: Limit { total, per_owner }, ..self }
    }

    /// Limits the summed size of running tasks' requests and ended tasks' results. Beyond it, no task
    /// starts, and an error takes the place of a result over 16 KiB. The default is 256 MiB, and
    /// 64 MiB for one owner.
    pub fn max_bytes(self, total: usize, per_owner: usize) -> Self {
        Self { bytes: Limit { total, per_owner }, ..self }
    }
}

impl<C: Caller> Default for Tasks<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> fmt::Debug for Tasks<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tasks").field("lifetime", &self.lifetime).finish_non_exhaustive()
    }
}
