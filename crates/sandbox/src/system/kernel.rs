// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The system calls that no crate of ours offers.

#![expect(unsafe_code, reason = "there is no safe wrapper for these system calls")]

use std::{io, ptr};

use libc::{c_long, c_uint, c_void};

use crate::Error;

const LANDLOCK_CREATE_RULESET_VERSION: c_uint = 1;

/// The kernel's Landlock ABI, if it has seccomp filters too.
pub(crate) fn landlock_abi() -> Result<u32, Error> {
    let lacks = |what: String| Error::Unavailable(format!("the sandbox needs {what}"));
    // SAFETY: with this flag the kernel reads no memory, and only returns a number.
    let abi = checked(unsafe {
        let (rules, size) = (ptr::null::<c_void>(), 0_usize);
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            rules,
            size,
            LANDLOCK_CREATE_RULESET_VERSION,
        )
    });
    let abi = abi.map_err(|error| {
        lacks(match error.raw_os_error() {
            Some(libc::EOPNOTSUPP) => {
                "Landlock, which is turned off: add it to the boot parameter `lsm=`".to_owned()
            }
            _ => format!("Landlock, which this kernel lacks or a container withholds: {error}"),
        })
    })?;

    let action = libc::SECCOMP_RET_KILL_PROCESS;
    // SAFETY: the kernel reads one `u32` through the pointer, which outlives the call.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &raw const action)
    })
    .map_err(|error| lacks(format!("seccomp filters, which are not available: {error}")))?;
    Ok(abi)
}

/// Has `exec` close every descriptor but the three streams. Landlock does not check one that is
/// open already, and the host may have been handed some by its own parent.
pub(super) fn close_others_on_exec() -> io::Result<()> {
    // SAFETY: it takes no pointer, and with this flag it closes nothing now.
    let result =
        unsafe { libc::syscall(libc::SYS_close_range, 3, c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    checked(result).map(drop)
}

fn checked(result: c_long) -> io::Result<u32> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}
