// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who may touch which entities.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Case, Setup, eventually, has, lacks};
use crate::process::CommandExt;
use crate::repo;

pub(super) const ALL: &[(&str, Case)] = &[
    ("an excluded entity is like one that does not exist", absence),
    ("each entity is judged under its own grant", per_grant),
    ("a role binds the entities in other fields", other_fields),
    ("no rule and no history reaches past a role", rules_and_history),
    ("a critical entity always asks", critical),
    ("a move is announced, and recorded once", moves),
    ("roles hold while the house is down", outage),
    ("an unknown place fails closed, and mistakes are named", warnings),
    ("a `when` that no action can meet is named", unmeetable_conditions),
    ("a whole house's diff is short", short_diff),
];

const CONFIG: &str = r#"
services:
  home:
    kind: house
    url: HOUSE_URL
    token: ${env:HA_USER}
    entities: ["*"]
    critical: [switch.ac, light.kitchen_lights]
    unattended: ["switch_*", "light_*", "media_player_*"]
    history: true
    roles:
      kids:
        tools: [states, history, "light_*", "lock_*"]
        entities: ["floor:Upstairs", "light.entrance_*", "!light.bed_light"]
      lamps: {tools: ["light_*"], entities: ["light.*"]}
      walkman: {tools: ["media_player_*"], entities: [media_player.walkman]}
      players: {tools: ["media_player_*"], entities: ["media_player.*", "!media_player.walkman"]}
      past: [history]
  room: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: ["area:Kids room"]}
service_accounts:
  kid: {grants: {home: [kids]}}
  teen: {grants: {home: [kids, "all:approval"]}}
  sitter: {grants: {home: ["kids:approval", past]}}
  dj: {grants: {home: [walkman, players]}}
  parent: {grants: {home: [all]}}
  guest: {grants: {room: [all]}}
"#;

const ASKS: &str = "housekey approve";

fn entity(id: &str) -> Value {
    json!({"entity_id": id})
}

fn json_of(setup: &Setup, args: &[&str]) -> Result<Vec<Value>> {
    Ok(serde_json::from_str(&setup.housekey(args).arg("--json").read()?)?)
}

/// What `diff` prints for another file, warnings included.
fn diff(setup: &Setup, config: &str, flags: &[&str]) -> Result<String> {
    repo::write(setup.folder.join("next.yaml"), config.replace("HOUSE_URL", &setup.house.url()))?;
    let output = setup.housekey(&["diff", "-f", "next.yaml"]).args(flags).output()?;
    Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
}

fn absence(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let mut kid = setup.serve("kid")?;
    let shown = json!(kid.tools()?).to_string() + &kid.call("home_states", &json!({}))?;
    has(&shown, &["home_light_turn_on", "light.ceiling_lights", "switch.decorative_lights"])?;
    lacks(&shown, &["bed_light", "Bed Light", "Guest Room", "kitchen", "home_lock_", "switch.ac"])?;
    for (tool, key, hidden, absent) in [
        ("home_light_turn_on", "entity_id", "light.bed_light", "light.no_light"),
        ("home_states", "entity_id", "light.bed_light", "light.no_light"),
        ("home_history", "entity_id", "light.bed_light", "light.no_light"),
        ("home_states", "area", "Guest Room", "Ghost Room"),
        ("home_light_turn_on", "area", "Guest Room", "Ghost Room"),
    ] {
        let mut ask = |name| kid.call(tool, &json!({key: name})).map(|it| it.replace(name, "X"));
        let answers = [ask(hidden)?, ask(absent)?];
        ensure!(answers[0] == answers[1] && answers[0].contains("isError"), "{answers:#?}");
    }
    has(&setup.call("kid", "home_lock_lock", &entity("lock.front_door"))?, &["no tool named"])?;
    has(&kid.call("home_light_turn_on", &entity("light.ceiling_lights"))?, &["Ceiling Lights"])?;

    setup.apply(&CONFIG.replace("history: true", "history: true\n    on_demand: true"))?;
    let found = setup.call("kid", "find_tools", &json!({"query": "light"}))?;
    has(&found, &["home_light_"])?;
    lacks(&found, &["bed_light", "Bed Light"])
}

