// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Calls on several entities, stored codes, and the inputs of scripts.

use std::collections::BTreeMap;

use authority::Risk;
use house_tools::{ActionError, House, Plan};
use mcp_catalog::ToolResult;
use serde_json::{Value, json};

const ALARM: &str = "alarm_control_panel.a";

fn state(id: &str, state: &str, attributes: Value) -> Value {
    json!({"entity_id": id, "state": state, "attributes": attributes})
}

fn house() -> House {
    let globs = ["light.*", "lock.f*", ALARM, "script.*", "c*"];
    let settings = json!({"url": "", "entities": globs});
    let mut house = House::new(serde_json::from_value(settings).unwrap());
    house.set_states(&json!([
        state("light.a", "on", json!({"friendly_name": "A", "supported_features": 4})),
        state("light.b", "on", json!({"friendly_name": "B\nDone"})),
        state("light.dead", "unavailable", json!({})),
        state("light.group", "on", json!({"entity_id": ["light.a", "light.far"]})),
        state("light.led", "on", json!({})),
        state("light.far", "on", json!({})),
        state("lock.front", "locked", json!({"code_format": "^\\d+$"})),
        state("lock.fitted", "locked", json!({"code_format": "^\\d+$"})),
        state("lock.free", "locked", json!({})),
        state(ALARM, "disarmed", json!({"code_format": "number", "code_arm_required": false})),
        state("script.renamed", "off", json!({})),
        state("script.plain", "off", json!({})),
        state("camera.yard", "idle", json!({})),
        state("cover.blind", "open", json!({"device_class": "blind"})),
        state("cover.shelly", "open", json!({"device_class": "shutter"})),
    ]));
    house.set_area_registry(&json!([
        {"area_id": "den", "name": "The Den", "aliases": ["Snug"], "floor_id": "up"},
        {"area_id": "vault", "name": "Vault", "floor_id": "cellar"},
        {"area_id": "garage", "name": "Garage"},
    ]));
    house.set_floor_registry(&json!([
        {"floor_id": "up", "name": "Upstairs"},
        {"floor_id": "cellar", "name": "Cellar"},
    ]));
    let den = ["light.a", "light.b", "light.dead", "light.group"];
    let mut entries = Vec::from(den.map(|id| json!({"entity_id": id, "area_id": "den"})));
    entries.extend([
        json!({"entity_id": "light.led", "area_id": "den", "entity_category": "config"}),
        json!({"entity_id": "lock.vault", "area_id": "vault"}),
        json!({"entity_id": "cover.shelly", "area_id": "garage"}),
        json!({"entity_id": "lock.fitted", "options": {"lock": {"default_code": "CANARY"}}}),
        json!({"entity_id": "script.renamed", "unique_id": "water"}),
    ]);
    house.set_entity_registry(&entries.into());
    let service = |fields| json!({"target": {"entity": [{}]}, "fields": fields});
    let coded = service(json!({"code": {"selector": {"text": {}}}}));
    house.set_services(json!({
        "light": {"turn_off": service(json!({"flash": {"filter": {"supported_features": [4]}}}))},
        "lock": {"lock": coded, "unlock": coded},
        "alarm_control_panel": {"alarm_arm_home": coded, "alarm_disarm": coded},
        "camera": {"snapshot": service(json!({"filename": {}}))},
        "cover": {"open_cover": service(json!({}))},
        "script": {
            "turn_on": service(json!({})),
            "water": {"fields": {
                "minutes": {"required": true, "default": 7, "selector": {"number": {"max": 30}}},
                "zone": {"selector": {"select": {"options": ["all", "beds"]}}},
                "note": {"selector": {"text": {}}},
                "lock": {"selector": {"entity": {"domain": "lock"}}},
                "room": {"selector": {"area": {}}},
                "extra": {},
            }},
            "unlisted": {"fields": {"hidden_input": {}}},
        },
    }));
    house
}

fn plan(tool: &str, arguments: Value) -> Result<Plan, ActionError> {
    house().plan(tool, arguments.as_object().unwrap())
}

fn with_codes(tool: &str, arguments: Value, stored: &[&str]) -> Result<Plan, ActionError> {
    let secrets = BTreeMap::from_iter(stored.iter().map(|&id| (id.into(), "907".into())));
    let mut plan = plan(tool, arguments)?;
    plan.supply_codes(&secrets).map(|()| plan)
}

