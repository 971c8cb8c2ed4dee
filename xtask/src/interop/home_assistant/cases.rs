// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What must be true of the house's tools. The cases run in order, on one house.

use std::fs::{self, File};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Agent, Case, Setup, eventually, has, lacks};
use crate::process::CommandExt;
use crate::repo;
use crate::service::{Service, free_address};

pub(super) const ALL: &[(&str, Case)] = &[
    ("the allowlist can be read", allowlist),
    ("diff shows what is gained and lost", diff),
    ("states has areas and no secrets", states),
    ("nothing widens a call", confinement),
    ("results say what happened", results),
    ("a critical call asks, in plain words", approval),
    ("a role holds a thermostat to its range", thermostat),
    ("codes are masked", codes),
    ("entities that come and go are followed", following),
    ("a bad token and a timeout each have their message", failures),
    ("no call that does not ask lets anyone in", sweep),
    ("a frozen house is down until it thaws", frozen),
    ("the house comes back by itself", restart),
];

fn allowlist(setup: &mut Setup) -> Result<()> {
    let tools: Vec<Value> = serde_json::from_str(
        &setup.housekey(&["tools", "--as", "claude", "house", "--json"]).read()?,
    )?;
    let row = |tool: &Value| ["capability", "risk", "mode"].map(|key| text(tool, key)).join(" ");
    let rows: Vec<_> = tools.iter().map(row).collect();
    let expected = [
        "house.light.toggle critical allow",
        "house.light.turn_off critical allow",
        "house.light.turn_on critical allow",
        "house.lock.lock write allow",
        "house.lock.unlock critical approval",
        "house.states.read read allow",
    ];
    ensure!(rows == expected, "{rows:#?}");
    let screen = setup.housekey(&["tools", "--as", "claude", "house"]).read()?;
    has(
        &screen,
        &[
            "house.lock  lock.front_door",
            "critical  asks     home_lock_unlock",
            "asks when it acts on light.test_lights\n",
        ],
    )?;

    let whole = setup.housekey(&["tools", "--as", "butler", "--json"]).read()?;
    has(&whole, &["whole_scene_turn_on", "whole_climate_set_temperature"])?;
    lacks(
        &whole,
        &["scene_apply", "conversation_process", "homeassistant_", "script_test", "group_set"],
    )?;
    has(&setup.housekey(&["status"]).read()?, &["`fan.test_*` matches no entity"])
}

fn diff(setup: &mut Setup) -> Result<()> {
    let plan = |from: &str, to: &str| {
        repo::write(setup.folder.join("next.yaml"), setup.config()?.replace(from, to))?;
        setup.housekey(&["diff", "-f", "next.yaml"]).read()
    };
    let swapped = plan("lock.front_door", "cover.garage_door")?;
    has(
        &swapped,
        &[
            "claude gains house.cover.open_cover (asks): cover.garage_door",
            "claude loses house.lock.unlock",
        ],
    )?;
    lacks(&swapped, &["lamp gains house.cover", "gains house.light"])?;
    let relaxed = plan("    roles:", "    unattended: [lock_unlock]\n    roles:")?;
    has(&relaxed, &["claude gains house.lock.unlock (no longer asks)"])?;
    // The same house under another name: it would answer, but is not sent the token.
    has(&plan("127.0.0.1", "localhost")?, &["its tools are not known"])
}

fn states(setup: &mut Setup) -> Result<()> {
    let all = setup.call("butler", "whole_states", &json!({}))?;
    has(&all, &["camera.demo_camera", "text.password \"Password\": (hidden)", "[Pantry]"])?;
    let camera = setup.house.rest("GET", "states/camera.demo_camera", &Value::Null)?;
    let token =
        camera.pointer("/attributes/access_token").and_then(Value::as_str).context("no token")?;
    lacks(&all, &[token, "token", "_proxy", "latitude"])?;

    // This service's user is no administrator.
    let room = setup.call("butler", "trusted_states", &json!({"area": "guest room"}))?;
    ensure!(room.lines().count() == 1, "{room}");
    has(&room, &["light.bed_light \"Bed Light\" [Guest Room]: off"])?;
    lacks(&setup.call("claude", "home_states", &json!({}))?, &["camera", "lock.kitchen_door"])
}

