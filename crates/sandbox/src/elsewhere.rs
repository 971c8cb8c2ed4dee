// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A system on which nothing can be confined.

use std::process::Command;

use crate::{Error, Policy, Sandbox};

pub(crate) type TemporaryFolder = ();

pub(crate) fn landlock_abi() -> Result<u32, Error> {
    Err(Error::Unavailable("the sandbox needs Linux on x86-64, ARM64 or RISC-V 64".to_owned()))
}

pub(crate) fn problems(_: &Policy) -> Vec<Error> {
    Vec::new()
}

pub(crate) fn confine(
    Sandbox { temporary: _unused, .. }: &Sandbox,
    _: &mut Command,
) -> Result<(), Error> {
    landlock_abi().map(drop)
}
