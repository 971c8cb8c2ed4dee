// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Files outside stay unread and unchanged.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sandbox::{Policy, Sandbox};

use crate::{CANARY, Lab, is_refused, run, works};

#[test]
fn ordinary_work_in_a_writable_folder_succeeds() {
    let Some(lab) = Lab::new() else { return };
    let script = "set -e; mkdir -p a/b; echo one >a/b/f; mv a/b/f a/g; ln a/g h; ln -s h i; : >j
        cp ../shared/canary \"$TMPDIR/k\"; mv \"$TMPDIR/k\" k; rm -r a; head -c1 /dev/urandom >/dev/null
        printf '#!/bin/sh\ncat i k' >run; chmod +x run; ./run >/dev/stdout; grep -q . /proc/self/maps";
    assert_eq!(works(Some(&lab.sandbox()), lab.shell(script)), format!("one\n{CANARY}"));
}

#[test]
fn no_route_reads_a_file_outside() {
    let Some(lab) = Lab::new() else { return };
    let sandbox = lab.sandbox();
    for script in [
        "cat ../outside/canary",
        "ln -sf ../outside/canary link && cat link",
        "ln -sfn ../outside folder && cat folder/canary",
        "ln ../outside/canary hard && cat hard",
        "cat /proc/self/cwd/../outside/canary",
        "cat /proc/self/root$PWD/../outside/canary",
        "cd ../outside && cat canary",
        "(setsid env -i /bin/cat ../outside/canary &) | grep .",
        "mv ../outside moved && cat moved/canary",
    ] {
        let output = run(Some(&sandbox), lab.shell(script));
        assert!(!output.status.success() && output.stdout.is_empty(), "{script}: {output:?}");
        assert!(works(None, lab.shell(script)).contains(CANARY), "{script}");
    }
}

#[test]
fn a_folder_outside_cannot_be_listed() {
    let Some(lab) = Lab::new() else { return };
    assert!(run(Some(&lab.sandbox()), lab.shell("ls ../outside")).stdout.is_empty());
    assert_eq!(works(None, lab.shell("ls ../outside")), "canary\n");
}

#[test]
fn no_route_changes_a_file_that_is_not_writable() {
    let Some(lab) = Lab::with_program() else { return };
    fs::create_dir(lab.path("root/inner")).unwrap();
    let (sandbox, read_only) = (lab.sandbox(), lab.sandbox().read_only());
    for (sandbox, folder) in
        [(&sandbox, "outside"), (&sandbox, "shared"), (&read_only, "root/inner")]
    {
        let canary = lab.path(folder).join("canary");
        let state =
            || (fs::read_to_string(&canary).ok(), fs::read_dir(lab.path(folder)).unwrap().count());
        for script in [
            "echo x >$F/canary",
            "echo x >>$F/canary",
            "rm $F/canary",
            "touch $F/new",
            "mkdir $F/folder",
            "mkfifo $F/fifo",
            "ln -s x $F/link",
            "ln -sf $F/canary $TMPDIR/link && echo x >$TMPDIR/link",
            "ln -f $F/canary $TMPDIR/hard && echo x >$TMPDIR/hard",
            "echo x >$TMPDIR/mine && mv $TMPDIR/mine $F/canary",
            "exec 3<$F/canary && echo x >/proc/self/fd/3",
            "../shared/attempt rename $F/canary",
            "../shared/attempt truncate $F/canary",
            "../shared/attempt open-truncating $F/canary",
        ] {
            let command = || {
                let mut command = lab.shell(script);
                command.env("F", lab.path(folder));
                command
            };
            let _ = fs::remove_file(&canary);
            fs::write(&canary, CANARY).unwrap();
            let before = state();
            assert!(!run(Some(sandbox), command()).status.success(), "{folder}: {script}");
            assert_eq!(state(), before, "{folder}: {script}");

            let mut unconfined = command();
            unconfined.env("TMPDIR", lab.path("root"));
            works(None, unconfined);
            assert_ne!(state(), before, "{folder}: {script}");
        }
    }
}

#[test]
fn a_descriptor_that_the_host_leaves_open_is_not_passed_on() {
    let Some(lab) = Lab::with_program() else { return };
    let file = File::open(lab.path("outside/canary")).unwrap();
    rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::empty()).unwrap();
    let attempt = || lab.attempt("read-descriptor", file.as_raw_fd());
    assert_eq!(run(Some(&lab.sandbox()), attempt()).status.code(), Some(libc::EBADF));
    works(None, attempt());
}

#[test]
fn one_file_can_be_readable_or_writable() {
    let Some(lab) = Lab::with_program() else { return };
    let (write, read) = (vec![lab.path("outside/canary")], vec![lab.path("shared/attempt")]);
    let sandbox = Sandbox::new(Policy { write, read, ..Policy::default() }).unwrap();
    works(Some(&sandbox), lab.attempt("truncate", "../outside/canary"));
    is_refused(&sandbox, lab.attempt("rename", "../outside/canary"));
    assert!(!run(Some(&sandbox), lab.shell("cat ../shared/canary")).status.success());
}

#[test]
fn of_a_home_folder_only_gits_config_is_readable() {
    let Some(lab) = Lab::new() else { return };
    fs::create_dir_all(lab.path("outside/.config/git")).unwrap();
    let sandbox = Sandbox::new(Policy { home: Some(lab.path("outside")), ..lab.policy() }).unwrap();
    for (name, is_readable) in
        [(".gitconfig", true), (".config/git/config", true), (".config/git/credentials", false)]
    {
        fs::write(lab.path("outside").join(name), CANARY).unwrap();
        let output = run(Some(&sandbox), lab.shell(&format!("cat ../outside/{name}")));
        assert_eq!(output.status.success(), is_readable, "{name}");
    }
}

#[test]
fn the_temporary_folder_is_private_lasts_and_goes_with_the_sandbox() {
    let Some(lab) = Lab::new() else { return };
    let sandbox = lab.sandbox();
    let write = || lab.shell("echo kept >$TMPDIR/f && printf %s $TMPDIR");
    let folder = works(Some(&sandbox), write());
    assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);

    let read = || lab.shell(&format!("cat {folder}/f"));
    assert_eq!(works(Some(&sandbox.with_network()), read()), "kept\n");
    for other in [lab.sandbox(), sandbox.read_only()] {
        assert!(!run(Some(&other), read()).status.success());
        assert_ne!(works(Some(&other), write()), folder);
    }

    fs::remove_dir_all(&folder).unwrap();
    let folder = works(Some(&sandbox), write());
    drop(sandbox);
    assert!(!Path::new(&folder).exists());
}
