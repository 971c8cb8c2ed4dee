// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Checking sandboxes against this machine's folders and kernel, which the planner cannot know.

use std::path::Path;
use std::sync::Arc;

use authority::Problem;
use house_model::{Kind, State};
use hub_api::request::CheckSandboxes;
use hub_api::{Result, SandboxProblem};
use sandbox::{Error, Origin, Policy};

use super::catalog::{AdminState, AdminTool};
use super::state::suppose_applied;
use crate::backend::sandbox_policy;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("What would be wrong with the sandboxes on this machine.", check)
            .read_only(),
    ]
}

async fn check(admin: Arc<AdminState>, request: CheckSandboxes) -> Result<Vec<SandboxProblem>> {
    let mut state = admin.core.shared.store.state().await?.state;
    let file = request.file.as_deref().map(Path::new);
    let writer_now = file.and_then(|file| writer_of(&state, file));
    suppose_applied(&mut state, request.steps);
    let known = admin.core.snapshot()?;
    let masking = admin.core.masking(&known);
    let mut found = Vec::new();
    let changeable: Vec<_> =
        state.services.values().flat_map(|it| it.kind.sandbox_writes()).collect();
    for service in state.services.values().filter(|service| !service.archived) {
        let secrets = known.services.get(&service.slug).and_then(|it| it.credentials().ok());
        let secrets = secrets.map(|secrets| secrets.0).unwrap_or_default();
        let Some(policy) = sandbox_policy(&service.kind, &secrets, &admin.core.shared.config)
        else {
            continue;
        };
        policy.changeable.set(changeable.clone());
        for problem in problems(&service.kind, &policy, file) {
            let problem = problem.under(["services", &service.slug]);
            let problem = SandboxProblem {
                is_error: problem.is_error(),
                path: problem.path,
                message: masking.text(&problem.message),
                help: problem.help,
            };
            // `PATH` often names a folder twice.
            if found.last() != Some(&problem) {
                found.push(problem);
            }
        }
    }
    // An agent that edits the file could take out the very sandbox that draws the other warning.
    if let Some(slug) = writer_now
        && file.and_then(|file| writer_of(&state, file)).is_none()
    {
        found.push(SandboxProblem {
            is_error: false,
            message: format!("an agent may have written this file, in the sandbox of `{slug}`"),
            help: Some("read the plan with care, and keep your file outside".to_owned()),
            path: vec!["services".to_owned(), slug],
        });
    }
    Ok(found)
}

/// The slug of a service whose sandbox can change `file`.
fn writer_of(state: &State, file: &Path) -> Option<String> {
    let mut services = state.services.values().filter(|service| !service.archived);
    let writer = services.find(|it| it.kind.sandbox_writes().iter().any(|path| holds(path, file)));
    writer.map(|service| service.slug.clone())
}

fn problems(kind: &Kind, policy: &Policy, file: Option<&Path>) -> Vec<Problem> {
    let is_trusted = matches!(kind, Kind::Process(it) if it.shell.as_ref().is_some_and(|shell| shell.trust_sandbox));
    let kernel = if is_trusted { sandbox::check_signals() } else { sandbox::check_kernel() };
    let errors = kernel.err().into_iter().chain(policy.problems());
    let mut problems: Vec<_> = errors.map(|error| of_error(kind, &error)).collect();
    for path in policy.read.iter().filter(|path| !path.exists()) {
        let problem = Problem::warning(format!("`{}` does not exist", path.display()));
        problems.push(problem.at(place(kind, path)));
    }
    for path in policy.write.iter().filter(|path| file.is_some_and(|file| holds(path, file))) {
        let help = "an edit counts only once you apply it: read each plan, or move this file";
        let problem = Problem::warning("the sandbox lets an agent change this file").help(help);
        problems.push(problem.at(place(kind, path)));
    }
    problems
}

fn of_error(kind: &Kind, error: &Error) -> Problem {
    let message = error.to_string();
    let down = || Problem::warning(&message).help("the service is down for as long as this is so");
    match error {
        Error::Exposes { path, origin, .. } => {
            let help = match origin {
                Origin::Read | Origin::Write => {
                    "name a narrower folder, or move the data folder and key"
                }
                Origin::SearchPath => {
                    "set a `PATH` without it under `env`, or move the data folder and key"
                }
                _ => "move the data folder and key",
            };
            Problem::error(&message).help(help).at(place(kind, path))
        }
        Error::ChangeableLink { path, .. } => {
            Problem::error(&message).help("name the link's target instead").at(place(kind, path))
        }
        Error::Unusable { path, .. } => down().at(place(kind, path)),
        Error::Unavailable(_) => down().at(["sandbox"]),
    }
}

/// The keys that lead to where a service names `path`.
fn place(kind: &Kind, path: &Path) -> Vec<String> {
    let (declared, key, folder) = match kind {
        Kind::Process(it) => (it.sandbox.as_ref(), "root", it.root.as_deref()),
        Kind::Stdio(it) => (it.sandbox.as_ref(), "cwd", it.cwd.as_deref()),
        _ => (None, "", None),
    };
    for (list, paths) in
        declared.iter().flat_map(|it| [("write", it.writable()), ("read", &it.read)])
    {
        if let Some(index) = paths.iter().position(|listed| path == Path::new(listed)) {
            return vec!["sandbox".to_owned(), list.to_owned(), index.to_string()];
        }
    }
    vec![if folder.map(Path::new) == Some(path) { key } else { "sandbox" }.to_owned()]
}

/// Whether `file`, or a link on the way to it, is in `folder`.
fn holds(folder: &Path, file: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    let with_links = file.ancestors().filter(|path| path.is_symlink()).filter_map(Path::parent);
    with_links.chain([file]).flat_map(Path::canonicalize).any(|path| path.starts_with(&folder))
}
