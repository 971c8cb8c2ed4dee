// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A client that can misbehave, and that gives up instead of hanging.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};

use crate::program::ECHO;
use crate::wire::{Era, Reply};

/// How long anything may take on a machine that is busy with other work.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Channel {
    Pipes,
    /// What Node gives a child.
    Sockets,
}

impl Channel {
    /// The reading end and the writing end.
    fn open(self) -> (OwnedFd, OwnedFd) {
        match self {
            Self::Pipes => io::pipe().map(|(r, w)| (r.into(), w.into())).unwrap(),
            Self::Sockets => UnixStream::pair().map(|(r, w)| (r.into(), w.into())).unwrap(),
        }
    }
}

pub struct Client {
    pub era: Era,
    server: Child,
    input: Option<File>,
    output: Option<BufReader<File>>,
}

impl Client {
    /// Runs a case on a fresh server, between the greeting and the closing checks.
    pub fn run(era: Era, channel: Channel, case: impl FnOnce(&mut Self)) {
        let mut client = Self::start(era, channel);
        client.send(era.greeting());
        client.expect_greeting();
        client.settle();
        case(&mut client);
        if client.input.is_some() && client.output.is_some() {
            client.settle();
            client.close_input();
        }
        client.expect_clean_exit();
    }

    pub fn start(era: Era, channel: Channel) -> Self {
        let (its_input, input) = channel.open();
        rustix::io::ioctl_fionbio(&input, true).unwrap();
        let mut client = Self::start_reading(era, channel, its_input);
        client.input = Some(input.into());
        client
    }

    pub fn start_reading(era: Era, channel: Channel, its_input: impl Into<Stdio>) -> Self {
        let (output, its_output) = channel.open();
        let mut server = Command::new(&*ECHO);
        let server = server.stdin(its_input).stdout(its_output).stderr(Stdio::piped());
        let output = Some(BufReader::new(output.into()));
        Self { era, server: server.spawn().unwrap(), input: None, output }
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        assert!(self.offer(bytes.as_ref(), PATIENCE).is_empty(), "the server stopped reading");
    }

    /// Gives up silently after a long time, so check afterwards that the server has gone.
    pub fn repeat_until_it_stops_reading(&mut self, bytes: impl AsRef<[u8]>) {
        let (input, deadline) = (self.input.as_mut().unwrap(), Instant::now() + PATIENCE);
        while input.write_all(bytes.as_ref()).is_ok() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Writes until the server has taken nothing for `wait`, and returns the rest.
    pub fn offer<'a>(&mut self, mut bytes: &'a [u8], wait: Duration) -> &'a [u8] {
        let input = self.input.as_mut().unwrap();
        while !bytes.is_empty() && is_ready(input, PollFlags::OUT, wait) {
            match input.write(bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
            }
        }
        bytes
    }

    #[track_caller]
    pub fn reply(&mut self) -> Reply {
        let line = self.line();
        assert!(line.ends_with(b"\n"), "the server's output ended without a reply");
        Reply::parse(&line)
    }

    #[track_caller]
    pub fn ask(&mut self, bytes: impl AsRef<[u8]>) -> Reply {
        self.send(bytes);
        self.reply()
    }

    #[track_caller]
    pub fn expect_greeting(&mut self) {
        let reply = self.reply();
        assert!(reply.0["id"] == 0 && reply.0["result"].is_object(), "{reply:?}");
    }

    /// Shows that the server is alive, has read all that was sent, and had nothing else to say.
    #[track_caller]
    pub fn settle(&mut self) {
        self.ask(self.era.echo("alive", "yes")).says("alive", "yes");
    }

    /// How much its input's pipe holds, and its output's.
    pub fn pipe_sizes(&self) -> [usize; 2] {
        let ends = [self.input.as_ref().unwrap(), self.output.as_ref().unwrap().get_ref()];
        ends.map(|end| rustix::pipe::fcntl_getpipe_size(end).unwrap())
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn close_output(&mut self) {
        self.output = None;
    }

    pub fn expect_clean_exit(mut self) {
        if self.output.is_some() {
            assert_eq!(String::from_utf8_lossy(&self.line()), "", "nobody asked for this");
        }
        let deadline = Instant::now() + PATIENCE;
        while self.server.try_wait().unwrap().is_none() {
            assert!(Instant::now() < deadline, "the server is still running");
            thread::sleep(Duration::from_millis(2));
        }
        let log = io::read_to_string(self.server.stderr.take().unwrap()).unwrap();
        let status = self.server.wait().unwrap();
        assert!(status.success() && !log.contains("panicked"), "{status}: {log}");
    }

    /// A field of `/proc/PID/status`, such as `VmHWM:`.
    pub fn memory_kib(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != field);
        words.nth(1).unwrap().parse().unwrap()
    }

    /// The next line, which at the end of the output has no newline.
    pub fn line(&mut self) -> Vec<u8> {
        let output = self.output.as_mut().unwrap();
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            if output.buffer().is_empty() && !is_ready(output.get_ref(), PollFlags::IN, PATIENCE) {
                panic!("the server is silent");
            }
            let taken = output.fill_buf().unwrap().read_until(b'\n', &mut line).unwrap();
            if taken == 0 {
                break;
            }
            output.consume(taken);
        }
        line
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn is_ready(file: &File, flags: PollFlags, wait: Duration) -> bool {
    poll(&mut [PollFd::new(file, flags)], Some(&wait.try_into().unwrap())).unwrap() > 0
}
