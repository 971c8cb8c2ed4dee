// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sorts the data by program. A short-lived process then reads only what it needs of the megabyte.

use std::collections::BTreeMap;
use std::error::Error;
use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs};

/// Our own statements. A later one outranks an earlier one.
const OVERLAY: [&str; 8] =
    ["programs", "system", "git", "development", "operations", "runners", "uploads", "cmdlets"];
const BETWEEN_PARAGRAPHS: &str = "\n\n";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data");
    let mut programs: BTreeMap<String, (Range<usize>, Vec<String>)> = BTreeMap::new();

    // Fig's file has a paragraph for each program, after one of comments.
    let mut start = 0;
    for paragraph in fs::read_to_string("data/fig.txt")?.split(BETWEEN_PARAGRAPHS) {
        if start > 0 {
            let name = paragraph.split([' ', ':']).next().unwrap_or_default();
            programs.entry(name.to_owned()).or_default().0 = start..start + paragraph.len();
        }
        start += paragraph.len() + BETWEEN_PARAGRAPHS.len();
    }

    let mut about_cmdlets = Vec::new();
    for file in OVERLAY {
        let text = fs::read_to_string(format!("data/{file}.txt"))?;
        for line in text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'))
        {
            let (commands, _) = line.split_once(": ").ok_or(format!("{file}.txt: {line}"))?;
            for name in commands.split(',').filter_map(|command| command.trim().split(' ').next()) {
                let lines = if name.starts_with(char::is_uppercase) && name.contains('-') {
                    &mut about_cmdlets
                } else {
                    &mut programs.entry(name.to_ascii_lowercase()).or_default().1
                };
                if lines.last().is_none_or(|last| last != line) {
                    lines.push(line.to_owned());
                }
            }
        }
    }

    let (mut index, mut overlay) = (Vec::new(), String::new());
    for (name, (fig, lines)) in programs {
        let start = overlay.len();
        overlay.extend(lines.iter().flat_map(|line| [line, "\n"]));
        index.push((name, fig, start..overlay.len()));
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("index.rs"), format!("&{index:?}"))?;
    fs::write(out.join("overlay.txt"), overlay)?;
    fs::write(out.join("cmdlets.txt"), about_cmdlets.join("\n"))?;
    Ok(())
}
