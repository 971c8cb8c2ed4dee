// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Risks that an entity's domain and class do not show.

use authority::Risk::{self, Critical, Write};
use house_tools::{Action, ActionError, House};
use serde_json::{Value, json};

/// A call on a house of one entity, whose service declares the fields that are passed.
fn action(
    id: &str,
    state: &str,
    attributes: Value,
    service: &str,
    mut data: Value,
) -> Result<Action, ActionError> {
    let domain = id.split_once('.').unwrap().0;
    let settings = serde_json::from_value(json!({"url": "", "entities": ["*"]})).unwrap();
    let mut house = House::new(settings);
    house.set_states(&json!([{"entity_id": id, "state": state, "attributes": attributes}]));
    let fields: Value = data.as_object().unwrap().keys().map(|name| (name, json!({}))).collect();
    let target = json!({"entity": [{"domain": [domain]}]});
    house.set_services(json!({domain: {service: {"target": target, "fields": fields}}}));
    data.as_object_mut().unwrap().insert("entity_id".to_owned(), id.into());
    house.action(&format!("{domain}_{service}"), data.as_object().unwrap())
}

fn risk(id: &str, state: &str, attributes: Value, service: &str) -> Risk {
    action(id, state, attributes, service, json!({})).unwrap().risk()
}

fn play(id: &str, kind: &str) -> Result<Risk, ActionError> {
    let media = json!({"media": {"media_content_id": id, "media_content_type": kind}});
    Ok(action("media_player.tv", "on", json!({}), "play_media", media)?.risk())
}

#[test]
fn only_a_disarmed_alarm_is_armed_unasked() {
    for service in ["alarm_arm_home", "alarm_arm_away", "alarm_arm_custom_bypass"] {
        let arm = |state| risk("alarm_control_panel.a", state, json!({}), service);
        assert_eq!(arm("disarmed"), Write);
        for state in ["triggered", "pending", "arming", "armed_away", "armed_home", "unknown"] {
            assert_eq!(arm(state), Critical, "{service} when {state}");
        }
    }
}

#[test]
fn a_covers_name_can_only_raise_its_risk() {
    let open = |id, name, class| {
        risk(id, "closed", json!({"friendly_name": name, "device_class": class}), "open_cover")
    };
    for name in [
        "Garage Door",
        "Side gate",
        "FrontDoor",
        "Garagentor",
        "Hoftor",
        "Torantrieb",
        "GateOpener",
        "Haustür",
        "Portail",
        "Portón",
        "Cancello",
        "Voordeur",
        "Brama wjazdowa",
        "Ворота",
        "车库门",
    ] {
        assert_eq!(open("cover.shelly", name, "shutter"), Critical, "{name}");
    }
    assert_eq!(open("cover.garage_2", "Left", "window"), Critical);
    for name in ["Outdoor awning", "Motor 2", "Gateway blind", "Natur", "Bedroom"] {
        assert_eq!(open("cover.shelly", name, "shutter"), Write, "{name}");
    }
    assert_eq!(open("cover.blind", "Blind", "garage"), Critical);
}

#[test]
fn saving_a_picture_is_critical() {
    let save =
        |id, service, name| action(id, "idle", json!({}), service, json!({"filename": name}));
    for (id, service) in [("camera.a", "snapshot"), ("camera.a", "record"), ("image.a", "snapshot")]
    {
        assert_eq!(save(id, service, "/config/www/a.jpg").unwrap().risk(), Critical, "{service}");
    }
    // The name is a template, and a comment in it would hide the folder.
    assert!(save("camera.a", "snapshot", "/config/w{##}ww/a.jpg").is_err());
}

