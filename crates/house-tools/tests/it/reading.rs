// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `states` and `history` on made-up houses and clocks. `cargo xtask interop` has the real ones.

use house_tools::House;
use jiff::Zoned;
use jiff::tz::TimeZone;
use mcp_catalog::Object;
use serde_json::{Value, json};

fn house(states: Value) -> House {
    let settings = json!({"url": "", "entities": ["*"], "history": true});
    let mut house = House::new(serde_json::from_value(settings).unwrap());
    house.set_states(&states);
    house
}

fn state(id: &str, state: &str, attributes: Value) -> Value {
    json!({"entity_id": id, "state": state, "attributes": attributes})
}

fn object(value: Value) -> Object {
    serde_json::from_value(value).unwrap()
}

/// Half past six on the morning after summer time has ended in central Europe.
fn now() -> Zoned {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    "2026-10-25T05:30:00Z".parse::<jiff::Timestamp>().unwrap().to_zoned(zone)
}

fn ids(house: &House, filter: Value) -> String {
    let text = house.states(&object(filter)).to_text();
    text.lines().filter_map(|line| Some(line.split_once(" \"")?.0)).collect::<Vec<_>>().join(" ")
}

/// Answers each request with `rows(id)`, whose times are in seconds before now.
fn history(house: &House, arguments: Value, rows: impl Fn(&str) -> Vec<(i64, String)>) -> String {
    let mut history = house.history(&object(arguments), &now()).unwrap();
    while let Some(command) = history.command() {
        let row = |(ago, state)| json!({"s": state, "lu": now().timestamp().as_second() - ago});
        let ids = command
            .get("entity_ids")
            .unwrap()
            .as_array()
            .unwrap()
            .iter()
            .map(|id| id.as_str().unwrap());
        let result: Object =
            ids.map(|id| (id.to_owned(), rows(id).into_iter().map(row).collect())).collect();
        history.take_reply(&json!({"success": true, "result": result})).unwrap();
    }
    history.finish().to_text()
}

#[test]
fn text_matches_whole_words() {
    let house = house(json!([
        state("light.a", "on", json!({"friendly_name": "Office Lights"})),
        state("lock.b", "unlocked", json!({"friendly_name": "Kid's Door"})),
        state("person.c", "not_home", json!({})),
        state("person.d", "home", json!({})),
        state("sensor.e", "5", json!({"friendly_name": "客厅温度", "device_class": "battery"})),
        state("switch.f", "off", json!({"friendly_name": "Fairy Lights"})),
    ]));
    for (text, expected) in [
        ("off", "switch.f"),
        ("locked", ""),
        ("light", "light.a switch.f"),
        ("switches", "switch.f"),
        ("batteries", "sensor.e"),
        ("kids doors", "lock.b"),
        ("home", "person.d"),
        ("not home", "person.c"),
        ("温度", "sensor.e"),
        ("lock.b", "lock.b"),
    ] {
        assert_eq!(ids(&house, json!({"text": text})), expected, "{text}");
    }
    assert_eq!(ids(&house, json!({"state": "Not home"})), "person.c");
}

#[test]
fn a_name_beats_an_old_id_and_parents_may_form_a_cycle() {
    let lights = ["light.a", "light.b", "light.c"];
    let mut house = house(lights.map(|id| state(id, "on", json!({}))).into());
    house.set_area_registry(&json!([
        {"area_id": "office", "name": "Nursery", "aliases": ["Back"]},
        {"area_id": "office_2", "name": "Office", "aliases": ["Back"]},
    ]));
    house.set_device_registry(&json!([
        {"id": "parent", "area_id": "office_2"},
        {"id": "child", "parent_device_id": "parent"},
        {"id": "loop", "parent_device_id": "loop"},
    ]));
    house.set_entity_registry(&json!([
        {"entity_id": "light.a", "area_id": "office", "device_id": "child"},
        {"entity_id": "light.b", "device_id": "child"},
        {"entity_id": "light.c", "device_id": "loop"},
    ]));
    assert_eq!(ids(&house, json!({"area": "office"})), "light.b");
    assert_eq!(ids(&house, json!({"area": "back"})), "light.a light.b");
}