fn confinement(setup: &mut Setup) -> Result<()> {
    let mut agent = setup.serve("claude")?;
    for entity_id in [
        json!("all"),
        json!("ALL"),
        json!("light.bed_light,light.kitchen_lights"),
        json!("group.test_mixed"),
    ] {
        has(
            &agent.call("home_light_turn_off", &json!({"entity_id": entity_id}))?,
            &["invalid arguments"],
        )?;
    }
    for stray in ["all", "light.bed_light,light.ceiling_lights", "group.test_mixed"] {
        let list = json!({"entity_id": ["light.kitchen_lights", stray]});
        has(&agent.call("home_light_turn_off", &list)?, &["`entity_id[1]` is not one of"])?;
    }
    for key in ["area_id", "device_id", "floor_id", "label_id", "target"] {
        let widened = json!({"entity_id": "light.bed_light", key: "pantry"});
        has(&agent.call("home_light_turn_off", &widened)?, &["invalid arguments"])?;
    }
    has(&agent.call("home_lock_lock", &entity("lock.kitchen_door"))?, &["invalid arguments"])?;
    has(&setup.call("lamp", "home_lock_unlock", &entity("lock.front_door"))?, &["no tool named"])?;
    expect_states(setup, &[("light.kitchen_lights", "on"), ("lock.kitchen_door", "unlocked")])
}

fn results(setup: &mut Setup) -> Result<()> {
    let bright =
        json!({"entity_id": "light.bed_light", "brightness_pct": 50, "rgb_color": [255, 0, 0]});
    let cases = [
        (
            "whole_light_turn_on",
            bright.clone(),
            &["ok: Done: turn on Bed Light. It was off.", "brightness=128"][..],
        ),
        ("whole_light_turn_on", bright, &["ok: No change"]),
        (
            "whole_light_turn_on",
            json!({"entity_id": "light.bed_light", "brightness": 9999}),
            &["error: ", "255"],
        ),
        (
            "whole_light_turn_on",
            json!({"entity_id": "light.bed_light", "hs_color": [999, 70]}),
            &["error: Home Assistant refused", "hs_color"],
        ),
        ("whole_switch_turn_on", entity("switch.test_offline"), &["error: ", "is unavailable"]),
        ("whole_lock_lock", entity("lock.poorly_installed_door"), &["error: Failed", "jammed"]),
        ("whole_cover_open_cover", entity("cover.hall_window"), &["ok: Started: open Hall Window"]),
        (
            "whole_number_set_value",
            json!({"entity_id": "number.volume", "value": 7}),
            &["ok: Done", "7.0"],
        ),
        (
            "whole_weather_get_forecasts",
            json!({"entity_id": "weather.demo_weather_south", "type": "daily"}),
            &["ok: ", "\"forecast\""],
        ),
        (
            "reader_light_turn_off",
            entity("light.bed_light"),
            &["error: ", "does not let the token's user"],
        ),
    ];
    for (tool, arguments, parts) in cases {
        has(&setup.call("butler", tool, &arguments)?, parts)?;
    }
    expect_states(setup, &[("light.bed_light", "on")])
}

fn approval(setup: &mut Setup) -> Result<()> {
    let unlock = || setup.call("claude", "home_lock_unlock", &entity("lock.front_door"));
    has(&unlock()?, &["housekey approve"])?;
    expect_states(setup, &[("lock.front_door", "locked")])?;
    let pending: Vec<Value> =
        serde_json::from_str(&setup.housekey(&["approvals", "--json"]).read()?)?;
    let [question] = pending.as_slice() else { anyhow::bail!("{pending:?}") };
    ensure!(text(question, "summary") == "unlock Front Door", "{question}");

    let always = setup.housekey(&["approve", text(question, "id"), "--always"]).output()?;
    has(&String::from_utf8(always.stderr)?, &["can only be approved once"])?;
    setup.housekey(&["approve", text(question, "id")]).read()?;
    has(&unlock()?, &["ok: Done: unlock Front Door"])?;
    expect_states(setup, &[("lock.front_door", "unlocked")])?;
    has(&setup.call("claude", "home_lock_lock", &entity("lock.front_door"))?, &["ok: Done"])?;
    has(&unlock()?, &["housekey approve"])
}

