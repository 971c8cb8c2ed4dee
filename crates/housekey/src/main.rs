// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `housekey` command: wiring and rendering for the hub and the planner.

mod app;
mod bypass;
mod commands;
mod failure;
mod file;
mod import;
mod limits;
mod logging;
mod output;
mod plan;
mod prompt;
mod signal;

use std::process::ExitCode;

use clap::Parser;

use crate::app::{App, Options};
use crate::commands::Command;
use crate::failure::{Failure, Result};

/// Gives AI agents a house key, not the master key.
#[derive(Parser)]
#[command(name = "housekey", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    run(Cli::parse()).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(Cli { command, options }: Cli) -> Result {
    #[expect(
        clippy::disallowed_methods,
        reason = "this is the host, and it prefers rustls's own provider"
    )]
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but builds in far less time"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Failure::new(format!("cannot start: {cause}")))?;
    let app = App::new(options);
    let outcome = runtime.block_on(async {
        // These start servers, and a signal must not cut the refresh of a sign-in short.
        let outcome = match command {
            Command::Status(_) | Command::Tools(_) | Command::Explain(_) => {
                signal::unless_stopped(command.run(&app)).await.and_then(|outcome| outcome)
            }
            _ => command.run(&app).await,
        };
        outcome.and(app.close().await)
    });
    drop(app);
    // A thread may still be reading the terminal, and would keep the process alive.
    runtime.shutdown_background();
    logging::finish();
    outcome
}
