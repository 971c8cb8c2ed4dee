// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the file alone shows to be wrong with a service's roles, given its kind.

use authority::{
    DeclaredRoles, Facts, Grant, Mode, Problem, Roles, Verdict, check_roles_against, decide,
};
use house_tools::ProcessSettings;
use house_tools::native::NativeTool;
use serde_json::Value;

use crate::Kind;

/// Paths start at the role's name.
pub(crate) fn check(declared: &DeclaredRoles, kind: &Kind) -> Vec<Problem> {
    if let Kind::House(_) = kind {
        return house_tools::check_house_roles(declared);
    }
    let misplaced =
        declared.iter().filter(|(_, role)| role.entities().is_some()).map(|(name, _)| {
            Problem::error("only the roles of a house have `entities`")
                .help("`when` tests the arguments of any tool")
                .at([name.as_str(), "entities"])
        });
    misplaced.chain(against_known_tools(declared, kind)).collect()
}

fn against_known_tools(declared: &DeclaredRoles, kind: &Kind) -> Vec<Problem> {
    if declared.values().all(|role| role.except().is_empty() && role.when().is_none()) {
        return Vec::new();
    }
    let (schemas, has_shell): (Vec<_>, _) = match kind {
        Kind::Process(process) => {
            let rows = process.rows().into_iter();
            let schemas = rows.map(|row| (row.name().to_owned(), schema_of(process, row.name())));
            (schemas.collect(), process.shell.is_some())
        }
        Kind::Native(_) => {
            (NativeTool::ALL.map(|tool| (tool.name().to_owned(), Some(tool.schema()))).into(), true)
        }
        _ => return Vec::new(),
    };
    let tools = schemas.iter().map(|(name, schema)| (name.as_str(), schema.as_ref()));
    let mut problems = check_roles_against(declared, &Vec::from_iter(tools));

    let roles = Roles::new(declared).unwrap_or_default();
    for (name, _) in declared.iter().filter(|(_, role)| role.when().is_some()) {
        let grant = Grant { role: name.clone(), mode: Mode::Allow };
        let run = decide(&[grant], &Facts::tool(&roles, ProcessSettings::RUN).any_call());
        if has_shell && run.verdict == Verdict::Allow {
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
