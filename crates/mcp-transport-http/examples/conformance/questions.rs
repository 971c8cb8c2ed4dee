// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that ask the client. Each is written once, and works in every revision that has its question.

use mcp_catalog::{Answer, Error, Question};
use mcp_registry::{Call, RegisterError, Registry};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::read_only;

#[derive(Deserialize, JsonSchema)]
struct Sample {
    /// What to ask the model
    prompt: String,
}

#[derive(Deserialize, JsonSchema)]
struct Elicit {
    /// What to tell the user
    message: String,
}

pub fn add_forms(registry: &Registry) -> Result<(), RegisterError> {
    registry.add(read_only("test_sampling", "Asks the client's model"), sample)?;
    registry.add(read_only("test_elicitation", "Asks for a name and an address"), elicit)?;

    let defaults = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled =
        [1, 2, 3].map(|n| json!({"const": format!("value{n}"), "title": format!("Value {n}")}));
    let choices = json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    for (name, fields) in [
        ("test_elicitation_sep1034_defaults", defaults),
        ("test_elicitation_sep1330_enums", choices),
    ] {
        let form = Question::form("Fill this in", json!({"type": "object", "properties": fields}));
        add_asker(registry, name, vec![("form", form)])?;
    }
    Ok(())
}

pub fn add_rounds(registry: &Registry) -> Result<(), RegisterError> {
    let name = || ("user_name", one_field("What is your name?", "name", "string"));
    let greeting = || ("greeting", Question::sampling("Say hello", 50));
    let roots = || ("client_roots", Question::roots());
    let capital = ("capital_question", Question::sampling("What is the capital of France?", 100));
    let askers = [
        ("test_missing_capability", vec![greeting()]),
        ("test_streaming_elicitation", vec![name()]),
        ("test_input_required_result_elicitation", vec![name()]),
        ("test_input_required_result_sampling", vec![capital]),
        ("test_input_required_result_list_roots", vec![roots()]),
        ("test_input_required_result_multiple_inputs", vec![name(), greeting(), roots()]),
    ];
    for (name, questions) in askers {
        add_asker(registry, name, questions)?;
    }

    for name in
        ["test_input_required_result_request_state", "test_input_required_result_tampered_state"]
    {
        registry.add(read_only(name, "Asks for a confirmation"), confirm)?;
    }
    registry.add(read_only("test_input_required_result_multi_round", "Asks twice"), ask_twice)?;
    let adaptive =
        read_only("test_input_required_result_capabilities", "Asks what the client can answer");
    registry.add(adaptive, move |call: Call| async move {
        let questions = [name(), greeting(), roots()].into_iter();
        call.ask_all(questions.filter(|(_, question)| call.can_ask(question))).await.map(describe)
    })?;
    Ok(())
}

pub fn one_field(message: &str, field: &str, kind: &str) -> Question {
    Question::form(
        message,
        json!({"type": "object", "properties": {field: {"type": kind}}, "required": [field]}),
    )
}

fn add_asker(
    registry: &Registry,
    name: &str,
    questions: Vec<(&'static str, Question)>,
) -> Result<(), RegisterError> {
    let ask = move |call: Call| {
        let questions = questions.clone();
        async move { call.ask_all(questions).await.map(describe) }
    };
    registry.add(read_only(name, "Asks the client, and returns its answers"), ask).map(drop)
}

async fn sample(args: Sample, call: Call) -> Result<String, Error> {
    let answer = call.ask("sample", Question::sampling(&args.prompt, 100)).await?;
    Ok(format!("The model said: {}", answer.text().unwrap_or_default()))
}

async fn elicit(args: Elicit, call: Call) -> Result<String, Error> {
    let fields = json!({"username": {"type": "string"}, "email": {"type": "string"}});
    let schema = json!({"type": "object", "properties": fields, "required": ["username", "email"]});
    call.ask_all([("user", Question::form(&args.message, schema))]).await.map(describe)
}

/// The server refuses a `requestState` that it did not seal before this runs.
async fn confirm(call: Call) -> Result<String, Error> {
    let answer = call.ask("confirm", one_field("Go ahead?", "ok", "boolean")).await?;
    Ok(format!("state-ok. {}", describe(vec![answer])))
}

async fn ask_twice(call: Call) -> Result<String, Error> {
    let name = call.ask("step1", one_field("What is your name?", "name", "string")).await?;
    let color = call.ask("step2", one_field("Which color do you like?", "color", "string")).await?;
    Ok(describe(vec![name, color]))
}

pub fn describe(answers: Vec<Answer>) -> String {
    format!("The client answered: {}", Value::from(answers))
}
