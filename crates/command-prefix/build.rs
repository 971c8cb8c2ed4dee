// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finds each program's paragraph in Fig's data. A short-lived process then reads only those that it needs,
//! and not the whole megabyte.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const FIG: &str = "data/fig.txt";
const BETWEEN: &str = "\n\n";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FIG}");
    let fig = fs::read_to_string(FIG)?;
    let (mut index, mut start) = (Vec::new(), 0);
    for paragraph in fig.split(BETWEEN) {
        let name = paragraph.split([' ', ':']).next().unwrap_or_default();
        // The first paragraph has only comments.
        if start > 0 {
            index.push((name, start..start + paragraph.len()));
        }
        start += paragraph.len() + BETWEEN.len();
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("fig_index.rs"), format!("&{index:?}"))?;
    Ok(())
}
