// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sockets outside hear nothing.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use sandbox::{Policy, Sandbox};

use crate::{Lab, is_refused, run, works, works_or_is_noted};

/// A socket that listens: how to name it, and a way to take one thing that has reached it.
struct Listener {
    target: String,
    take: Box<dyn Fn() -> bool>,
}

impl Listener {
    fn tcp() -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        let target = socket.local_addr().unwrap().port().to_string();
        Self { target, take: Box::new(move || socket.accept().is_ok()) }
    }

    fn udp() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        let target = socket.local_addr().unwrap().port().to_string();
        Self { target, take: Box::new(move || socket.recv(&mut [0]).is_ok()) }
    }

    fn stream(target: String) -> Self {
        let socket = UnixListener::bind_addr(&address(&target)).unwrap();
        socket.set_nonblocking(true).unwrap();
        Self { target, take: Box::new(move || socket.accept().is_ok()) }
    }

    fn datagram(target: String) -> Self {
        let socket = UnixDatagram::bind_addr(&address(&target)).unwrap();
        socket.set_nonblocking(true).unwrap();
        Self { target, take: Box::new(move || socket.recv(&mut [0]).is_ok()) }
    }

    /// The attempt is refused in each of `closed`, and arrives from `open` and from no sandbox.
    fn check(&self, lab: &Lab, attempt: &str, closed: [&Sandbox; 2], open: &Sandbox) {
        for sandbox in closed {
            is_refused(sandbox, lab.attempt(attempt, &self.target));
            assert!(!(self.take)(), "{attempt}");
        }
        for sandbox in [Some(open), None] {
            works(sandbox, lab.attempt(attempt, &self.target));
            let has_arrived = (0..6000).any(|_| {
                std::thread::sleep(std::time::Duration::from_millis(5));
                (self.take)()
            });
            assert!(has_arrived, "{attempt}");
        }
    }
}

fn address(target: &str) -> SocketAddr {
    match target.strip_prefix('@') {
        Some(name) => SocketAddr::from_abstract_name(name).unwrap(),
        None => SocketAddr::from_pathname(target).unwrap(),
    }
}

/// With no sockets, with the network, and with Unix sockets.
fn sandboxes(lab: &Lab) -> [Sandbox; 3] {
    let unix = Sandbox::new(Policy { sockets: true, ..lab.policy() }).unwrap();
    [lab.sandbox(), Sandbox::new(Policy { network: true, ..lab.policy() }).unwrap(), unix]
}

#[test]
fn ip_sockets_need_the_network() {
    let Some(lab) = Lab::with_program() else { return };
    let [closed, network, unix] = sandboxes(&lab);
    for attempt in ["tcp", "fast-open"] {
        Listener::tcp().check(&lab, attempt, [&closed, &unix], &network);
    }
    for attempt in ["udp", "udp-high-bits"] {
        Listener::udp().check(&lab, attempt, [&closed, &unix], &closed.with_network());
    }
    assert!(!run(Some(&network), lab.shell("cat ../outside/canary")).status.success());
}

#[test]
fn unix_sockets_need_their_own_key_even_in_a_writable_folder() {
    let Some(lab) = Lab::with_program() else { return };
    let [closed, network, unix] = sandboxes(&lab);
    for (prefix, folder) in [("", "outside"), ("", "root"), ("@", "outside")] {
        let name = |name| format!("{prefix}{}", lab.path(folder).join(name).display());
        let stream = Listener::stream(name("stream"));
        stream.check(&lab, "unix", [&closed, &network], &unix);
        let datagram = Listener::datagram(name("datagram"));
        for attempt in ["unix-datagram", "datagram-pair", "raw-pair"] {
            datagram.check(&lab, attempt, [&closed, &network], &unix);
        }
        // A connected pair is allowed, since it can never be connected again.
        assert!(!run(Some(&closed), lab.attempt("stream-pair", &stream.target)).status.success());
        assert!(!(stream.take)());
    }
    works(Some(&closed), lab.attempt("pairs", ""));
}

#[test]
fn the_network_brings_no_other_kind_of_socket() {
    let Some(lab) = Lab::with_program() else { return };
    let network = lab.sandbox().with_network();
    is_refused(&lab.sandbox(), lab.attempt("netlink", libc::NETLINK_ROUTE));
    works(Some(&network), lab.attempt("netlink", libc::NETLINK_ROUTE));
    is_refused(&network, lab.attempt("netlink", libc::NETLINK_USERSOCK));
    works(None, lab.attempt("netlink", libc::NETLINK_USERSOCK));
}

#[test]
fn io_uring_is_refused() {
    let Some(lab) = Lab::with_program() else { return };
    for sandbox in sandboxes(&lab) {
        is_refused(&sandbox, lab.attempt("io-uring", ""));
    }
    works_or_is_noted(lab.attempt("io-uring", ""));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_call_numbers_of_other_architectures_are_refused() {
    use std::os::unix::process::ExitStatusExt;

    let Some(lab) = Lab::with_program() else { return };
    is_refused(&lab.sandbox(), lab.attempt("x32", ""));
    // A kernel without x32 has another answer, so the refusal was the filter's.
    assert!(matches!(run(None, lab.attempt("x32", "")).status.code(), Some(0 | libc::ENOSYS)));

    let listener = Listener::udp();
    let status = run(Some(&lab.sandbox()), lab.attempt("i386", &listener.target)).status;
    assert!(!(listener.take)());
    if works_or_is_noted(lab.attempt("i386", &listener.target)) {
        assert_eq!(status.signal(), Some(libc::SIGSYS));
    }
}
