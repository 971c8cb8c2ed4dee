// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Standard input and output through the reactor, where they are pipes or sockets.
//!
//! `O_NONBLOCK` is never set on what was inherited: the flag is shared with the parent and often
//! with standard error, and would stay set after a kill. A socket is told not to wait on each call,
//! and a pipe is opened a second time.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::net::{RecvFlags, SendFlags};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
// These only report readiness here, for sockets too: `AsyncFd` cannot be made without `unsafe`.
use tokio::net::unix::pipe::{Receiver, Sender};

/// What a pipe holds by default. A longer message takes two switches between the processes for each
/// such part.
const NARROW_PIPE_BYTES: usize = 64 << 10;
/// Not the most that Linux allows, since the pipes of one user share a quota.
#[cfg(target_os = "linux")]
const WIDE_PIPE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Pipe,
    /// One that has carried a long message.
    WidePipe,
    Socket,
}

pub(crate) struct Reader {
    kind: Kind,
    descriptor: Receiver,
}

pub(crate) struct Writer {
    kind: Kind,
    descriptor: OwnedFd,
    /// Known to the reactor only while the client is behind. A socket that always was would wake
    /// this process each time the client read a reply.
    blocked: Option<Sender>,
}

/// A descriptor of our own that can be used without waiting.
fn open(inherited: BorrowedFd<'_>, access: OFlags) -> Option<(Kind, OwnedFd)> {
    if FileType::from_raw_mode(rustix::fs::fstat(inherited).ok()?.st_mode) == FileType::Socket {
        return Some((Kind::Socket, inherited.try_clone_to_owned().ok()?));
    }
    // Linux only. A named pipe is left out: opened again, it may never report its end.
    let path = format!("/proc/self/fd/{}", inherited.as_raw_fd());
    std::fs::read_link(&path).ok()?.to_str()?.strip_prefix("pipe:")?;
    let flags = access | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Some((Kind::Pipe, rustix::fs::open(path, flags, Mode::empty()).ok()?))
}

impl Kind {
    /// Widens a pipe that `count` bytes would fill. If the system refuses, it only stays slower.
    fn note_transfer(&mut self, descriptor: impl AsFd, count: usize) {
        if count >= NARROW_PIPE_BYTES && *self == Self::Pipe {
            *self = Self::WidePipe;
            widen(descriptor.as_fd());
        }
    }

    fn read(self, descriptor: impl AsFd, room: &mut [u8]) -> io::Result<usize> {
        Ok(match self {
            Self::Pipe | Self::WidePipe => rustix::io::read(descriptor, room)?,
            Self::Socket => rustix::net::recv(descriptor, room, RecvFlags::DONTWAIT)?.0,
        })
    }

    fn write(self, descriptor: impl AsFd, bytes: &[u8]) -> io::Result<usize> {
        Ok(match self {
            Self::Pipe | Self::WidePipe => rustix::io::write(descriptor, bytes)?,
            Self::Socket => rustix::net::send(descriptor, bytes, SendFlags::DONTWAIT)?,
        })
    }
}

#[cfg(target_os = "linux")]
fn widen(pipe: BorrowedFd<'_>) {
    if rustix::pipe::fcntl_getpipe_size(pipe).is_ok_and(|bytes| bytes < WIDE_PIPE_BYTES) {
        let _ = rustix::pipe::fcntl_setpipe_size(pipe, WIDE_PIPE_BYTES);
    }
}

#[cfg(not(target_os = "linux"))]
fn widen(_pipe: BorrowedFd<'_>) {}

impl Reader {
    pub(crate) fn stdin() -> Option<Self> {
        let (kind, descriptor) = open(io::stdin().as_fd(), OFlags::RDONLY)?;
        Some(Self { kind, descriptor: Receiver::from_owned_fd_unchecked(descriptor).ok()? })
    }
}

impl AsyncRead for Reader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            ready!(self.descriptor.poll_read_ready(task))?;
            let mut count = 0;
            let read = self.descriptor.try_io(|| {
                count = self.kind.read(&self.descriptor, buffer.initialize_unfilled())?;
                // A short read emptied it. Telling the reactor now saves the read that would.
                let is_short = count > 0 && count < buffer.remaining();
                if is_short { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
            });
            buffer.advance(count);
            if count > 0 {
                let Self { kind, descriptor } = &mut *self;
                kind.note_transfer(descriptor, count);
                return Poll::Ready(Ok(()));
            } else if !would_block(&read) {
                return Poll::Ready(read);
            }
        }
    }
}

impl Writer {
    pub(crate) fn stdout() -> Option<Self> {
        let (kind, descriptor) = open(io::stdout().as_fd(), OFlags::WRONLY)?;
        Some(Self { kind, descriptor, blocked: None })
    }
}

impl AsyncWrite for Writer {
    fn poll_write(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { kind, descriptor, .. } = &mut *self;
        kind.note_transfer(descriptor, bytes.len());
        loop {
            let write = || self.kind.write(&self.descriptor, bytes);
            let written = match &self.blocked {
                Some(blocked) => {
                    ready!(blocked.poll_write_ready(task))?;
                    blocked.try_io(write)
                }
                None => write(),
            };
            if !would_block(&written) {
                return Poll::Ready(written);
            }
            if self.blocked.is_none() {
                self.blocked = Some(Sender::from_owned_fd_unchecked(self.descriptor.try_clone()?)?);
            }
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.blocked = None;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(task)
    }
}

fn would_block<T>(outcome: &io::Result<T>) -> bool {
    outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}
