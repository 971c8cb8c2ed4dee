// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The warnings about a `process` service's roles, whose tools are known from the file alone.

use authority::{
    DeclaredRoles, Facts, Grant, Mode, Problem, Roles, Verdict, check_roles_against, decide,
};
use house_tools::ProcessSettings;
use serde_json::Value;

/// Paths start at the role's name.
pub(crate) fn check(declared: &DeclaredRoles, process: &ProcessSettings) -> Vec<Problem> {
    if declared.values().all(|role| role.except().is_empty() && role.when().is_none()) {
        return Vec::new();
    }
    let rows = process.rows();
    let schemas: Vec<_> = rows.iter().map(|row| schema_of(process, row.name())).collect();
    let tools = rows.iter().zip(&schemas).map(|(row, schema)| (row.name(), schema.as_ref()));
    let mut problems = check_roles_against(declared, &Vec::from_iter(tools));

    let roles = Roles::new(declared).unwrap_or_default();
    for (name, _) in declared.iter().filter(|(_, role)| role.when().is_some()) {
        let grant = Grant { role: name.clone(), mode: Mode::Allow };
        let run = decide(&[grant], &Facts::tool(&roles, ProcessSettings::RUN).any_call());
        if process.shell.is_some() && run.verdict == Verdict::Allow {
            let problem = Problem::warning("on `run`, `when` sees only the text of the line")
                .help("`git *` matches `git log; rm -r .` too; list prefixes under `shell.allow`");
            problems.push(problem.at([name.as_str(), "when"]));
        }
    }
    problems
}

/// With a default counted as required, since it is filled in before the call is judged.
fn schema_of(process: &ProcessSettings, name: &str) -> Option<Value> {
    let tool = process.tools.get(name)?;
    let mut schema = tool.input_schema();
    schema.as_object_mut()?.insert("required".to_owned(), tool.params.keys().cloned().collect());
    Some(schema)
}
