// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The commands, a module each. A variant's comment is its line in `--help`.

mod accept;
mod apply;
mod approvals;
mod approve;
mod audit;
mod backup;
mod bridge;
mod call;
mod connect;
mod diff;
mod disconnect;
mod dismiss;
mod explain;
mod export;
mod hook;
mod init;
mod login;
mod manual;
mod prefix;
mod reject;
mod restart;
mod rules;
mod schema;
mod secret;
mod serve;
mod status;
mod token;
mod tools;
mod tunnel;
mod webhook;
mod withdraw;

use crate::app::App;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write a first housekey.yaml, from the MCP servers that your clients have
    Init(init::Args),
    /// Show what applying the file would change, and who would gain or lose access
    Diff(diff::Args),
    /// Make the store match the file, in one transaction
    Apply(apply::Args),
    /// Add Housekey to an MCP client's config
    Connect(connect::Args),
    /// Take all that `connect` added out of a client's config
    Disconnect(connect::Place),
    /// Print the stored state as a file
    Export,
    /// Print the file's JSON Schema, for editors
    Schema,
    /// Serve MCP to an agent on stdio, or to all of them over HTTP
    Serve(serve::Args),
    /// Connect a stdio client to the running hub at `--hub`
    Bridge,
    /// Answer one event of a coding agent's hook, on stdin; `connect --hooks` installs it
    Hook(hook::Args),
    /// Offer a local stdio server to the running hub at `--hub`
    Tunnel(tunnel::Args),
    /// Accept a server's changed tools, or a tunnel's changed roles
    Accept(accept::Args),
    /// Make one call as an account
    Call(call::Args),
    /// List tools by capability
    Tools(tools::Args),
    /// Drop a tool that an agent has proposed
    Dismiss(dismiss::Args),
    /// Say what would happen to a call, and why, without making it
    Explain(explain::Args),
    /// List the calls that wait for you
    Approvals(approvals::Args),
    /// Let a waiting call run
    Approve(approve::Args),
    /// Refuse a waiting call
    Reject(reject::Args),
    /// Take back an approval that no call has used
    Withdraw(withdraw::Args),
    /// Announce new approvals to ntfy or Home Assistant
    Webhook(webhook::Args),
    /// List, add or revoke the rules that `approve --always` learns
    Rules(rules::Args),
    /// Suggest prefix rules for a shell line, and say whether given rules cover it
    Prefix(prefix::Args),
    /// Read the record of calls, decisions and changes
    Audit(audit::Args),
    /// Show whether each service is up, and why not
    Status(status::Args),
    /// Restart a service, in every hub that runs on this store
    Restart(restart::Args),
    /// Store, list and delete a service's credentials
    #[command(subcommand)]
    Secret(secret::Command),
    /// Sign in to a service with OAuth
    Login(login::Args),
    /// Delete a service's OAuth tokens
    Logout(login::Logout),
    /// Issue, list and revoke bearer tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Write a private copy of the store, also while it is in use
    Backup(backup::Args),
    /// Print a script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write the manual pages
    Man(manual::Man),
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        match self {
            Self::Init(args) => args.run(app).await,
            Self::Diff(args) => args.run(app).await,
            Self::Apply(args) => args.run(app).await,
            Self::Connect(args) => args.run(app).await,
            Self::Disconnect(place) => disconnect::run(&place, app),
            Self::Export => export::run(app).await,
            Self::Schema => schema::run(),
            Self::Serve(args) => args.run(app).await,
            Self::Bridge => bridge::run(app).await,
            Self::Hook(args) => args.run(app).await,
            Self::Tunnel(args) => args.run(app).await,
            Self::Accept(args) => args.run(app).await,
            Self::Call(args) => args.run(app).await,
            Self::Tools(args) => args.run(app).await,
            Self::Dismiss(args) => args.run(app).await,
            Self::Explain(args) => args.run(app).await,
            Self::Approvals(args) => args.run(app).await,
            Self::Approve(args) => args.run(app).await,
            Self::Reject(args) => args.run(app).await,
            Self::Withdraw(args) => args.run(app).await,
            Self::Webhook(args) => args.run(app).await,
            Self::Rules(args) => args.run(app).await,
            Self::Prefix(args) => args.run(app),
            Self::Audit(args) => args.run(app).await,
            Self::Status(args) => args.run(app).await,
            Self::Restart(args) => args.run(app).await,
            Self::Secret(command) => command.run(app).await,
            Self::Login(args) => args.run(app).await,
            Self::Logout(args) => args.run(app).await,
            Self::Token(command) => command.run(app).await,
            Self::Backup(args) => args.run(app),
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run(),
        }
    }
}