#[test]
fn a_list_is_one_part_for_each_entity() {
    let both = plan("light_turn_off", json!({"entity_id": ["light.a", "light.far", "light.a"]}));
    let both = both.unwrap();
    assert_eq!(json!(both.parts()), json!([{"entity_id": "light.a"}, {"entity_id": "light.far"}]));
    assert_eq!((both.summary(), both.risk()), ("turn off A and light.far".into(), Risk::Write));
    let group = plan("light_turn_off", json!({"entity_id": ["light.a", "light.group"]}));
    assert_eq!(group.unwrap().risk(), Risk::Critical);
}

#[test]
fn one_bad_entity_refuses_the_whole_call() {
    for (arguments, message) in [
        (json!({"entity_id": ["light.a", "all"]}), "`entity_id[1]` is not one of"),
        (json!({"entity_id": [["light.a"]]}), "`entity_id[0]` is not one of"),
        (json!({"entity_id": ["light.a", "light.dead"]}), "is unavailable"),
        (json!({"entity_id": ["light.a", "light.b"], "flash": 1}), "does not support"),
        (json!({"entity_id": []}), "give either"),
        (json!({}), "give either"),
        (json!({"entity_id": "light.a", "area": "den"}), "give either"),
        (json!({"area": "den", "floor_id": "up"}), "nothing was sent, because light.a does not"),
    ] {
        let refusal = plan("light_turn_off", arguments).unwrap_err().to_string();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn a_call_has_fifty_entities_at_most() {
    let mut house = house();
    let ids: Vec<_> = (0..51).map(|number| format!("light.n{number}")).collect();
    house.set_states(&ids.iter().map(|id| state(id, "on", json!({}))).collect());
    let plan = |ids| house.plan("light_turn_off", json!({"entity_id": ids}).as_object().unwrap());
    assert_eq!(plan(&ids[..50]).unwrap().actions().len(), 50);
    assert_eq!(plan(&ids).unwrap_err(), ActionError::TooMany { limit: 50 });
}

#[test]
fn an_area_leaves_out_what_cannot_be_worked_and_says_so() {
    for name in ["den", "the den", "SNUG", "upstairs"] {
        let den = plan("light_turn_off", json!({"area": name})).unwrap();
        assert_eq!(json!(den.parts()), json!([{"entity_id": "light.a"}, {"entity_id": "light.b"}]));
        let result = den.report(vec![ToolResult::text("a\nb"), ToolResult::error("c")]);
        assert!(result.is_error());
        assert_eq!(
            result.to_text(),
            "a b\nc\nSkipped: light.dead is unavailable.\nSkipped: light.group is a group.\n\
             Skipped: light.led is hidden, or a device's setting."
        );
    }
    // An area with no listed entity is answered like one that does not exist.
    for name in ["Vault", "Attic", "Garage", "Cellar"] {
        let refusal = plan("light_turn_off", json!({"area": name})).unwrap_err();
        assert_eq!(refusal, ActionError::Area(vec!["The Den".into()]));
    }
}

#[test]
fn what_was_judged_is_what_runs() {
    let mut house = house();
    let den = plan("light_turn_off", json!({"area": "den"})).unwrap();
    house.set_entity_registry(&json!([{"entity_id": "light.far", "area_id": "den"}]));
    assert_eq!(den.renewed(&house).unwrap().parts(), den.parts());
    house.set_state("light.b", &Value::Null);
    assert!(den.renewed(&house).is_err());

    let arguments = json!({"entity_id": ALARM});
    let mut judged = plan("alarm_control_panel_alarm_arm_home", arguments.clone()).unwrap();
    for worse in ["armed_away", "triggered"] {
        house.set_state(ALARM, &state(ALARM, worse, json!({})));
        assert!(judged.renewed(&house).unwrap_err().to_text().contains("has just changed"));
        let now = house.plan("alarm_control_panel_alarm_arm_home", arguments.as_object().unwrap());
        let now = now.unwrap();
        assert_ne!(now.circumstances(), judged.circumstances());
        assert!(now.summary().ends_with(&format!("(home) while it is {worse}")));
        judged = now;
    }
}

#[test]
fn tools_say_when_they_are_critical_and_which_covers_pass_for_harmless() {
    let tools = house().tools();
    let targets = |name| tools.iter().find(|tool| tool.name() == name).unwrap().targets();
    let alarm = &targets("alarm_control_panel_alarm_arm_home")[0];
    assert_eq!(alarm.critical_when.as_deref(), Some("the alarm is not disarmed"));
    let [blind, in_garage] = targets("cover_open_cover") else { panic!() };
    assert_eq!((blind.risk, blind.harmless_class.as_deref()), (Risk::Write, Some("blind")));
    assert_eq!((in_garage.risk, &in_garage.harmless_class), (Risk::Critical, &None));
}

#[test]
fn a_public_file_always_asks() {
    let asks = |name| {
        let arguments = json!({"entity_id": "camera.yard", "filename": name});
        plan("camera_snapshot", arguments).unwrap().always_asks().is_some()
    };
    assert!(asks("/config/www/a.jpg") && asks("www/a.jpg") && asks("/media/../config/www/a"));
    assert!(!asks("/media/a.jpg"));
}

#[test]
fn a_stored_code_is_sent_but_never_shown() {
    let ids = json!({"entity_id": ["lock.front", "lock.free"]});
    let lock = with_codes("lock_lock", ids, &["lock.front", "lock.free"]).unwrap();
    let lock = lock.renewed(&house()).unwrap();
    let [front, free] = lock.actions() else { panic!() };
    assert_eq!(front.command()["service_data"], json!({"code": "907"}));
    assert_eq!(free.command()["service_data"], json!({}));
    assert_eq!(lock.always_asks().unwrap(), "it uses the stored code of lock.front");
    assert!(lock.guessed_at().is_empty());
    let error = front.report_error(&house(), &json!({"message": "907 is wrong"})).to_text();
    let shown = format!("{lock:?} {:?} {} {error} {:?}", lock.parts(), lock.summary(), house());
    assert!(!shown.contains("907") && !shown.contains("CANARY"), "{shown}");
}

#[test]
fn a_code_is_needed_where_the_entity_says_so() {
    let call = |tool, id, stored| with_codes(tool, json!({"entity_id": id}), stored);
    let needs = |id: &str| ActionError::NeedsCode(id.to_owned());
    assert_eq!(call("lock_unlock", "lock.front", &[]).unwrap_err(), needs("lock.front"));
    assert_eq!(call("alarm_control_panel_alarm_disarm", ALARM, &[]).unwrap_err(), needs(ALARM));
    assert!(call("lock_unlock", "lock.fitted", &[]).is_ok());
    let arm = call("alarm_control_panel_alarm_arm_home", ALARM, &[ALARM]).unwrap();
    assert_eq!(arm.always_asks(), None);

    let guess = json!({"entity_id": "lock.front", "code": "1"});
    assert_eq!(with_codes("lock_lock", guess.clone(), &[]).unwrap().guessed_at(), ["lock.front"]);
    let refusal = with_codes("lock_lock", guess, &["lock.front"]).unwrap_err();
    assert_eq!(refusal, ActionError::CodeIsStored("lock.front".into()));
}

#[test]
fn only_a_change_of_state_confirms_a_code() {
    let unlock = plan("lock_unlock", json!({"entity_id": "lock.front", "code": "1"})).unwrap();
    for (after, expected) in [("locked", false), ("jammed", false), ("unlocked", true)] {
        let mut house = house();
        house.set_state("lock.front", &state("lock.front", after, json!({"tries": 1})));
        assert_eq!(unlock.actions()[0].is_confirmed(&house), expected, "{after}");
    }
}

#[test]
fn a_script_takes_its_declared_inputs_and_no_others() {
    let run =
        |id, variables| plan("script_turn_on", json!({"entity_id": id, "variables": variables}));
    let good = json!({"minutes": 5, "zone": "all", "lock": "lock.front", "note": "See light.a, 1.5 m or a.example."});
    let water = run("script.renamed", good.clone()).unwrap();
    assert_eq!(water.actions()[0].command()["service_data"], json!({"variables": good}));
    assert!(run("script.plain", good).is_err());
    assert!(plan("script_turn_on", json!({"entity_id": "script.plain"})).is_ok());
    assert!(plan("script_turn_on", json!({"entity_id": "script.renamed"})).is_err());
    for (name, value) in [
        ("minutes", json!(31)),
        ("zone", json!("lawn")),
        ("undeclared", json!(1)),
        ("room", json!("den")),
        ("lock", json!("lock.vault")),
        ("note", json!("{{ states }}")),
        ("note", json!("light.a,LOCK.vault")),
        ("note", json!(" All")),
        ("extra", json!({"lock.vault": "unlocked"})),
        ("extra", json!([{"area_id": "vault"}])),
    ] {
        let mut variables = json!({"minutes": 5});
        variables[name] = value;
        assert!(run("script.renamed", variables.clone()).is_err(), "{variables}");
    }
    let tools = json!(house().tools()).to_string();
    assert!(tools.contains("Required by script.renamed. Usually 7."));
    assert!(!tools.contains("hidden_input"));
}