#[test]
fn only_known_media_sources_are_played() {
    for source in ["reolink/CAM|1", "unifiprotect/a", "nest/a", "frigate/a", "ttsx/a", "camera", ""]
    {
        let refusal = play(&format!("media-source://{source}"), "video");
        assert!(matches!(refusal, Err(ActionError::Reaches(_))), "{source}");
    }
    assert!(play(r#"{"media_id": "media-source://reolink/a"}"#, "cast").is_err());
    for id in ["media-source://media_source/local/a.mp3", "spotify:track:1", "Abbey Road"] {
        assert_eq!(play(id, "music"), Ok(Write), "{id}");
    }
}

#[test]
fn music_that_a_player_lists_is_played_unasked() {
    for (id, kind) in [
        ("FV:2/31", "favorite_item_id"),
        ("A:ALBUMARTIST/Beatles", "artist"),
        ("spotify:playlist:1", "spotify://playlist"),
    ] {
        assert_eq!(play(id, kind), Ok(Write), "{id}");
    }
    assert_eq!(play("a://host.example/a", "music"), Ok(Critical));
    assert_eq!(play("KEY_HOME", "spotify://send_key"), Ok(Critical));
}

#[test]
fn media_that_is_an_address_or_a_command_is_critical() {
    for id in ["http://house.example/api/hls/a", "/x/../api/states", "rtsp://a.example", "http:a"] {
        assert_eq!(play(id, "video"), Ok(Critical), "{id}");
    }
    assert_eq!(play("KEY_HOME", "send_key"), Ok(Critical));
}

#[test]
fn other_domains_have_critical_actions_too() {
    for (id, state, attributes, service, expected) in [
        ("alarm_control_panel.a", "armed_away", json!({}), "alarm_trigger", Critical),
        ("cover.a", "closing", json!({"device_class": "garage"}), "stop_cover", Critical),
        ("cover.a", "closed", json!({"device_class": "garage"}), "stop_cover", Critical),
        ("cover.a", "open", json!({"device_class": "gate"}), "stop_cover", Critical),
        ("cover.a", "opening", json!({"device_class": "garage"}), "stop_cover", Write),
        ("cover.a", "closing", json!({"device_class": "blind"}), "stop_cover", Write),
        ("valve.a", "closed", json!({"device_class": "gas"}), "open_valve", Critical),
        ("valve.a", "open", json!({}), "close_valve", Write),
        ("siren.a", "on", json!({}), "turn_off", Critical),
        ("siren.a", "off", json!({}), "turn_on", Write),
        ("alert.a", "on", json!({}), "turn_off", Critical),
        ("camera.a", "idle", json!({}), "turn_off", Critical),
        ("camera.a", "idle", json!({}), "disable_motion_detection", Critical),
        ("camera.a", "idle", json!({}), "enable_motion_detection", Write),
        ("remote.a", "on", json!({}), "send_command", Critical),
        ("remote.a", "on", json!({}), "turn_off", Write),
        ("vacuum.a", "docked", json!({}), "send_command", Critical),
        ("vacuum.a", "docked", json!({}), "start", Write),
        ("lawn_mower.a", "docked", json!({}), "start_mowing", Critical),
        ("update.a", "on", json!({}), "install", Critical),
        ("button.a", "unknown", json!({"device_class": "update"}), "press", Critical),
        ("button.intercom_open_door", "unknown", json!({}), "press", Critical),
        ("button.nuki_unlatch", "unknown", json!({}), "press", Critical),
        ("button.cancel_print", "unknown", json!({}), "press", Write),
        ("text.a", "a", json!({"mode": "password"}), "set_value", Critical),
        ("text.a", "a", json!({}), "set_value", Write),
        ("assist_satellite.a", "idle", json!({}), "start_conversation", Critical),
        ("drawbridge.a", "up", json!({}), "lower", Critical),
    ] {
        assert_eq!(risk(id, state, attributes, service), expected, "{service} on {state} {id}");
    }
}

#[test]
fn scalding_water_is_critical_in_either_unit() {
    for (max_temp, degrees, expected) in
        [(80, 55, Write), (80, 61, Critical), (180, 120, Write), (180, 141, Critical)]
    {
        let (range, data) = (json!({"max_temp": max_temp}), json!({"temperature": degrees}));
        let set = action("water_heater.a", "eco", range, "set_temperature", data).unwrap();
        assert_eq!(set.risk(), expected, "{degrees}");
    }
}