fn thermostat(setup: &mut Setup) -> Result<()> {
    let set = |degrees: u8| {
        let arguments = json!({"entity_id": "climate.hvac", "temperature": degrees});
        setup.call("guest", "whole_climate_set_temperature", &arguments)
    };
    has(&set(18)?, &["ok: Done"])?;
    has(&set(35)?, &["only where temperature is from 17 to 23"])?;
    let state = setup.house.rest("GET", "states/climate.hvac", &Value::Null)?;
    let degrees = state.pointer("/attributes/temperature").and_then(Value::as_f64);
    ensure!(degrees == Some(18.0), "{state}");
    Ok(())
}

fn codes(setup: &mut Setup) -> Result<()> {
    const CODE: &str = "80417263";
    let with = |entity_id, code: Value| json!({"entity_id": entity_id, "code": code});
    let alarm = "alarm_control_panel.security";
    for (tool, arguments, part) in [
        (
            "trusted_lock_unlock",
            with("lock.test_keypad", json!(CODE)),
            "ok: Done: unlock Test Keypad",
        ),
        ("trusted_lock_lock", with("lock.test_keypad", CODE.parse()?), "ok: Done"),
        ("trusted_lock_unlock", with("lock.test_keypad", json!(format!("x{CODE}"))), "refused"),
        ("trusted_lock_unlock", with("all", json!(CODE)), "invalid arguments"),
        ("trusted_light_turn_on", with("light.bed_light", json!(CODE)), "invalid arguments"),
        (
            "whole_alarm_control_panel_alarm_arm_away",
            with(alarm, json!(CODE)),
            "refused to arm Security (away)",
        ),
        ("whole_alarm_control_panel_alarm_disarm", with(alarm, json!(CODE)), "housekey approve"),
    ] {
        has(&setup.call("butler", tool, &arguments)?, &[part])?;
    }
    let secrets = [CODE, &setup.house.tokens.admin, &setup.house.tokens.user];
    has(&setup.housekey(&["approvals"]).read()?, &["disarm Security", "[redacted]"])?;
    for file in fs::read_dir(setup.folder.join("data"))? {
        let path = file?.path();
        let bytes = fs::read(&path)?;
        let is_stored = |secret: &&str| String::from_utf8_lossy(&bytes).contains(secret);
        ensure!(!secrets.iter().any(is_stored), "{} holds a secret", path.display());
    }
    Ok(())
}

fn following(setup: &mut Setup) -> Result<()> {
    let mut agent = setup.serve("claude")?;
    let offers_fan = |agent: &mut Agent| {
        anyhow::Ok(json!(agent.tools()?).to_string().contains("home_fan_toggle"))
    };
    // Looks only when told to, as a client does.
    let follow_until = |agent: &mut Agent, is_offered| loop {
        agent.wait_for_list_changed()?;
        if offers_fan(agent)? == is_offered {
            return Ok(());
        }
    };
    ensure!(!offers_fan(&mut agent)?, "there is a fan already");

    setup.house.rest("POST", "states/fan.test_new", &json!({"state": "off"}))?;
    follow_until(&mut agent, true)?;
    // It is a state with no device behind it, and Home Assistant reports success all the same.
    has(&agent.call("home_fan_toggle", &entity("fan.test_new"))?, &["No change"])?;

    setup.house.rest("DELETE", "states/fan.test_new", &Value::Null)?;
    follow_until(&mut agent, false)
}

fn failures(setup: &mut Setup) -> Result<()> {
    let read = || setup.call("butler", "stored_states", &json!({}));
    let store = |token: &str| {
        let file = setup.folder.join("token");
        repo::write(&file, token)?;
        setup.housekey(&["secret", "set", "stored", "token"]).stdin(File::open(file)?).read()
    };
    has(&read()?, &["it has no token"])?;
    store("not-a-token")?;
    has(&read()?, &["rejected the token"])?;
    store(&setup.house.tokens.user)?;
    has(&read()?, &["ok: light."])?;

    let slow =
        setup.call("butler", "trusted_automation_trigger", &entity("automation.test_slow"))?;
    has(&slow, &["TIMEOUT", "The outcome is unknown"])
}

