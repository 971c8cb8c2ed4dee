// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One meaning, saved and spelt in many ways.

use serde_json::json;

use crate::{EVERY_KEY, plan_fresh, steps};

#[test]
fn encodings_and_line_ends_change_nothing() {
    let file = format!("{EVERY_KEY}  guest:\n    description: |\n      Küche 🔑\n      日記\n");
    let expected = steps(&plan_fresh(&file));
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for mark in ["", "\u{feff}"] {
        for line_end in ["\n", "\r\n", "\r", "  \n"] {
            let (head, tail) = file.split_once("description: |").unwrap();
            let tail = tail.replace('\n', line_end.trim_start_matches(' '));
            let text = format!("{mark}{}description: |{tail}", head.replace('\n', line_end));
            let encoded: [Vec<u8>; 4] = [
                utf16(&text, u16::to_le_bytes),
                utf16(&text, u16::to_be_bytes),
                text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
                text.into_bytes(),
            ];
            for bytes in encoded {
                assert_eq!(steps(&plan_fresh(bytes)), expected, "{mark:?} {line_end:?}");
            }
        }
    }
}

#[test]
fn document_markers_and_boolean_case_change_nothing() {
    let expected = steps(&plan_fresh(EVERY_KEY));
    for file in [
        format!("---\n{EVERY_KEY}"),
        format!("%YAML 1.2\n---\n{EVERY_KEY}...\n"),
        format!("{EVERY_KEY}---\n"),
        EVERY_KEY.replace("true", "True").replace("false", "FALSE"),
        EVERY_KEY.replace('"', "'"),
        EVERY_KEY.replace("20000", "2e4").replace("name: Claude", "name: !!str Claude"),
        EVERY_KEY.trim_end().to_owned(),
    ] {
        assert_eq!(steps(&plan_fresh(&file)), expected, "{file}");
    }
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later() {
    let plan = plan_fresh(
        "services:
  a: &a {name: A, description: from a}
  b: &b {description: from b, log_bodies: false}
  c: {name: C, <<: [*a, *b]}",
    );
    let args = &steps(&plan)[2]["args"];
    assert_eq!(
        json!([args["name"], args["description"], args["log_bodies"]]),
        json!(["C", "from a", false])
    );
}

#[test]
fn words_are_kept_as_typed() {
    let plan = plan_fresh(
        "services:
  007: {kind: stdio, name: no, command: [x, 010, 1.10, 1e3, 0x1F, -0, True, on], env: {N: 08}}",
    );
    let args = &steps(&plan)[0]["args"];
    assert_eq!(args["command"], json!(["x", "010", "1.10", "1e3", "0x1F", "-0", "True", "on"]));
    assert_eq!(json!([args["slug"], args["name"], args["env"]]), json!(["007", "no", {"N": "08"}]));
}

#[test]
fn numbers_in_parameter_schemas_are_numbers() {
    let plan = plan_fresh(
        "services: {s: {kind: process, tools: {t: {argv: [x, '{n}'],
  params: {n: {type: number, enum: [010, +2, .5, 0x10, 0o10, -3.]}}}}}}",
    );
    let choices = &steps(&plan)[0]["args"]["tools"]["t"]["params"]["n"]["enum"];
    assert_eq!(*choices, json!([10, 2, 0.5, 16, 8, -3]));
}

#[test]
fn a_key_with_nothing_under_it_means_its_default() {
    let bare = "services: {a: {}, p: {kind: process}}\nservice_accounts: {b: {}}";
    let empty = "services:
  a: {kind: , name: , archived: ~, redact: null, timeout_ms: }
  p: {kind: process, root: , env: , tools: , shell: , roles: }
service_accounts:
  b: {name: , grants: }";
    assert_eq!(steps(&plan_fresh(empty)), steps(&plan_fresh(bare)));
}
