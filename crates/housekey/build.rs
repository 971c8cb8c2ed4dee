// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Has the linker put the functions of `link-order.txt` side by side, in a release build for Linux.
//!
//! The kernel maps a program 64 KiB at a time. Scattered, the code that a hub runs brings most of the
//! program into memory. Without the order, the program only takes more memory and is a little slower.

use std::env;
use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

const ORDER: &str = "link-order.txt";
/// Set, it leaves the order out. Valgrind finds no function that has been moved.
const UNORDERED: &str = "HOUSEKEY_NO_LINK_ORDER";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ORDER}");
    // That is how `mold -run` replaces the linker.
    println!("cargo::rerun-if-env-changed=LD_PRELOAD");
    println!("cargo::rerun-if-env-changed={UNORDERED}");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux"
        || env::var("PROFILE")? != "release"
        || env::var_os(UNORDERED).is_some()
    {
        return Ok(());
    }
    let out_dir = env::var("OUT_DIR")?;
    let script = format!("{out_dir}/order.ld");
    fs::write(&script, linker_script(&fs::read_to_string(ORDER)?))?;
    let argument = format!("-T{script}");
    if can_link_with(&argument, Path::new(&out_dir))? {
        println!("cargo::rustc-link-arg-bins={argument}");
    } else {
        println!(
            "cargo::warning=this linker cannot order the code, so the hub will take more memory"
        );
    }
    Ok(())
}

/// Each function has a section of its own, which is named after it.
fn linker_script(order: &str) -> String {
    let mut script = "SECTIONS { .text.used : {\n".to_owned();
    for name in order.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        script += &format!("*(.text.{name}*)\n");
    }
    // What the compiler takes for rare, such as a first use, is named otherwise, and is not much.
    script + "*(.text.unlikely.*) } } INSERT BEFORE .text;\n"
}

/// Some linkers, such as mold, cannot read such a script.
fn can_link_with(argument: &str, out_dir: &Path) -> Result<bool, Box<dyn Error>> {
    let source = out_dir.join("probe.rs");
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.arg(source).arg("--out-dir").arg(out_dir).args(["--target", &env::var("TARGET")?]);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}
