// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The state as a file.

use house_model::State;
use planner::{export, export_with_comments};

use crate::{EVERY_KEY, plan, state_of};

#[test]
fn an_export_leaves_defaults_out_and_reads_as_written_by_hand() {
    let file = r#"services:
  laptop: {}
  "no":
    kind: stdio
    description: "notes: shared"
    command: [npx, "-y", "8080"]
    roles:
      reader: ["get_*"]
service_accounts:
  claude:
    grants:
      "no": [reader, all:approval]
"#;
    assert_eq!(export(&state_of(file)), file.replace("\"-y\"", "-y"));
}

#[test]
fn an_export_of_every_key_rebuilds_the_state() {
    let state = state_of(EVERY_KEY);
    assert_eq!(state_of(&export(&state)), state);
}

#[test]
fn an_empty_state_exports_a_valid_file() {
    assert_eq!(export(&State::default()), "services: {}\n");
}

#[test]
fn comments_stay_comments() {
    let state = state_of("services: {a: {name: A}}");
    let comment = |path: &[&str]| (path == ["services", "a"]).then(|| "one\nb: {}\rc: {}".into());
    let file = export_with_comments(&state, comment);
    assert_eq!(file, "services:\n  # one\n  # b: {}\\rc: {}\n  a:\n    name: A\n");
    assert_eq!(plan(file, &state).steps, []);
}