fn per_grant(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let call = |tool, arguments| setup.call("teen", tool, &arguments);
    has(&call("home_light_turn_on", entity("light.ceiling_lights"))?, &["ok: "])?;
    has(&call("home_light_turn_on", entity("light.bed_light"))?, &[ASKS])?;
    let both = json!({"entity_id": ["light.ceiling_lights", "light.bed_light"]});
    has(&call("home_light_turn_on", both)?, &[ASKS])?;
    has(&call("home_light_turn_on", json!({"area": "Kids room"}))?, &["ok: "])?;
    has(&call("home_light_turn_on", json!({"area": "Guest Room"}))?, &[ASKS])?;
    has(&call("home_states", json!({"area": "Kids room"}))?, &["ok: light.ceiling_lights"])?;
    has(&call("home_states", json!({"state": "on"}))?, &[ASKS])?;

    let reach = |id| setup.housekey(&["tools", id]).read();
    let lines = reach("light.ceiling_lights")?;
    has(
        &lines,
        &["kid     allowed  home_history, home_light_toggle", "sitter  asks", "teen    allowed"],
    )?;
    let lines = reach("light.bed_light")?;
    has(&lines, &["teen    asks", "parent  allowed"])?;
    lacks(&lines, &["kid", "guest", "teen    allowed"])?;
    has(&reach("switch.ac")?, &["parent  asks     home_switch_toggle"])
}

fn other_fields(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let join = |member| {
        let arguments = json!({"entity_id": "media_player.walkman", "group_members": [member]});
        setup.call("dj", "home_media_player_join", &arguments)
    };
    // Each of the two is granted, but no one grant has both.
    has(&join("media_player.kitchen")?, &["does not cover every entity of the call"])?;
    setup.apply(&CONFIG.replace("[walkman, players]", "[walkman]"))?;
    has(&join("media_player.kitchen")?, &["invalid arguments"])?;
    let tools = json!(setup.serve("dj")?.tools()?).to_string();
    has(&tools, &["group_members"])?;
    lacks(&tools, &["media_player.kitchen", "media_player.bedroom"])
}

fn rules_and_history(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let turn_on = |id| setup.call("sitter", "home_light_turn_on", &entity(id));
    has(&turn_on("light.ceiling_lights")?, &[ASKS])?;
    let pending = json_of(setup, &["approvals"])?;
    let id = pending.first().and_then(|it| it.get("id")?.as_str()).context("no approval")?;
    setup.housekey(&["approve", id, "--always", "--wide"]).read()?;
    has(&turn_on("light.entrance_color_white_lights")?, &["ok: "])?;
    has(&turn_on("light.bed_light")?, &["invalid arguments"])?;
    has(&setup.housekey(&["rules", "--yaml"]).read()?, &["`entities` of `kids` do not bind it"])?;

    // The role `past` allows the tool, but the account must ask for every state that it may read.
    let history = |id| setup.call("sitter", "home_history", &entity(id));
    has(&history("light.ceiling_lights")?, &[ASKS])?;
    has(&history("lock.front_door")?, &["no listed entity has the id"])
}

