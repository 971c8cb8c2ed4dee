// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The planner, through its public interface.

#![expect(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "helpers fail as the tests that call them do"
)]

mod add;
mod departures;
mod errors;
mod export;
mod generate;
mod kinds;
mod limits;
mod narrowing;
mod oauth;
mod properties;
mod recorded;
mod sandbox;
mod schema;
mod secrets;
mod spelling;

use house_model::State;
use planner::{Config, Diagnostic, Plan};
use serde_json::{Value, json};

/// Sets every key of every kind.
const EVERY_KEY: &str = include_str!("../data/every-key.yaml");

fn parse(file: impl AsRef<[u8]>) -> Config {
    let config = Config::parse(file.as_ref()).unwrap_or_else(|e| panic!("{}", e.render("test")));
    config.located_in("/etc/housekey", Some("/home/owner"))
}

fn plan(file: impl AsRef<[u8]>, state: &State) -> Plan {
    planner::plan(&parse(file), state)
}

fn plan_fresh(file: impl AsRef<[u8]>) -> Plan {
    plan(file, &State::default())
}

/// The one reason for which `file` does not parse.
fn refusal(file: impl AsRef<[u8]>) -> Diagnostic {
    let Err(error) = Config::parse(file.as_ref()) else {
        panic!("it parses:\n{}", String::from_utf8_lossy(file.as_ref()))
    };
    let [only] = error.diagnostics() else { panic!("several errors:\n{error}") };
    only.clone()
}

/// `state` after `plan`, through the checks that the hub makes.
fn applied(plan: &Plan, state: &State) -> State {
    assert_eq!(plan.errors, []);
    let mut state = state.clone();
    for step in &plan.steps {
        state.apply(&step.change).unwrap_or_else(|e| panic!("{}: {e:?}", step.summary));
    }
    state
}

fn state_of(file: &str) -> State {
    applied(&plan_fresh(file), &State::default())
}

/// The steps as JSON, without their summaries.
fn steps(plan: &Plan) -> Value {
    let mut steps = json!(plan.steps);
    for step in steps.as_array_mut().unwrap() {
        let summary = step.as_object_mut().unwrap().remove("summary").unwrap();
        assert_ne!(summary, "");
    }
    steps
}

fn paths(diagnostics: &[Diagnostic]) -> Vec<&str> {
    diagnostics.iter().map(Diagnostic::path).collect()
}
