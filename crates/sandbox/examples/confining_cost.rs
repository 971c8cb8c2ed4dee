// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What confining adds to a command. Confined and unconfined starts take turns, so that both meet
//! the same load.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use sandbox::{Policy, Sandbox};

const ROUNDS: usize = 1000;
const TARGET: Duration = Duration::from_millis(5);

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let make = |name: String| {
        let path = folder.path().join(name);
        fs::create_dir(&path).map(|()| path)
    };
    let (root, data) = (make("root".to_owned())?, make("data".to_owned())?);
    let read =
        (0..100).map(|index| make(format!("read-{index}"))).collect::<Result<Vec<_>, _>>()?;

    println!("{ROUNDS} runs of `true` each, in ms: the median, and the 99th percentile");
    for count in [5, 100] {
        let sandbox = Sandbox::new(Policy {
            write: vec![root.clone()],
            read: read.iter().take(count).cloned().collect(),
            search_path: env::var_os("PATH").unwrap_or_default(),
            home: env::home_dir(),
            hidden: ["", "key", "db", "db-wal", "db-shm", "db-journal", "epoch"]
                .map(|name| data.join(name))
                .into(),
            ..Policy::default()
        })?;
        let (mut free, mut confined) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            free.push(time(None)?);
            confined.push(time(Some(&sandbox))?);
        }
        let [free, confined] = [free, confined].map(percentiles);
        let added = confined.0.saturating_sub(free.0);
        let shown = |(median, slow)| format!("{} ({})", ms(median), ms(slow));
        let (free, confined) = (shown(free), shown(confined));
        println!(
            "{count:>3} read paths: unconfined {free}, confined {confined}, added {}",
            ms(added)
        );
        if added >= TARGET {
            return Err(format!("confining should add less than {} ms", ms(TARGET)).into());
        }
    }
    Ok(())
}

/// From before the paths are looked up until the command has ended.
fn time(sandbox: Option<&Sandbox>) -> Result<Duration, Box<dyn Error>> {
    let started = Instant::now();
    let mut command = Command::new("true");
    if let Some(sandbox) = sandbox {
        sandbox.confine(&mut command)?;
    }
    if !command.status()?.success() {
        return Err("`true` failed".into());
    }
    drop(command);
    Ok(started.elapsed())
}

fn percentiles(mut times: Vec<Duration>) -> (Duration, Duration) {
    times.sort();
    let at = |percent| times.get(times.len() * percent / 100).copied().unwrap_or_default();
    (at(50), at(99))
}

fn ms(time: Duration) -> String {
    format!("{:.2}", time.as_secs_f64() * 1000.0)
}
