// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A stretch of network between a tunnel and its hub, which can fail in two ways.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Wire {
    pub url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// Kept open, so that neither end learns of the other's close while the wire is mute.
    sockets: Mutex<Vec<TcpStream>>,
    is_mute: AtomicBool,
}

impl Wire {
    pub fn to(address: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (state, address) = (Arc::<State>::default(), address.to_owned());
        let shared = state.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&address) else { continue };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let state = shared.clone();
                    thread::spawn(move || state.carry(from, to));
                }
                shared.sockets.lock().unwrap().extend([near, far]);
            }
        });
        Self { url, state }
    }

    /// Breaks the open connections. New ones work.
    pub fn cut(&self) {
        for socket in self.state.sockets.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Whether everything is lost on the way, with no sign to either end.
    pub fn set_mute(&self, is_mute: bool) {
        self.state.is_mute.store(is_mute, SeqCst);
    }
}

impl State {
    fn carry(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !self.is_mute.load(SeqCst) {
                let _ = to.write_all(&buffer[..length]);
            }
        }
        if !self.is_mute.load(SeqCst) {
            let _ = to.shutdown(Shutdown::Write);
        }
    }
}
