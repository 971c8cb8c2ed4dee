// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The seccomp filter: the ways out that Landlock does not see.

use std::collections::BTreeMap;

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, c_int, c_long};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

const REFUSE: SeccompAction = SeccompAction::Errno(libc::EPERM as u32);

const ALWAYS_REFUSED: &[c_long] = &[
    // A ring makes sockets with no system call for the filter to see.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The user's keyrings hold credentials.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Other processes' memory, queues and semaphores, which have no path.
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
    // Some systems let any user watch the whole machine with these.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
];

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: u64 = 0xf;

/// A call of another architecture, such as 32-bit x86, kills the process.
pub(super) fn compile(network: bool, sockets: bool) -> Result<BpfProgram, BackendError> {
    // A call is refused if it has no rules, or if all the conditions of any one rule hold.
    let mut rules: BTreeMap<_, _> = ALWAYS_REFUSED.iter().map(|&call| (call, Vec::new())).collect();
    rules.insert(libc::SYS_socket, socket_rules(network, sockets)?);
    rules.insert(libc::SYS_socketpair, pair_rules(sockets)?);

    // These two type into a terminal.
    let request = |request| SeccompRule::new(vec![int(1, Eq, request)?]);
    let typing = vec![request(libc::TIOCSTI as c_int)?, request(libc::TIOCLINUX as c_int)?];
    rules.insert(libc::SYS_ioctl, typing);

    // A limit that is set on another process can kill it.
    let has_new_limit = SeccompCondition::new(2, SeccompCmpArgLen::Qword, Ne, 0)?;
    rules.insert(libc::SYS_prlimit64, vec![SeccompRule::new(vec![int(0, Ne, 0)?, has_new_limit])?]);

    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, REFUSE, architecture)?;
    Ok([refuse_x32(), filter.try_into()?].concat())
}

/// Every family that is not allowed is refused, such as the one that reaches a virtual machine's host.
fn socket_rules(network: bool, sockets: bool) -> Result<Vec<SeccompRule>, BackendError> {
    let mut families = Vec::new();
    let mut rules = Vec::new();
    if sockets {
        families.push(AF_UNIX);
    }
    if network {
        // Resolvers ask netlink which addresses the machine has.
        families.extend([AF_INET, AF_INET6, AF_NETLINK]);
        let other_protocol = vec![int(0, Eq, AF_NETLINK)?, int(2, Ne, libc::NETLINK_ROUTE)?];
        rules.push(SeccompRule::new(other_protocol)?);
    }
    if !families.is_empty() {
        let others = families.into_iter().map(|family| int(0, Ne, family));
        rules.push(SeccompRule::new(others.collect::<Result<_, _>>()?)?);
    }
    Ok(rules)
}

/// Programs talk to their children over a connected pair. A pair of datagram sockets can also send
/// to any address, and Linux makes one for the raw type too.
fn pair_rules(sockets: bool) -> Result<Vec<SeccompRule>, BackendError> {
    let mut rules = vec![SeccompRule::new(vec![int(0, Ne, AF_UNIX)?])?];
    if !sockets {
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            rules.push(SeccompRule::new(vec![int(1, MaskedEq(SOCKET_TYPE), kind)?])?);
        }
    }
    Ok(rules)
}

/// Compares the low 32 bits alone, since the kernel ignores the rest of an `int`.
fn int(argument: u8, test: SeccompCmpOp, value: c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value.cast_unsigned().into())
}

/// x32 shares x86-64's architecture, and has every call again under a number with this bit set.
/// seccompiler cannot test a range of numbers.
fn refuse_x32() -> BpfProgram {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    const X32_BIT: u32 = 0x4000_0000;
    const OFFSET_OF_NUMBER: u32 = 0;
    let step = |code: u32, k, skip_if_false| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    };
    vec![
        step(BPF_LD | BPF_W | BPF_ABS, OFFSET_OF_NUMBER, 0),
        step(BPF_JMP | BPF_JGE | BPF_K, X32_BIT, 1),
        step(BPF_RET | BPF_K, REFUSE.into(), 0),
    ]
}
