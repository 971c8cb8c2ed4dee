// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The policies and kernels that are refused, and what a failure is told.

use std::os::unix::fs::symlink;
use std::{fs, thread};

use sandbox::{Error, Origin, Policy, Sandbox};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::{CANARY, Lab, run, works};

#[test]
fn a_path_that_holds_a_hidden_one_is_refused_however_it_is_reached() {
    let Some(lab) = Lab::new() else { return };
    symlink("outside", lab.path("alias")).unwrap();
    for hidden in ["outside/canary", "alias/canary", "outside/not/yet"] {
        let base = || Policy { hidden: vec![lab.path(hidden)], ..lab.policy() };
        Sandbox::new(base()).unwrap();
        for path in ["outside", "alias", "root/..", "."].map(|name| lab.path(name)) {
            for (policy, expected) in [
                (Policy { read: vec![path.clone()], ..base() }, Origin::Read),
                (Policy { search_path: path.clone().into(), ..base() }, Origin::SearchPath),
            ] {
                let error = Sandbox::new(policy).unwrap_err();
                assert!(matches!(error, Error::Exposes { origin, .. } if origin == expected));
            }
            Sandbox::new(Policy { write: vec![path], ..base() }).unwrap_err();
        }
    }
    let error = Sandbox::new(Policy { hidden: vec!["/etc/hub/key".into()], ..lab.policy() });
    assert_eq!(
        error.unwrap_err().to_string(),
        "the sandbox could read `/etc/hub/key`, which is in the system's folder `/etc`"
    );
}

#[test]
fn a_link_that_one_command_plants_does_not_widen_the_next() {
    let Some(lab) = Lab::new() else { return };
    let searching = |folder| Policy { search_path: lab.path(folder).into(), ..lab.policy() };
    let on_path = Sandbox::new(searching("root/bin")).unwrap();
    let listed = Sandbox::new(Policy { read: vec![lab.path("root/bin")], ..lab.policy() }).unwrap();
    works(Some(&on_path), lab.shell("ln -s ../outside bin"));

    let read = || lab.shell("cat ../outside/canary");
    for sandbox in [on_path.read_only(), on_path] {
        assert!(!run(Some(&sandbox), read()).status.success());
    }
    assert!(matches!(listed.confine(&mut read()), Err(Error::ChangeableLink { .. })));

    // The owner's own link is followed, unless it leads on through the planted one.
    symlink("outside", lab.path("own")).unwrap();
    symlink("root/bin", lab.path("indirect")).unwrap();
    assert_eq!(works(Some(&Sandbox::new(searching("own")).unwrap()), read()), CANARY);
    assert!(!run(Some(&Sandbox::new(searching("indirect")).unwrap()), read()).status.success());
}

#[test]
fn a_hidden_path_must_not_lead_through_a_link_that_could_be_changed() {
    let Some(lab) = Lab::new() else { return };
    symlink("../outside", lab.path("root/data")).unwrap();
    let error = Sandbox::new(Policy { hidden: vec![lab.path("root/data")], ..lab.policy() });
    assert!(matches!(error, Err(Error::ChangeableLink { .. })));
}

#[test]
fn a_readable_path_may_come_later_but_a_writable_one_must_exist() {
    let Some(lab) = Lab::new() else { return };
    let error = Sandbox::new(Policy { write: vec![lab.path("later")], ..lab.policy() });
    assert!(matches!(error, Err(Error::Unusable { .. })));
    symlink("loop", lab.path("loop")).unwrap();
    let error = Sandbox::new(Policy { read: vec![lab.path("loop")], ..lab.policy() });
    assert!(matches!(error, Err(Error::Unusable { .. })));

    let sandbox = Sandbox::new(Policy { read: vec![lab.path("later")], ..lab.policy() }).unwrap();
    fs::rename(lab.path("outside"), lab.path("later")).unwrap();
    assert_eq!(works(Some(&sandbox), lab.shell("cat ../later/canary")), CANARY);
}

/// Runs `test` on a thread for which the kernel fails one system call.
fn without(call: i64, error: i32, test: impl FnOnce() + Send) {
    let (rules, fail) = ([(call, Vec::new())].into(), SeccompAction::Errno(error.cast_unsigned()));
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, fail, architecture).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
            test();
        });
    });
}

#[test]
fn a_kernel_that_lacks_a_layer_is_named() {
    let Some(lab) = Lab::new() else { return };
    for (call, error, reason) in [
        (libc::SYS_landlock_create_ruleset, libc::ENOSYS, "Landlock, which this kernel lacks"),
        (libc::SYS_landlock_create_ruleset, libc::EOPNOTSUPP, "Landlock, which is turned off"),
        (libc::SYS_seccomp, libc::EINVAL, "seccomp filters"),
    ] {
        without(call, error, || {
            let error = Sandbox::new(lab.policy()).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
            sandbox::check_signals().unwrap_err();
        });
    }
}

#[test]
fn a_command_does_not_start_if_any_step_of_confining_it_fails() {
    let Some(lab) = Lab::new() else { return };
    let sandbox = lab.sandbox();
    for call in [
        libc::SYS_landlock_create_ruleset,
        libc::SYS_landlock_add_rule,
        libc::SYS_landlock_restrict_self,
        libc::SYS_seccomp,
        libc::SYS_close_range,
        libc::SYS_capset,
        libc::SYS_prctl,
        libc::SYS_openat2,
    ] {
        without(call, libc::ENOSYS, || {
            let mut command = lab.shell("touch ran");
            assert!(sandbox.confine(&mut command).is_err() || command.status().is_err(), "{call}");
        });
    }
    assert!(!lab.path("root/ran").exists());
}

#[test]
fn a_failure_that_looks_like_a_denial_is_told_what_is_allowed() {
    let Some(lab) = Lab::new() else { return };
    let sandbox = lab.sandbox();
    let explained = |sandbox: &Sandbox, script| {
        sandbox.explain(&String::from_utf8(run(Some(sandbox), lab.shell(script)).stderr).unwrap())
    };
    let root = lab.path("root").display().to_string();
    let told = explained(&sandbox, "cat ../outside/canary").unwrap();
    assert!(told.contains(&format!("write only in: `{root}`, $TMPDIR.")), "{told}");
    let told = explained(&sandbox.read_only(), "touch new").unwrap();
    assert!(
        told.contains(&format!("write only in: $TMPDIR. It can also read: `{root}`")),
        "{told}"
    );
    assert_eq!(explained(&sandbox, "cat missing"), None);

    let offline = "curl: (6) Could not resolve host: example.org";
    assert!(sandbox.explain(offline).unwrap().contains("no network"));
    assert_eq!(sandbox.with_network().explain(offline), None);
}