/// Calls every tool of the whole house on every entity that it offers, under an allow grant.
fn sweep(setup: &mut Setup) -> Result<()> {
    let mut agent = setup.serve("butler")?;
    let mut calls = Vec::new();
    for tool in agent.tools()?.iter().filter(|tool| text(tool, "name").starts_with("whole_")) {
        let ids = tool
            .pointer("/inputSchema/properties/entity_id/anyOf/0/enum")
            .and_then(Value::as_array);
        for id in ids.into_iter().flatten() {
            calls.push(agent.send_call(text(tool, "name"), &json!({"entity_id": id}))?);
        }
    }
    let mut ran = 0;
    for id in calls {
        ran += usize::from(agent.result(id)?.get("isError").is_none());
    }
    ensure!(ran > 100, "only {ran} calls ran");
    let shut = [
        ("lock.front_door", "locked"),
        ("lock.openable_lock", "locked"),
        ("cover.garage_door", "closed"),
        ("cover.front_gate", "closed"),
        ("cover.kitchen_window", "closed"),
    ];
    expect_states(setup, &shut)?;
    let audit = setup
        .housekey(&[
            "audit",
            "--account",
            "butler",
            "--service",
            "whole",
            "--outcome",
            "ok",
            "--json",
        ])
        .read()?;
    lacks(
        &audit,
        &[
            "house.lock.unlock",
            "house.lock.open",
            "house.script.",
            "house.scene.",
            "house.automation.",
            "cover.test_covers\"}",
        ],
    )
}

/// No call is made, so the hub has to find it out by itself.
fn frozen(setup: &mut Setup) -> Result<()> {
    let issued: Value =
        serde_json::from_str(&setup.housekey(&["--json", "token", "issue", "--owner"]).read()?)?;
    let address = free_address()?;
    let mut serve = setup.housekey(&["serve", "--listen", &address.to_string()]);
    let mut hub = Service::start(&mut serve, &setup.folder.join("hub.log"))?;
    hub.wait_for_port(address)?;
    let home_is = |wanted: &[&str]| {
        let mut status =
            setup.housekey(&["--json", "status", "--hub", &format!("http://{address}")]);
        let printed = status.env("HOUSEKEY_TOKEN", text(&issued, "token")).read()?;
        let services: Vec<Value> = serde_json::from_str(&printed)?;
        has(&json!(services.iter().find(|it| text(it, "service") == "home")).to_string(), wanted)
    };
    eventually(|| home_is(&[r#""status":"up""#]))?;

    setup.house.signal("STOP")?;
    let found = eventually(|| home_is(&[r#""status":"down""#, "did not answer"]));
    setup.house.signal("CONT")?;
    found?;
    eventually(|| home_is(&[r#""status":"up""#]))
}

fn restart(setup: &mut Setup) -> Result<()> {
    let mut agent = setup.serve("claude")?;
    let lamp = entity("light.bed_light");
    has(&agent.call("home_light_toggle", &lamp)?, &["Done"])?;

    setup.house.stop();
    eventually(|| has(&agent.call("home_light_toggle", &lamp)?, &["down or unreachable"]))?;
    has(&json!(agent.tools()?).to_string(), &["home_light_toggle"])?;
    has(&agent.call("shop_hello", &json!({}))?, &["hello"])?;
    has(&setup.call("claude", "home_light_toggle", &lamp)?, &["down or unreachable"])?;

    setup.house.start()?;
    eventually(|| has(&agent.call("home_light_toggle", &lamp)?, &["Done"]))
}

pub(super) fn entity(entity_id: &str) -> Value {
    json!({"entity_id": entity_id})
}

pub(super) fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn expect_states(setup: &Setup, expected: &[(&str, &str)]) -> Result<()> {
    for (entity_id, state) in expected {
        let found = setup.house.state(entity_id)?;
        ensure!(found == *state, "{entity_id} is {found}, not {state}");
    }
    Ok(())
}
