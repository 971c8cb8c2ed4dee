// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `approvals --watch`, on a pseudo-terminal and on a pipe.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::{ptr, thread};

use serde_json::{Value, json};

use crate::harness::{Home, PATIENCE, WORKSHOP, column, wait_for};

/// `approvals --watch`, with a terminal for its input and both outputs.
struct Terminal {
    child: Child,
    keyboard: File,
    screen: Receiver<u8>,
}

impl Terminal {
    fn watch(home: &Home) -> Self {
        let (keyboard, terminal) = open_pty();
        let mut command = home.command(&["approvals", "--watch"]);
        command.stdin(terminal.try_clone().unwrap()).stdout(terminal.try_clone().unwrap());
        let child = command.stderr(terminal).env("NO_COLOR", "1").spawn().unwrap();
        let (sender, screen) = mpsc::channel();
        let bytes = std::io::BufReader::new(keyboard.try_clone().unwrap()).bytes();
        thread::spawn(move || bytes.map_while(Result::ok).try_for_each(|byte| sender.send(byte)));
        Self { child, keyboard, screen }
    }

    /// What is printed up to and including `text`.
    #[track_caller]
    fn until(&self, text: &str) -> String {
        let mut seen = Vec::new();
        while !seen.ends_with(text.as_bytes()) {
            let Ok(byte) = self.screen.recv_timeout(PATIENCE) else {
                panic!("no {text:?} after {:?}", String::from_utf8_lossy(&seen));
            };
            seen.push(byte);
        }
        String::from_utf8(seen).unwrap()
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Answers the next question, and returns it.
    #[track_caller]
    fn answer(&mut self, keys: &str) -> String {
        let question = self.until("quit: ");
        self.press(keys);
        question
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[expect(unsafe_code, reason = "the standard library cannot open a pseudo-terminal")]
fn open_pty() -> (File, File) {
    type Unused = *const std::ffi::c_void;
    unsafe extern "C" {
        fn openpty(ours: &mut RawFd, theirs: &mut RawFd, _: Unused, _: Unused, _: Unused) -> i32;
    }
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the last three may be null, and on success both descriptors are new and ours alone.
    let (ours, theirs) = unsafe {
        assert_eq!(openpty(&mut ours, &mut theirs, ptr::null(), ptr::null(), ptr::null()), 0);
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    };
    // Unlike the originals, copies are not inherited by other tests' children.
    (ours.try_clone().unwrap(), theirs.try_clone().unwrap())
}

fn hold(home: &Home, name: &str) {
    home.call("careful", "shop_make", json!({"name": name})).exits(1);
}

fn statuses(home: &Home) -> String {
    column(home.json(&["approvals", "--all"]).as_array().unwrap(), "status").join(" ")
}

#[test]
fn it_asks_about_each_call_as_it_arrives() {
    let home = Home::with(WORKSHOP);
    let mut terminal = Terminal::watch(&home);
    terminal.until("Watching");
    let call = home.start(&["call", "--as", "careful", "shop_make", r#"{"name": "made"}"#]);
    assert!(terminal.answer("y\n").contains("careful calls shop_make"));
    call.finish().succeeds();

    for name in ["\u{1b}[2Jrefused", "skipped", "left"] {
        hold(&home, name);
    }
    let question = terminal.answer("\n");
    assert!(question.contains(r"\u001b[2Jrefused"), "{question}");
    assert!(question.contains("would allow make where name is") && question.contains("always"));
    terminal.answer("a soon\n");
    assert!(terminal.answer("n Not that one\n").contains("`a 7d`"));
    assert!(terminal.answer("s\n").contains("skipped"));
    assert!(terminal.answer("\u{4}").contains("left"));
    assert!(wait_for("its end", || terminal.child.try_wait().unwrap()).success());
    assert_eq!(statuses(&home), "used rejected pending pending");
    assert_eq!(home.json(&["approvals", "--all"])[1]["rejection_reason"], "Not that one");
}

#[test]
fn an_answer_never_reaches_a_question_that_it_was_not_meant_for() {
    let home = Home::with(WORKSHOP);
    hold(&home, "first");
    hold(&home, "second");
    let mut terminal = Terminal::watch(&home);
    terminal.answer("y");
    terminal.until("y");
    home.run(&["reject", &home.pending_approval()]).succeeds();
    terminal.until("Decided elsewhere");
    assert!(terminal.answer("\n").contains("second"));
    terminal.until("quit: ");
    assert_eq!(statuses(&home), "rejected pending");
}

#[test]
fn always_learns_the_suggested_rule() {
    let home = Home::with(
        "services: {lab: {kind: process, shell: {allow: [pwd]}}}\n\
         service_accounts: {a: {grants: {lab: [all]}}}",
    );
    home.call("a", "lab_run", json!({"command": "git status"})).exits(1);
    let mut terminal = Terminal::watch(&home);
    assert!(terminal.answer("a\n").contains("would allow `git status`"));
    terminal.until("learned `git status`");
    assert_eq!(home.json(&["rules"])[0]["rule"], "git status");
}

#[test]
fn with_no_terminal_it_prints_each_once_and_decides_nothing() {
    let home = Home::with(WORKSHOP);
    let mut watch = home.start(&["--json", "approvals", "--watch"]);
    watch.write("y\ny\n");
    for name in ["first", "second"] {
        hold(&home, name);
        let approval: Value = serde_json::from_str(&watch.stdout_line("")).unwrap();
        assert_eq!(approval["arguments"]["name"], name);
    }
    assert_eq!(statuses(&home), "pending pending");
}
