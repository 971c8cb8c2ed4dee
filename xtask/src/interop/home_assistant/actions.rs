// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a call may do, and when it asks.

use std::fs::{self, File};
use std::process::Stdio;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::cases::{entity, expect_states, text};
use super::{Case, Setup, eventually, has, lacks};
use crate::process::CommandExt;
use crate::repo;

pub(super) const ALL: &[(&str, Case)] = &[
    ("arming an alarm that is not disarmed asks", alarm),
    ("a name, a file or an address raises the risk", hidden_risks),
    ("a list runs whole or not at all", lists),
    ("an area's approval is for the entities that it named", areas),
    ("a stored code always asks, and is never shown", stored_codes),
    ("wrong codes are throttled across processes", guesses),
    ("a script is given its inputs", script_inputs),
];

const CONFIG: &str = r#"
services:
  home:
    kind: house
    url: HOUSE_URL
    token: ${env:HA_USER}
    entities: ["*"]
    roles:
      bedside:
        tools: ["light_*"]
        when: {entity_id: {enum: [light.bed_light, light.ceiling_lights]}}
  trusted:
    kind: house
    url: HOUSE_URL
    token: ${env:HA_USER}
    entities: [lock.test_safe, "camera.*", script.test_note, light.bed_light]
    unattended: ["*"]
service_accounts:
  butler: {grants: {home: [all], trusted: [all]}}
  child: {grants: {home: [bedside]}}
  guest: {grants: {home: ["all:approval"]}}
"#;
const ASKS: &str = "housekey approve";
const PANEL: &str = "alarm_control_panel.test_panel";
const SAFE: &str = "lock.test_safe";
const SAFE_CODE: &str = "58203";

fn alarm(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let arm =
        |account| setup.call(account, "home_alarm_control_panel_alarm_arm_home", &entity(PANEL));
    let put = |service| work(setup, &format!("alarm_control_panel/alarm_{service}"), PANEL);
    put("disarm")?;
    has(&arm("butler")?, &["ok: Done: arm Test Panel (home). It was disarmed."])?;
    for (service, state) in [("arm_away", "armed_away"), ("trigger", "triggered")] {
        put(service)?;
        has(&arm("butler")?, &[ASKS])?;
        // The next round must not run on this approval, which is for another state.
        approve(setup, &format!("arm Test Panel (home) while it is {state}"))?;
        expect_states(setup, &[(PANEL, state)])?;
    }
    has(&arm("butler")?, &["ok: Done"])?;

    put("disarm")?;
    has(&arm("guest")?, &[ASKS])?;
    approve(setup, "arm Test Panel (home)")?;
    put("arm_away")?;
    has(&arm("guest")?, &[ASKS])?;
    expect_states(setup, &[(PANEL, "armed_away")])
}

fn hidden_risks(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let save = |name| json!({"entity_id": "camera.demo_camera", "filename": name});
    let play = |id| {
        let media = json!({"media_content_id": id, "media_content_type": "music"});
        json!({"entity_id": "media_player.living_room", "media": media})
    };
    for (tool, arguments, part) in [
        ("home_cover_open_cover", entity("cover.test_side_gate"), ASKS),
        ("home_camera_snapshot", save("media/a.jpg"), ASKS),
        ("trusted_camera_snapshot", save("www/a.jpg"), ASKS),
        ("trusted_camera_snapshot", save("w{##}ww/a.jpg"), "holds a template"),
        ("home_media_player_play_media", play("media-source://reolink/CAM|a"), "a camera's"),
        ("home_media_player_play_media", play("http://music.example/a.mp3"), ASKS),
        ("home_media_player_play_media", play("Abbey Road"), "ok: "),
        ("home_camera_turn_off", entity("camera.demo_camera"), ASKS),
        ("home_valve_open_valve", entity("valve.orchard"), ASKS),
        ("home_update_install", entity("update.demo_add_on"), ASKS),
    ] {
        has(&setup.call("butler", tool, &arguments)?, &[part])?;
    }
    Ok(())
}

