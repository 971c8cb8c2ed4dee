// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether a `process` service's commands would start.

use std::collections::{BTreeMap, BTreeSet};

use house_runner::ProcessService;
use house_tools::env;

use super::Process;
use crate::backend::{
    Faults, SearchPath, first_few, folder_fault, program_fault, secret_or_variable,
};

impl Process {
    /// The service is down if nothing of it can run. Otherwise only some tools are broken.
    pub(super) fn faults_of(&self, commands: &ProcessService, paths: &[SearchPath]) -> Faults {
        let root = commands.root().path();
        let unconfinable = || commands.launcher().check_sandbox().err().map(|it| it.to_string());
        if let Some(reason) = folder_fault("root", root).or_else(unconfinable) {
            return Faults::down(reason);
        }

        let mut by_program = BTreeMap::<&str, Vec<String>>::new();
        for (name, tool) in &self.settings.tools {
            // A backslash escapes a brace, so the word is not yet the program's name.
            if let Some(program) = tool.argv.first().filter(|word| !word.contains('\\')) {
                by_program.entry(program).or_default().push(name.clone());
            }
        }
        let paths = BTreeSet::from_iter(paths.iter().map(|path| self.path_under(path)));
        let mut faults = Faults::default();
        for (program, tools) in by_program {
            let fault = paths.iter().find_map(|path| program_fault(program, path.as_deref(), root));
            if let Some(fault) = fault {
                faults.notes.push(format!("{} cannot run: {fault}", first_few(&tools)));
                faults.broken_tools.extend(tools);
            }
        }
        faults.broken_tools.sort();

        let has_working_tool =
            self.settings.shell.is_some() || faults.broken_tools.len() < self.settings.tools.len();
        if !has_working_tool && !faults.notes.is_empty() {
            faults.outage = Some(std::mem::take(&mut faults.notes).join("\n"));
        }
        faults
    }

    /// The `PATH` that its commands get from a hub whose own is `inherited`.
    fn path_under(&self, inherited: &SearchPath) -> SearchPath {
        let secrets = &self.setup.credentials.0;
        let path = || secrets.get("PATH").or(inherited.as_ref()).cloned();
        let lookup =
            |name: &str| if name == "PATH" { path() } else { secret_or_variable(name, secrets) };
        match self.settings.env.get("PATH") {
            Some(written) => env::expand(written, lookup).ok(),
            None => path(),
        }
    }
}