#[test]
fn a_state_says_when_it_changed_in_the_houses_time() {
    let house = house(json!([
        {"entity_id": "lock.a", "state": "locked", "last_changed": "2026-10-24T20:25:00.5+00:00"}
    ]));
    assert_eq!(
        house.states_at(&Object::new(), &now()).to_text(),
        r#"lock.a "lock.a": locked, changed 2026-10-24 22:25:00 CEST (9h 4m ago)"#
    );
}

#[test]
fn times_are_read_in_the_houses_zone() {
    let house = house(json!([state("lock.a", "locked", json!({}))]));
    let span = |since: &str, until: &str| {
        let history = house.history(&object(json!({"since": since, "until": until})), &now())?;
        let command = history.command().unwrap();
        let end = |key: &str| command[key].as_str().unwrap().get(5..16).unwrap().to_owned();
        Ok::<_, String>(format!("{} {}", end("start_time"), end("end_time")))
    };
    for (since, until, expected) in [
        ("", "", "10-24T05:30 10-25T05:30"),
        ("8h", "now", "10-24T21:30 10-25T05:30"),
        ("2 hours ago", "30m", "10-25T03:30 10-25T05:00"),
        ("22:00", "6:00", "10-24T20:00 10-25T05:00"),
        ("22:00", "07:00", "10-24T20:00 10-25T05:30"),
        ("Yesterday", "today", "10-23T22:00 10-24T22:00"),
        ("yesterday 18:30", "2026-10-24 19:00", "10-24T16:30 10-24T17:00"),
        ("2026-10-23", "2026-10-24T12:00:00Z", "10-22T22:00 10-24T12:00"),
        ("1y", "", "10-18T04:30 10-25T05:30"),
    ] {
        assert_eq!(span(since, until).as_deref(), Ok(expected), "{since} to {until}");
    }
    for bad in ["8", "25:00", "today é", "2026-02-30", "99999999y", "2030-01-01", "9999-12-31"] {
        assert!(span(bad, "").is_err(), "{bad}");
    }
    assert!(span("1h", "2h").unwrap_err().contains("is not before"));
}

#[test]
fn a_large_and_noisy_house_gets_a_bounded_answer_with_the_door_in_it() {
    let name = json!({"friendly_name": "long\n".repeat(500)});
    let mut states = vec![state("lock.z", "locked", json!({}))];
    states.extend((0..600).map(|n| state(&format!("binary_sensor.m{n}"), "on", name.clone())));
    states
        .extend((0..30).map(|n| state(&format!("sensor.p{n}"), "1", json!({"state_class": "x"}))));
    let rows = |id: &str| match id {
        "lock.z" => [(86_400, "locked"), (9000, "unlocked"), (8000, "locked"), (7000, "locked")]
            .map(|(ago, state)| (ago, state.to_owned()))
            .into(),
        _ => (1..20).rev().map(|ago| (ago, ago.to_string())).collect(),
    };
    for limit in [5, 100, u64::MAX] {
        let text = history(&house(states.clone().into()), json!({"limit": limit}), rows);
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(lines[1], r#"10-25 04:00:00 lock.z "lock.z": unlocked (was locked)"#);
        assert_eq!(lines[2], r#"10-25 04:16:40 lock.z "lock.z": locked (was unlocked)"#);
        assert_eq!(text.matches("lock.z ").count(), 2);
        assert!(text.contains("more entities that changed"), "{text}");
        assert!(text.ends_with("111 more entities were not read. Add a filter."), "{text}");
        assert!(text.len() < 48_000, "{}", text.len());
    }
}

#[test]
fn a_change_that_the_recorder_has_yet_to_write_is_shown() {
    let house = house(json!([
        {"entity_id": "lock.a", "state": "unlocked", "last_changed": "2026-10-25T05:29:59Z"}
    ]));
    let text = history(&house, json!({}), |_| vec![(86_400, "locked".to_owned())]);
    assert!(text.ends_with("06:29:59 lock.a \"lock.a\": unlocked (was locked)"), "{text}");
}
