// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The text of a first `housekey.yaml`.

use authority::{ALL, DeclaredRole, Grant, Mode};
use client_config::{Draft, ENABLED, READER};
use house_model::{Account, State};

pub(crate) const HEAD: &str = "\
# What your agents may do. An edit changes nothing until you run `housekey apply`.
";

/// For a machine with no MCP servers yet: enough for a first free call and a first approval.
const STARTER: &str = r#"services:
  box:
    kind: process # commands on this machine, run in this file's folder
    tools:
      disk_free:
        description: Free space on each disk
        argv: [df, -h]
        read_only: true
      leave_note:
        description: Create an empty file, to show that an agent was here
        argv: [touch, agent-was-here]
    roles:
      reader: [disk_free]
service_accounts:
  ACCOUNT:
    # A `reader` tool runs at once. Any other waits until you approve the call.
    grants:
      box: [reader, "all:approval"]
"#;

/// `account` is a valid slug.
pub(crate) fn first_file(drafts: &[Draft], account: &str) -> String {
    if drafts.is_empty() {
        return format!("{HEAD}{}", STARTER.replace("ACCOUNT", account));
    }
    let body = planner::export_with_comments(&state_of(drafts, account), |at| comment(drafts, at));
    format!("{HEAD}{body}")
}

/// The services, and an account that holds what its clients had of them.
pub(super) fn state_of(drafts: &[Draft], account: &str) -> State {
    let mut holder = Account::new(account);
    let mut state = State::default();
    for draft in drafts {
        let mut service = draft.service.clone();
        service.roles.entry(READER.to_owned()).or_insert(DeclaredRole::Tools(Vec::new()));
        let rest = if service.roles.contains_key(ENABLED) { ENABLED } else { ALL };
        let grants = [(READER, Mode::Allow), (rest, Mode::Approval)];
        let grants = grants.map(|(role, mode)| Grant { role: role.to_owned(), mode });
        holder.grants.insert(service.slug.clone(), grants.to_vec());
        state.services.insert(service.slug.clone(), service);
    }
    state.accounts.insert(account.to_owned(), holder);
    state
}

/// What to write above the key at `path`.
pub(super) fn comment(drafts: &[Draft], path: &[&str]) -> Option<String> {
    let draft = |slug: &str| drafts.iter().find(|draft| draft.service.slug == slug);
    let text = match path {
        ["services", slug] => return draft(slug).map(about_service),
        ["services", slug, "roles", READER] => return draft(slug).map(about_reader),
        ["services", _, "roles", ENABLED] => {
            "What its client had turned on. Nothing else is granted."
        }
        ["services", _, "log_bodies"] => {
            "The audit trail keeps arguments and results, less secrets."
        }
        ["services", _, "pin"] => "A tool that it adds or changes waits for `housekey accept`.",
        ["service_accounts", _, "grants"] => {
            "A `reader` tool runs at once. Any other waits until you approve the call."
        }
        _ => return None,
    };
    Some(text.to_owned())
}

fn about_service(draft: &Draft) -> String {
    let mut lines = draft.sources.clone();
    if !draft.secrets.is_empty() {
        let names: Vec<_> = draft.secrets.keys().map(String::as_str).collect();
        lines.push(format!("In the encrypted store, under this slug: {}.", names.join(", ")));
    }
    lines.extend(draft.advice().map(|note| format!("Note: {note}.")));
    lines.join("\n")
}

fn about_reader(draft: &Draft) -> String {
    let about = match draft.tools {
        Some(tools) if tools.read_only > 0 => {
            format!("The {} of its {} tools that it says only read.", tools.read_only, tools.all)
        }
        Some(_) => "It marks no tool as read-only. List those that need no asking.".to_owned(),
        None => "Its tools are not known yet. List those that need no asking.".to_owned(),
    };
    match draft.asked_for() {
        Some(tools) => format!("{about}\nIts client asked before it ran {tools}."),
        None => about,
    }
}
