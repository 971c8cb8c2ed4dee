// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a child's stderr goes.

use std::panic::AssertUnwindSafe;
use std::process::Stdio;
use std::sync::Arc;

use mcp_core::internal::{Line, Lines};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;

use super::Tail;
use crate::turn::Turn;

const MAX_LINE_BYTES: usize = 64 << 10;
/// Stands for a longer line. Its start is not shown, since a cut may halve a secret.
const TOO_LONG: &str = "(a line of over 64 KiB)";

/// The wrapper keeps `Program` unwind-safe. Only a task of the client's own calls the function.
type Listener = AssertUnwindSafe<Box<dyn Fn(&str) + Send + Sync>>;

#[derive(Clone)]
pub(super) enum Stderr {
    /// Only its tail is kept.
    Kept,
    Inherited,
    Streamed(Arc<Listener>),
}

impl Stderr {
    pub(super) fn stdio(&self) -> Stdio {
        match self {
            Self::Inherited => Stdio::inherit(),
            Self::Kept | Self::Streamed(_) => Stdio::piped(),
        }
    }

    /// Reads to the end, so that a talkative child never blocks on a full pipe.
    pub(super) async fn follow(self, pipe: Option<ChildStderr>, tail: Arc<Tail>) {
        let Some(mut pipe) = pipe else { return };
        let mut lines = Lines::new(MAX_LINE_BYTES);
        let mut turn = Turn::default();
        while !lines.is_exhausted() {
            let space = lines.space();
            let count = pipe.read(space).await.unwrap_or(0);
            tail.push(space.split_at(count).0);
            lines.filled(count);
            while let Some(line) = lines.next_line() {
                let Self::Streamed(hear) = &self else { continue };
                match line {
                    Line::Whole(line) => hear(tail.hide(line).trim_end()),
                    Line::TooLong { is_first: true, .. } => hear(TOO_LONG),
                    Line::TooLong { .. } => {}
                }
            }
            turn.spend(count).await;
        }
    }
}
