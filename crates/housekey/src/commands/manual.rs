// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey completions` and `housekey man`: the command line, described for other programs.

use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;

use crate::failure::{Failure, Result};
use crate::{Cli, output};

#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell that will read it
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub(crate) struct Man {
    /// Where to put the pages, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Completions {
    pub(super) fn run(self) -> Result {
        // Through a buffer, because the generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "housekey", &mut script);
        output::verbatim(&String::from_utf8_lossy(&script))
    }
}

impl Man {
    pub(super) fn run(self) -> Result {
        let Self { folder } = self;
        fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .map_err(|cause| {
                Failure::new(format!("cannot write to `{}`: {cause}", folder.display()))
            })
    }
}
