// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Plans recorded from `pmcp` 0.1, whose language this one extends.

use house_model::State;
use planner::Config;
use serde::Deserialize;
use serde_json::Value;

use crate::{applied, paths, plan, steps};

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub file: String,
    pub state: State,
    pub expect: Expect,
}

#[derive(Deserialize)]
pub struct Expect {
    pub refused_at: Option<String>,
    pub steps: Option<Value>,
    pub has_errors: Option<bool>,
    pub must_warn: Option<bool>,
}

pub fn cases() -> Vec<Case> {
    let lines = include_str!("../data/recorded-plans.jsonl").lines();
    let cases: Vec<_> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 300);
    cases
}

#[test]
fn every_recorded_plan_matches() {
    for Case { name, file, state, expect } in cases() {
        if let Some(path) = expect.refused_at {
            let error = Config::parse(file.as_bytes()).expect_err(&name);
            assert_eq!(paths(error.diagnostics()), [path], "{name}");
            assert!(error.diagnostics()[0].position().is_some(), "{name}");
            continue;
        }
        let plan = plan(&file, &state);
        assert_eq!(Some(steps(&plan)), expect.steps, "{name}");
        assert_eq!(Some(!plan.errors.is_empty()), expect.has_errors, "{name}: {:?}", plan.errors);
        assert!(expect.must_warn == Some(false) || !plan.warnings.is_empty(), "{name}");
    }
}

#[test]
fn every_clean_recorded_plan_settles_and_exports() {
    for case in cases().into_iter().filter(|case| case.expect.has_errors == Some(false)) {
        let after = applied(&plan(&case.file, &case.state), &case.state);
        assert_eq!(plan(&case.file, &after).steps, [], "{}", case.name);
        let next = plan(planner::export(&after), &after);
        assert!(next.steps.is_empty() && next.errors.is_empty(), "{}: {next:?}", case.name);
    }
}
