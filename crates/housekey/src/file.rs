// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The owner's file, read from disk and planned against the store.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, fs};

use authority::Problem;
use house_model::{Kind, State};
use hub::{Applied, StoredState};
use hub_api::request::{
    Apply, CheckRoles, CheckSandboxes, GetState, ListSecrets, ProtectFile, Step,
};
use planner::{Config, Diagnostic, Plan};
use wording::count;

use crate::app::App;
use crate::failure::{Exit, Failure, Result};
use crate::output::{self, style};

/// The file that `diff` and `apply` read unless told another.
pub(crate) const DEFAULT: &str = "housekey.yaml";

/// A `housekey.yaml` that has been read and parsed.
pub(crate) struct File {
    name: String,
    /// Absolute. A pipe has none.
    path: Option<String>,
    pub(crate) config: Config,
}

/// `-f FILE` on the commands that use the store rather than change it.
#[derive(clap::Args)]
pub(crate) struct FileOption {
    /// Apply this file if the store is empty; stop if the store differs from it
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
}

impl File {
    pub(crate) fn read(app: &App, path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable = |cause: io::Error| {
            let failure = Failure::usage(format!("cannot read `{name}`: {cause}"));
            if cause.kind() == io::ErrorKind::NotFound && name == DEFAULT {
                return failure.help("`housekey init` writes one, and `-f FILE` names another");
            }
            failure
        };
        let bytes = read_bounded(app, path).map_err(unreadable)?;
        let config = Config::parse_within(&bytes, app.limits.file).map_err(|error| {
            note_diagnostics(error.diagnostics(), &name);
            Exit::Usage
        })?;
        let folder = folder_of(path).map_err(unreadable)?;
        let folder = folder.to_str().ok_or_else(|| {
            Failure::usage(format!("the path of `{}` is not UTF-8", folder.display()))
        })?;
        let home = env::home_dir();
        let config = config.located_in(folder, home.as_deref().and_then(Path::to_str));
        let path = std::path::absolute(path).ok().filter(|path| path.is_file());
        Ok(Self { name, path: path.and_then(|path| path.to_str().map(str::to_owned)), config })
    }

    /// Tells the hub where the file is, if a client's own tools might touch it.
    pub(crate) async fn protect(&self, app: &App) -> Result {
        let mut services = self.config.declared().services.values();
        if let Some(path) = self.path.clone()
            && services.any(|service| matches!(service.kind, Kind::Native(_)))
        {
            app.admin(ProtectFile { path }).await?;
        }
        Ok(())
    }

    pub(crate) fn plan(&self, state: &State) -> Plan {
        planner::plan(&self.config, state)
    }

    /// Like [`Self::plan`], with the problems that depend on the hub's machine and the tools it knows of.
    pub(crate) async fn plan_for_store(&self, app: &App, state: &State) -> Result<Plan> {
        let mut plan = self.plan(state);
        let placed = |message, path, help: Option<String>| {
            let mut problem = Problem::warning(message).at(path);
            problem.help = help.map(|help| authority::escape(&help).into_owned());
            problem
        };
        if self.config.has_narrowed_roles() || self.config.has_house() {
            for it in app.admin(CheckRoles { steps: steps_of(&plan) }).await? {
                plan.warnings.push(self.config.warning(&placed(it.message, it.path, it.help)));
            }
        }
        let had_sandbox = state.services.values().any(|it| it.kind.sandbox().is_some());
        if had_sandbox || self.config.has_sandbox() {
            let request = CheckSandboxes { steps: steps_of(&plan), file: self.path.clone() };
            for it in app.admin(request).await? {
                let problem = placed(it.message, it.path, it.help);
                if it.is_error {
                    plan.errors.push(self.config.error(&problem));
                } else {
                    plan.warnings.push(self.config.warning(&problem));
                }
            }
        }
        for (slug, service) in &self.config.declared().services {
            match &service.kind {
                Kind::Stdio(stdio) if !stdio.env.is_empty() => {}
                Kind::Proxy(proxy) if !proxy.headers.is_empty() => {}
                _ => continue,
            }
            let stored = app.admin(ListSecrets { service: slug.clone() }).await?;
            if state.services.get(slug).is_some_and(|old| service.wipes_credentials_of(old)) {
                continue;
            }
            for problem in service.overridden_by(&stored) {
                plan.warnings.push(self.config.warning(&problem.under(["services", slug])));
            }
        }
        plan.warnings.sort_by_key(Diagnostic::position);
        plan.errors.sort_by_key(Diagnostic::position);
        Ok(plan)
    }

