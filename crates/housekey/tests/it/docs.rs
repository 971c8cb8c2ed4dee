// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The YAML and the commands of *.md and docs/*.md. Words after a fence's language say how:
//!
//! | Fence | Check |
//! |---|---|
//! | `yaml` | Plans without errors. With no `services:` of its own, its keys are services |
//! | `yaml ignore` | None |
//! | any, with `file=NAME` | Also written to the page's folder, for later commands |
//! | `sh run` | Run by `sh -e` in the page's folder |
//! | `console run` | Each `$ ` line is run, and must print the lines under it; `...` is any text |
//! | either, with `exit=N` | The script, or the last command, exits with N |
//! | `sh`, `console` | Each `housekey` command and option exists |

use std::fs;
use std::path::{Path, PathBuf};

use planner::{Config, State};

use crate::harness::{BINARY, Home, Output, Process};

struct Block {
    /// `page:line`.
    place: String,
    words: Vec<String>,
    text: String,
}

impl Block {
    fn is(&self, word: &str) -> bool {
        self.words.iter().any(|known| known == word)
    }

    fn setting(&self, prefix: &str) -> Option<&str> {
        self.words.iter().find_map(|word| word.strip_prefix(prefix))
    }
}

fn pages() -> Vec<Vec<Block>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = [root.join("docs"), root].map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension() == Some("md".as_ref())).map(blocks).collect()
}

fn blocks(page: PathBuf) -> Vec<Block> {
    let (name, text) = (page.file_name().unwrap().display(), fs::read_to_string(&page).unwrap());
    let mut lines = text.lines().zip(1..);
    let mut blocks = Vec::new();
    while let Some((line, number)) = lines.next() {
        let Some((indent, info)) = line.split_once("```").filter(|(i, _)| i.trim().is_empty())
        else {
            continue;
        };
        let body = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
        blocks.push(Block {
            place: format!("{name}:{number}"),
            words: info.split_whitespace().map(str::to_owned).collect(),
            text: body
                .map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line)))
                .collect(),
        });
    }
    blocks
}

#[test]
fn every_yaml_block_plans() {
    let blocks: Vec<_> =
        pages().into_iter().flatten().filter(|b| b.is("yaml") && !b.is("ignore")).collect();
    assert!(!blocks.is_empty());
    for Block { place, mut text, .. } in blocks {
        if !text.lines().any(|line| line.starts_with("services:")) {
            text = format!("services:\n  {}", text.replace('\n', "\n  "));
        }
        let config = Config::parse(text.as_bytes()).unwrap_or_else(|e| panic!("{place}: {e}"));
        let plan = planner::plan(&config.located_in("/srv", Some("/home/me")), &State::default());
        assert!(plan.errors.is_empty(), "{place}: {}", plan.errors[0]);
    }
}

#[test]
fn every_runnable_block_runs() {
    let folder = Path::new(BINARY).parent().unwrap().display();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let mut ran = 0;
    for page in pages() {
        let home = Home::empty().env("PATH", &path);
        for block in page {
            if let Some(name) = block.setting("file=") {
                home.write(name, &block.text);
            }
            if block.is("run") {
                run(&home, &block);
                ran += 1;
            }
        }
    }
    assert!(ran > 0);
}

fn run(home: &Home, block: &Block) {
    let exit = block.setting("exit=").map_or(0, |code| code.parse().unwrap());
    let shell = |script: &str, exit| -> Output {
        println!("{}: {script}", block.place);
        let script = format!("exec 2>&1\n{script}");
        Process::start(home.command_of("sh").args(["-e", "-c", &script])).finish().exits(exit)
    };
    if !block.is("console") {
        shell(&block.text, exit);
        return;
    }
    let text = format!("\n{}", block.text.replace("\\\n", ""));
    let mut commands = text.split("\n$ ").skip(1).peekable();
    while let Some(command) = commands.next() {
        let (script, expected) = command.split_once('\n').unwrap_or((command, ""));
        let output = shell(script, if commands.peek().is_none() { exit } else { 0 }).stdout;
        let mut rest = output.as_str();
        for piece in expected.lines().flat_map(|line| line.split("...")).map(str::trim) {
            let missing =
                || panic!("{}: `{script}` did not print `{piece}`:\n{output}", block.place);
            rest = rest.split_once(piece).unwrap_or_else(missing).1;
        }
    }
}

#[test]
fn every_command_and_option_that_is_only_shown_exists() {
    let home = Home::empty();
    let help = |words: &[&str]| home.run(&[&["help"], words].concat());
    let shown =
        pages().into_iter().flatten().filter(|b| (b.is("sh") || b.is("console")) && !b.is("run"));
    for block in shown {
        let text = block.text.replace("\\\n", " ");
        let lines = text
            .lines()
            .filter_map(|l| if block.is("sh") { Some(l) } else { l.strip_prefix("$ ") });
        for command in lines.flat_map(|line| line.split(['|', ';', '&', '(', ')'])) {
            let words = command.split_whitespace().skip_while(|word| word.contains('='));
            let words: Vec<_> = words.take_while(|word| !matches!(*word, "--" | "#")).collect();
            let ["housekey", args @ ..] = words.as_slice() else { continue };
            println!("{}: {command}", block.place);

            // Options may come first, and their values look like commands.
            let mut path = Vec::new();
            let mut usage = help(&path).stdout;
            for word in args.iter().filter(|word| !word.starts_with('-')) {
                let listed = usage.split_once("Commands:").map_or("", |(_, listed)| listed);
                if listed.lines().any(|line| line.split_whitespace().next() == Some(word)) {
                    path.push(*word);
                    usage = help(&path).succeeds().stdout;
                }
            }
            let only_options = args.iter().all(|word| word.starts_with('-'));
            assert!(
                only_options || !path.is_empty(),
                "{}: no such command: {command}",
                block.place
            );
            for option in args.iter().filter(|word| word.starts_with("--")) {
                let option = option.split('=').next().unwrap();
                let known = usage.split([' ', ',', '\n', '[', ']']).any(|word| word == option);
                assert!(known, "{}: no option `{option}`: {command}", block.place);
            }
        }
    }
}