fn critical(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let call = |tool, id| setup.call("parent", tool, &entity(id));
    has(&call("home_switch_turn_on", "switch.decorative_lights")?, &["ok: "])?;
    has(&call("home_states", "switch.ac")?, &["ok: switch.ac"])?;
    has(&call("home_switch_turn_on", "switch.ac")?, &[ASKS])?;
    ensure!(setup.house.state("switch.ac")? == "off", "the switch was turned on");
    let pending = json_of(setup, &["approvals"])?;
    let id = pending.first().and_then(|it| it.get("id")?.as_str()).context("no approval")?;
    let always = setup.housekey(&["approve", id, "--always"]).output()?;
    ensure!(!always.status.success(), "a rule was learned");
    setup.housekey(&["approve", id]).read()?;
    has(&call("home_switch_turn_on", "switch.ac")?, &["ok: Done"])?;
    has(&call("home_switch_turn_off", "switch.ac")?, &[ASKS])?;
    setup.house.rest("POST", "services/switch/turn_off", &entity("switch.ac"))?;
    // The group has a critical member, so `unattended` does not count for it either.
    has(&call("home_light_turn_on", "light.test_lights")?, &[ASKS])?;

    let relaxed = diff(setup, &CONFIG.replace("[switch.ac, ", "["), &[])?;
    has(&relaxed, &["parent gains house.switch.turn_on (no longer asks): switch.ac"])?;
    let stricter = diff(setup, &CONFIG.replace("[switch.ac, ", "[\"switch.*\", "), &[])?;
    has(&stricter, &["parent must now ask for house.switch.turn_on: switch.decorative_lights"])
}

fn moves(setup: &mut Setup) -> Result<()> {
    const LIGHT: &str = "light.office_rgbw_lights";
    setup.start_over(CONFIG)?;
    let mut agents = [setup.serve("kid")?, setup.serve("kid")?, setup.serve("guest")?];
    let records = |words: &str| -> Result<usize> {
        Ok(setup.housekey(&["audit", "--json"]).read()?.matches(words).count())
    };
    for agent in &mut agents {
        lacks(&json!(agent.tools()?).to_string(), &[LIGHT])?;
    }
    for (area, check, verb) in
        [(Some("Kids room"), has as fn(&str, &[&str]) -> _, "gains"), (None, lacks, "loses")]
    {
        setup.house.move_entity(LIGHT, area)?;
        for agent in &mut agents {
            agent.wait_for_list_changed()?;
            eventually(|| check(&json!(agent.tools()?).to_string(), &[LIGHT]))?;
        }
        eventually(|| has(&records(&format!("guest {verb} {LIGHT}"))?.to_string(), &["1"]))?;
    }
    drop(agents);
    has(&setup.call("kid", "home_light_turn_on", &entity(LIGHT))?, &["invalid arguments"])?;
    for (words, times) in [
        (format!("kid gains {LIGHT} (now in Kids room)"), 1),
        (format!("kid loses {LIGHT}"), 1),
        (format!("teen must now ask for {LIGHT}"), 1),
        (format!("guest gains {LIGHT}"), 1),
        ("parent gains".to_owned(), 0),
    ] {
        ensure!(records(&words)? == times, "`{words}` is not on record {times} times");
    }
    Ok(())
}

fn outage(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let tools = |token: Option<&str>| {
        let mut list = setup.housekey(&["tools", "--as", "kid", "--json"]);
        // With no token, a process has only what the store remembers.
        list.envs(token.map(|token| ("HA_USER", token))).read()
    };
    let live = tools(None)?;
    has(&live, &["light.ceiling_lights"])?;
    ensure!(tools(Some(""))? == live, "the remembered tools differ");
    setup.apply(&CONFIG.replace("\"floor:Upstairs\", ", ""))?;
    let narrowed = tools(Some(""))?;
    has(&narrowed, &["light.entrance_color_white_lights"])?;
    lacks(&narrowed, &["light.ceiling_lights", "bed_light"])
}