    /// Prints the plan's warnings and errors, and fails if there is an error.
    pub(crate) fn report_problems(&self, plan: &Plan) -> Result {
        note_diagnostics(&plan.warnings, &self.name);
        note_diagnostics(&plan.errors, &self.name);
        if plan.errors.is_empty() {
            return Ok(());
        }
        let errors = count(plan.errors.len(), "error");
        Err(Failure::new(format!("`{}` has {errors}, so it cannot be applied", self.name)))
    }
}

impl FileOption {
    /// Returns once the store matches the file. Only an empty store is ever changed for that, so
    /// whoever can edit the file cannot grant themselves access by restarting a server.
    pub(crate) async fn ensure_applied(&self, app: &App) -> Result {
        let Some(path) = &self.file else { return Ok(()) };
        let file = File::read(app, path)?;
        app.ensure_store()?;
        let current = stored_state(app).await?;
        let mut plan = file.plan(&current.state);
        if current.state.is_empty() || !plan.errors.is_empty() {
            file.report_problems(&plan)?;
        }
        if current.state.is_empty() && !plan.steps.is_empty() {
            let Err(failure) = apply(app, &plan, &current).await else {
                output::note(style::dim(format!("Applied {} to the empty store.", file.name)));
                return file.protect(app).await;
            };
            // Clients often start several servers at once, and one of them comes first.
            let latest = stored_state(app).await?;
            if latest.revision == current.revision {
                return Err(failure);
            }
            plan = file.plan(&latest.state);
        }
        if plan.steps.is_empty() && plan.errors.is_empty() {
            return Ok(());
        }
        let (name, folder) = (&file.name, app.data_dir()?);
        let apply = app.suggest(&format!("apply -f {name}"));
        Err(Failure::new(format!("`{name}` differs from the store in `{}`", folder.display()))
            .help(format!("review and accept the changes with {apply}")))
    }
}

pub(crate) async fn stored_state(app: &App) -> Result<StoredState> {
    app.admin(GetState {}).await
}

/// Sends a plan's steps to the hub, which refuses them if the state is no longer `basis`.
pub(crate) async fn apply(app: &App, plan: &Plan, basis: &StoredState) -> Result<Applied> {
    app.admin(Apply { steps: steps_of(plan), revision: basis.revision }).await
}

/// A plan's steps, as the hub takes them.
pub(crate) fn steps_of(plan: &Plan) -> Vec<Step> {
    plan.steps.iter().map(|step| Step::from(&step.change)).collect()
}

/// Reads the file of `tunnel --roles`, which holds roles and nothing else.
pub(crate) fn read_roles(app: &App, path: &Path) -> Result<authority::DeclaredRoles> {
    let name = path.display().to_string();
    let unreadable = |cause| Failure::usage(format!("cannot read `{name}`: {cause}"));
    let bytes = read_bounded(app, path).map_err(unreadable)?;
    planner::parse_roles(&bytes, app.limits.file).map_err(|error| {
        note_diagnostics(error.diagnostics(), &name);
        Exit::Usage.into()
    })
}

/// Reads one byte more than the limit, so that the parser sees a file that is over it.
fn read_bounded(app: &App, path: &Path) -> io::Result<Vec<u8>> {
    let most = (app.limits.file.file_bytes as u64).saturating_add(1);
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The folder that the file's paths start from. A pipe has none, so there it is the current one.
fn folder_of(path: &Path) -> io::Result<PathBuf> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let is_stream = !path.is_file() || path.starts_with("/dev");
    parent.filter(|_| !is_stream).unwrap_or(Path::new(".")).canonicalize()
}

fn note_diagnostics(diagnostics: &[Diagnostic], file_name: &str) {
    for diagnostic in diagnostics {
        let text = diagnostic.render(file_name);
        let (level, rest) = text.split_once(':').unwrap_or(("error", &text));
        let level = if level == "warning" { style::caution(level) } else { style::bad(level) };
        output::note(format!("{level}:{rest}\n\n"));
    }
}