fn lists(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let lights = ["light.bed_light", "light.ceiling_lights", "light.kitchen_lights"];
    lights.iter().try_for_each(|light| work(setup, "light/turn_on", light))?;
    let turn_off = |arguments| setup.call("child", "home_light_turn_off", &arguments);
    has(&turn_off(json!({"entity_id": lights}))?, &["refused", "about light.kitchen_lights"])?;
    has(&turn_off(json!({"area": "Pantry"}))?, &["refused"])?;
    expect_states(setup, &lights.map(|light| (light, "on")))?;
    let done = turn_off(json!({"entity_id": ["light.bed_light", "light.ceiling_lights"]}))?;
    has(&done, &["ok: Done: turn off Bed Light.", "\nDone: turn off Ceiling Lights."])?;
    ensure!(done.lines().count() == 2, "{done}");
    has(&turn_off(entity("light.bed"))?, &["invalid arguments", "light.bed_light"])?;

    let locks = json!({"entity_id": ["lock.kitchen_door", "lock.poorly_installed_door"]});
    let mixed = setup.call("butler", "home_lock_lock", &locks)?;
    has(&mixed, &["error: ", "lock Kitchen Door.", "Failed: lock Poorly Installed Door."])?;

    let covers = json!({"entity_id": ["cover.kitchen_window", "cover.garage_door"]});
    has(&setup.call("butler", "home_cover_open_cover", &covers)?, &[ASKS])?;
    expect_states(setup, &[("cover.kitchen_window", "closed"), ("cover.garage_door", "closed")])?;
    approve(setup, "open Kitchen Window and Garage Door")
}

fn areas(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let (bed, office) = ("light.bed_light", "light.office_rgbw_lights");
    [bed, office].iter().try_for_each(|light| work(setup, "light/turn_on", light))?;
    let turn_off = |area| setup.call("guest", "home_light_turn_off", &json!({"area": area}));
    has(&turn_off("Attic")?, &["these have one: Guest Room, "])?;
    has(&turn_off("spare room")?, &[ASKS])?;
    approve(setup, "turn off Bed Light")?;

    setup.house.move_entity(office, Some("Guest Room"))?;
    let after_move = || {
        has(&turn_off("spare room")?, &[ASKS])?;
        expect_states(setup, &[(bed, "on"), (office, "on")])?;
        approve(setup, "turn off Bed Light and Office RGBW Lights")?;
        has(&turn_off("spare room")?, &["ok: Done"])?;
        expect_states(setup, &[(bed, "off"), (office, "off")])
    };
    after_move().and(setup.house.move_entity(office, None))
}

fn stored_codes(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    note(setup, "none")?;
    let call = |tool| setup.call("butler", tool, &entity(SAFE));
    has(&call("home_lock_unlock")?, &["`lock.test_safe` needs a code"])?;
    ensure!(pending(setup)?.is_empty(), "the owner was asked");
    ensure!(store_code(setup, "trusted", "light.bed_light").is_err(), "a light has a code");

    store_code(setup, "trusted", SAFE)?;
    let own_code = json!({"entity_id": SAFE, "code": "1"});
    has(&setup.call("butler", "trusted_lock_unlock", &own_code)?, &["leave `code` out"])?;
    has(&call("trusted_lock_unlock")?, &[ASKS])?;
    has(&json!(pending(setup)?).to_string(), &["it uses the stored code of lock.test_safe"])?;
    approve(setup, "unlock Test Safe")?;
    has(&call("trusted_lock_unlock")?, &["ok: Done: unlock Test Safe"])?;

    // Locking is not critical, and asks all the same.
    has(&call("trusted_lock_lock")?, &[ASKS])?;
    for question in pending(setup)? {
        let always = setup.housekey(&["approve", text(&question, "id"), "--always"]).output()?;
        ensure!(!always.status.success(), "a rule was learned");
    }
    approve(setup, "lock Test Safe")?;
    let failed = call("trusted_lock_lock")?;
    has(&failed, &["error: ", "no_[redacted]"])?;
    lacks(&failed, &[SAFE_CODE])?;
    for file in fs::read_dir(setup.folder.join("data"))? {
        lacks(&String::from_utf8_lossy(&fs::read(file?.path())?), &[&format!("no_{SAFE_CODE}")])?;
    }
    Ok(())
}

