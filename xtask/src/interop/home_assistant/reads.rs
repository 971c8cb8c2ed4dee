// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the house: `states`, `history` and `find_tools`.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::server::{self, Server};
use super::{Case, Setup, eventually, find, has, lacks};
use crate::repo;

pub(super) const ALL: &[(&str, Case)] = &[
    ("areas, aliases and floors are followed", places),
    ("states filters by whole words, state and id", filters),
    ("history shows the door among the noise, and no secret", history),
    ("history needs its key, and keeps to the list", history_access),
    ("a house with no recorder says so", no_recorder),
    ("find_tools answers everyday queries briefly", find::everyday_queries),
    ("find_tools knows only the names that its caller sees", find::only_what_is_seen),
];

const CONFIG: &str = r#"
services:
  home: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: ["*"], history: true}
  plain: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: ["*"]}
  bed: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: [light.bed_light], history: true}
service_accounts:
  butler: {grants: {home: [all], plain: [all], bed: [all]}}
"#;

fn places(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let mut agent = setup.serve("butler")?;
    let mut read = |area: &str| agent.call("home_states", &json!({"area": area}));
    // The switch is on a child device, which has no area of its own.
    for name in ["Kids room", "kids_room", "NURSERY", "Upstairs", "top floor"] {
        let found = read(name)?;
        has(&found, &["light.ceiling_lights", "switch.decorative_lights"])?;
        lacks(&found, &["light.office_rgbw_lights"])?;
    }
    setup.house.move_entity("light.office_rgbw_lights", Some("Kids room"))?;
    eventually(|| has(&read("Upstairs")?, &["light.office_rgbw_lights"]))?;
    setup.house.move_entity("light.office_rgbw_lights", None)?;
    eventually(|| has(&read("Study")?, &["light.office_rgbw_lights"]))
}

fn filters(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let mut agent = setup.serve("butler")?;
    let mut read = |filter: Value| agent.text("home_states", &filter);
    has(&read(json!({"area": "office", "state": "on"}))?, &["light.office_rgbw_lights"])?;
    lacks(&read(json!({"text": "off"}))?, &["light.office_rgbw_lights"])?;
    has(&read(json!({"text": "decorative light"}))?, &["switch.decorative_lights"])?;
    for filter in [json!({"text": "locked"}), json!({"state": "Locked"})] {
        let locked = read(filter)?;
        has(&locked, &["lock.front_door"])?;
        lacks(&locked, &[": unlocked"])?;
    }
    let two = read(json!({"entity_id": ["lock.front_door", "light.bed_light"]}))?;
    ensure!(two.lines().count() == 2, "{two}");
    has(&two, &[", changed 20", " ago)"])?;
    ensure!(two.contains(" MST (") || two.contains(" MDT ("), "not the house's time: {two}");
    let areas =
        "Areas: Garage, Guest Room, Kids room, Office, Pantry. Floors: Downstairs, Upstairs.";
    has(&read(json!({"area": "attic"}))?, &[areas])?;
    let hidden = agent.text("bed_states", &json!({"area": "Office"}))?;
    has(&hidden, &["called `Office`. Areas: Guest Room. Floors: Upstairs."])
}

fn history(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let set = |id: &str, state: &str, attributes: Value| {
        let body = json!({"state": state, "attributes": attributes});
        setup.house.rest("POST", &format!("states/{id}"), &body)
    };
    let door = |state| {
        set("binary_sensor.test_door", state, json!({"device_class": "door", "token": "CANARY"}))
    };
    door("off")?;
    let opened = door("on")?;
    let closed = door("off")?;
    for turn in 0..300 {
        set("sensor.test_power", &turn.to_string(), json!({"unit_of_measurement": "W"}))?;
        set("binary_sensor.test_motion", if turn % 2 == 0 { "on" } else { "off" }, json!({}))?;
    }
    set("text.test_wifi", "CANARY", json!({"mode": "password"}))?;
    set("text.test_wifi", "public", json!({"mode": "text"}))?;
    set("sensor.test_link", "https://nas.example/a?authSig=CANARY", json!({}))?;
    set("sensor.test_link", "none", json!({}))?;
    set("device_tracker.test_phone", "home", json!({"latitude": "CANARY"}))?;

    let mut agent = setup.serve("butler")?;
    let mut read = |filter: Value| agent.text("home_history", &filter);
    eventually(|| has(&read(json!({"text": "test phone"}))?, &["home (first record)"]))?;
    let all = read(json!({"since": "8h"}))?;
    has(&all, &["America/Denver time", "test_door\": on (was off)", "test_door\": off (was on)"])?;
    ensure!(all.len() < 20_000, "{} bytes", all.len());
    let ours = read(json!({"text": "test"}))?;
    has(&ours, &["300 changes, between 0 and 299 W, last to 299 W", "300 changes (the last "])?;
    has(&ours, &["public (was (hidden))", "none (was (hidden))"])?;
    lacks(&(all + &ours), &["CANARY", "latitude"])?;
    has(&read(json!({"text": "canary"}))?, &["No recorded change"])?;

    let power = read(json!({"entity_id": "sensor.test_power", "limit": 2}))?;
    has(&power, &["298 W (was 297)", "299 W (was 298)", "(the last 2 shown)"])?;
    let opens = read(json!({"entity_id": "binary_sensor.test_door", "state": "on"}))?;
    ensure!(opens.lines().count() == 2, "{opens}");
    let changed = |state: &Value| state.get("last_changed").cloned().context("no time");
    let before = read(json!({"text": "test door", "until": changed(&closed)?}))?;
    has(&before, &["on (was off)"])?;
    lacks(&read(json!({"text": "test door", "until": changed(&opened)?}))?, &["off (was on)"])?;
    has(&read(json!({"since": "30d", "domain": "lock"}))?, &["Cut to 7 days"])?;
    has(&read(json!({"since": "3d", "until": "2d", "domain": "lock"}))?, &["has no record then"])?;
    has(&read(json!({"since": "dusk"}))?, &["`since` is `dusk`, which is not a time"])?;
    for id in [
        "binary_sensor.test_door",
        "binary_sensor.test_motion",
        "device_tracker.test_phone",
        "sensor.test_link",
        "sensor.test_power",
        "text.test_wifi",
    ] {
        setup.house.rest("DELETE", &format!("states/{id}"), &Value::Null)?;
    }
    Ok(())
}

fn history_access(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    has(&setup.call("butler", "plain_history", &json!({}))?, &["no tool named"])?;
    let own = setup.call("butler", "bed_history", &json!({}))?;
    has(&own, &["light.bed_light"])?;
    ensure!(own.lines().skip(1).all(|line| line.contains("light.bed_light")), "{own}");
    let other = setup.call("butler", "bed_history", &json!({"entity_id": "lock.front_door"}))?;
    has(&other, &["error: no listed entity has the id"])
}

fn no_recorder(setup: &mut Setup) -> Result<()> {
    let configuration = repo::read(server::file("configuration.yaml"))?;
    let configuration = configuration.replace("history:\nrecorder:", "#");
    let bare = Server::launch_with(&setup.folder.with_file_name("bare-house"), &configuration)?;
    let usual = std::mem::replace(&mut setup.house, bare);
    let answer =
        setup.start_over(CONFIG).and_then(|()| setup.call("butler", "home_history", &json!({})));
    setup.house = usual;
    has(&answer?, &["error: this Home Assistant keeps no history"])
}
