// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! This process's standard input and output, by the quickest way that each allows.

use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::mpsc;

pub(crate) fn stdin() -> io::Result<Box<dyn AsyncRead + Send + Unpin>> {
    #[cfg(unix)]
    if let Some(reader) = crate::descriptor::Reader::stdin() {
        return Ok(Box::new(reader));
    }
    Ok(Box::new(BlockingStdin::spawn()?))
}

pub(crate) fn stdout() -> Box<dyn AsyncWrite + Send + Unpin> {
    #[cfg(unix)]
    if let Some(writer) = crate::descriptor::Writer::stdout() {
        return Box::new(writer);
    }
    Box::new(tokio::io::stdout())
}

/// Reads a file or a terminal on a thread of its own. With `tokio::io::stdin`, the runtime could
/// not shut down until one more line was typed.
struct BlockingStdin {
    chunks: mpsc::Receiver<io::Result<Vec<u8>>>,
    current: io::Cursor<Vec<u8>>,
}

impl BlockingStdin {
    fn spawn() -> io::Result<Self> {
        let (sender, chunks) = mpsc::channel(1);
        std::thread::Builder::new().name("mcp-stdin".to_owned()).spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                let chunk = match io::stdin().read(&mut buffer) {
                    Ok(0) => return,
                    Ok(count) => Ok(buffer.get(..count).unwrap_or_default().to_vec()),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Err(error) => Err(error),
                };
                if sender.blocking_send(chunk).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self { chunks, current: io::Cursor::default() })
    }
}

impl AsyncRead for BlockingStdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let chunk = ready!(self.chunks.poll_recv(task)).transpose()?;
            self.current = io::Cursor::new(chunk.unwrap_or_default());
        }
        Pin::new(&mut self.current).poll_read(task, buffer)
    }
}