fn guesses(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let with = |code: &str| json!({"entity_id": SAFE, "code": code});
    let unlock = |code| setup.call("butler", "trusted_lock_unlock", &with(code));
    // More right codes than the limit, since they do not count.
    for _ in 0..6 {
        note(setup, "none")?;
        has(&unlock(SAFE_CODE)?, &["ok: Done"])?;
    }
    note(setup, "none")?;

    let mut guessers = Vec::new();
    for guess in 0..12 {
        let arguments = with(&guess.to_string()).to_string();
        let mut call =
            setup.housekey(&["call", "--as", "butler", "trusted_lock_unlock", &arguments]);
        guessers.push(call.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?);
    }
    let mut sent = 0;
    for guesser in guessers {
        let output = guesser.wait_with_output()?;
        let answer = String::from_utf8([output.stdout, output.stderr].concat())?;
        if answer.contains("Not confirmed") {
            sent += 1;
        } else {
            has(&answer, &["too many codes"])?;
        }
    }
    ensure!(sent == 5, "{sent} guesses were sent");
    has(&unlock(SAFE_CODE)?, &["too many codes"])?;
    has(&setup.call("butler", "home_lock_unlock", &with(SAFE_CODE))?, &["too many codes"])?;

    store_code(setup, "home", SAFE)?;
    has(&setup.call("butler", "home_lock_unlock", &entity(SAFE))?, &[ASKS])?;
    approve(setup, "unlock Test Safe")?;
    has(&setup.call("butler", "home_lock_unlock", &entity(SAFE))?, &["ok: Done"])
}

fn script_inputs(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let run = |variables| {
        let arguments = json!({"entity_id": "script.test_note", "variables": variables});
        setup.call("butler", "trusted_script_turn_on", &arguments)
    };
    for (variables, part) in [
        (json!({}), "does not fit the inputs"),
        (json!({"note": "a", "times": 4}), "invalid arguments"),
        (json!({"note": "a", "other": 1}), "invalid arguments"),
        (json!({"note": "a", "lamp": "light.kitchen_lights"}), "invalid arguments"),
        (json!({"note": "lock.front_door"}), "`note` is not one of the entities"),
        (json!({"note": "{{ states }}"}), "holds a template"),
    ] {
        has(&run(variables)?, &["error: ", part])?;
    }
    has(&run(json!({"note": "hello", "times": 2, "lamp": "light.bed_light"}))?, &["ok: "])?;
    eventually(|| expect_states(setup, &[("input_text.test_note", "hello 2 light.bed_light")]))
}

/// Calls a service without going through Housekey.
fn work(setup: &Setup, service: &str, entity_id: &str) -> Result<()> {
    setup.house.rest("POST", &format!("services/{service}"), &entity(entity_id)).map(drop)
}

/// Any note but `safe is open` locks the safe.
fn note(setup: &Setup, value: &str) -> Result<()> {
    let data = json!({"entity_id": "input_text.test_note", "value": value});
    setup.house.rest("POST", "services/input_text/set_value", &data)?;
    eventually(|| expect_states(setup, &[(SAFE, "locked")]))
}

fn store_code(setup: &Setup, service: &str, name: &str) -> Result<()> {
    let file = setup.folder.join("code");
    repo::write(&file, format!("{SAFE_CODE}\n"))?;
    setup.housekey(&["secret", "set", service, name]).stdin(File::open(file)?).read().map(drop)
}

fn pending(setup: &Setup) -> Result<Vec<Value>> {
    let mut all: Vec<Value> =
        serde_json::from_str(&setup.housekey(&["approvals", "--json"]).read()?)?;
    all.retain(|approval| text(approval, "status") == "pending");
    Ok(all)
}

/// Approves the one pending call, which must read as `summary`.
fn approve(setup: &Setup, summary: &str) -> Result<()> {
    let pending = pending(setup)?;
    let [question] = pending.as_slice() else { bail!("{pending:?}") };
    ensure!(text(question, "summary") == summary, "{question}");
    setup.housekey(&["approve", text(question, "id")]).read().map(drop)
}