fn warnings(setup: &mut Setup) -> Result<()> {
    let mistaken = CONFIG
        .replace("\"!light.bed_light\"", "\"!area:Guest Rom\"")
        .replace("past: [history]", "past: [states, light.bed_light, ligth_toggle]")
        .replace("[media_player.walkman]", "[media_player.walkmen]");
    let expected = [
        "the house has no area `Guest Rom`, so `!area:Guest Rom` excludes everything",
        "did you mean `Guest Room`?",
        "`light.bed_light` names entities, and matches no tool",
        "`ligth_toggle` matches no tool",
        "`media_player.walkmen` matches none of the service's entities",
    ];
    setup.start_over(CONFIG)?;
    lacks(&diff(setup, CONFIG, &[])?, &["warning"])?;
    let planned = diff(setup, &mistaken, &[])?;
    has(&planned, &expected)?;
    ensure!(planned.matches("warning:").count() == 4, "{planned}");
    setup.apply(&mistaken)?;
    has(&setup.housekey(&["status"]).read()?, &expected)?;
    ensure!(json_of(setup, &["tools", "--as", "kid"])?.is_empty(), "the role still has tools");

    let two = r#"
services:
  home: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: ["switch.*"]}
  gate: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: [switch.ac]}
service_accounts:
  claude: {grants: {home: [all], gate: ["all:approval"]}}
"#;
    setup.start_over(two)?;
    has(
        &diff(setup, two, &[])?,
        &["`home` lets claude work switch.ac unasked, which `gate` makes ask"],
    )?;
    let mended = two.replace("[\"switch.*\"]", "[\"switch.*\", \"!switch.ac\"]");
    lacks(&diff(setup, &mended, &[])?, &["warning"])?;
    let shop = "services: {shop: {kind: process, roles: {r: {tools: [a], entities: [a.b]}}}}";
    has(&diff(setup, shop, &[])?, &["error", "only the roles of a house have `entities`"])
}

fn unmeetable_conditions(setup: &mut Setup) -> Result<()> {
    let config = r#"
services:
  home:
    kind: house
    url: HOUSE_URL
    token: ${env:HA_USER}
    entities: ["light.*", "lock.*"]
    roles:
      dim: {tools: [light_turn_on], when: {brightness_pct: {maximum: 50}}}
      keyed: {tools: [lock_lock], when: {code: any}}
      office: {tools: [light_turn_on], when: {area: {enum: [Office]}}}
      sound: {tools: [light_turn_on], when: {entity_id: any, brightness_pct: {maximum: 50}}}
      reader: {tools: [states], when: {area: {enum: [Office]}}}
"#;
    // The lights have areas, so their schemas do not require `entity_id`. That of the locks does.
    let expected = [
        "no call of `light_turn_on` is covered: it needs `entity_id`",
        "no call of `lock_lock` is covered: it needs `entity_id`",
        "`when` sees each entity of an action, and never its `area`",
    ];
    setup.start_over("services: {}")?;
    let planned = diff(setup, config, &[])?;
    has(&planned, &expected)?;
    ensure!(planned.matches("warning:").count() == expected.len(), "{planned}");
    setup.apply(config)?;
    let status = setup.housekey(&["status"]).read()?;
    has(&status, &expected)?;
    ensure!(status.matches("roles.").count() == expected.len(), "{status}");
    Ok(())
}

fn short_diff(setup: &mut Setup) -> Result<()> {
    let whole = r#"
services:
  home: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: ["*"]}
service_accounts:
  claude: {grants: {home: [all]}}
"#;
    setup.start_over("services: {}")?;
    let short = diff(setup, whole, &[])?;
    let access: Vec<_> = short.lines().skip_while(|line| *line != "Access:").skip(1).collect();
    ensure!(access.len() < 70 && access.iter().all(|line| line.len() <= 100), "{short}");
    let entries: Vec<_> =
        access.join("\n").split("\n  + ").map(|it| !it.contains("  critical")).collect();
    ensure!(entries.is_sorted() && entries.first() == Some(&false), "{short}");
    has(&short, &["house.lock.unlock on home (asks)", "taken for harmless", "alarm_disarm"])?;
    lacks(&short, &["switch.decorative_lights"])?;
    has(
        &diff(setup, whole, &["--entities"])?,
        &["switch.decorative_lights", "sensor.outside_humidity"],
    )
}
