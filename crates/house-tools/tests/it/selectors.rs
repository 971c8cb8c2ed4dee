// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Lists of entities, and the copies of a house that they cut out.

use std::collections::BTreeSet;

use fastrand::Rng;
use house_tools::{House, HouseSettings, Sight, check_house_roles};
use serde_json::{Value, json};

const IDS: [&str; 5] = ["light.a", "light.b", "light.all", "lock.a", "lock.b"];
/// Each with its floor.
const AREAS: [(&str, &str); 3] = [("den", "up"), ("loft", "up"), ("hall", "down")];
const ENTRIES: [&str; 11] = [
    "*",
    "light.*",
    "*.a",
    "lock.?",
    "light.b",
    "area:Den",
    "area:hall",
    "floor:up",
    "floor:down",
    "area:nowhere",
    "floor:nowhere",
];

fn settings(entities: &[String]) -> HouseSettings {
    serde_json::from_value(json!({"url": "http://h", "entities": entities})).unwrap()
}

fn list(entries: &[&str]) -> Vec<String> {
    entries.iter().map(|&entry| entry.to_owned()).collect()
}

fn state(id: &str) -> Value {
    let attributes = match id {
        "light.all" => json!({"entity_id": ["light.a", "light.b"], "source": "lock.a"}),
        _ => json!({"brightness": 77}),
    };
    json!({"entity_id": id, "state": "on", "attributes": attributes})
}

fn registry(areas: &[Option<usize>]) -> Value {
    let area = |index: &Option<usize>| AREAS.get((*index)?).map(|(area, _)| *area);
    IDS.iter().zip(areas).map(|(id, at)| json!({"entity_id": id, "area_id": area(at)})).collect()
}

/// Without `areas`, the registry of entities has not been loaded.
fn house(entities: &[String], areas: Option<&[Option<usize>]>) -> House {
    let mut house = House::new(settings(entities));
    house.set_states(&IDS.into_iter().map(state).collect());
    let service = json!({"target": {"entity": [{}]}});
    house.set_services(json!({"light": {"turn_on": service}, "lock": {"lock": service}}));
    let area = |(id, floor)| json!({"area_id": id, "name": id, "floor_id": floor});
    house.set_area_registry(&AREAS.into_iter().map(area).collect());
    house.set_floor_registry(&["up", "down"].map(|id| json!({"floor_id": id, "name": id})).into());
    house.set_device_registry(&json!([]));
    if let Some(areas) = areas {
        house.set_entity_registry(&registry(areas));
    }
    house
}

/// `unknown` is what an entry counts as when its place cannot be looked up.
fn matches(entry: &str, id: &str, at: Option<Option<usize>>, unknown: bool) -> bool {
    let Some((kind, name)) = entry.split_once(':') else {
        return match entry {
            "*" => true,
            "light.*" => id.starts_with("light."),
            "*.a" => id.split('.').nth(1) == Some("a"),
            "lock.?" => id.starts_with("lock."),
            _ => id == entry,
        };
    };
    let Some(at) = at.filter(|_| name != "nowhere") else { return unknown };
    let place = at.and_then(|at| AREAS.get(at));
    place.is_some_and(|(area, floor)| {
        name.eq_ignore_ascii_case(if kind == "area" { area } else { floor })
    })
}

/// What a list picks if every doubt goes against it, or with `in_doubt` for it.
fn expected(list: &[String], areas: Option<&[Option<usize>]>, in_doubt: bool) -> BTreeSet<String> {
    let (excluded, included): (Vec<_>, Vec<_>) = list.iter().partition(|it| it.starts_with('!'));
    let is_picked = |(index, id): &(usize, &str)| {
        let at = areas.and_then(|areas| areas.get(*index).copied());
        let starts_from_all = included.is_empty() && !excluded.is_empty();
        (starts_from_all || included.iter().any(|entry| matches(entry, id, at, in_doubt)))
            && !excluded.iter().any(|it| matches(it.trim_start_matches('!'), id, at, !in_doubt))
    };
    IDS.into_iter().enumerate().filter(is_picked).map(|(_, id)| id.to_owned()).collect()
}

#[test]
fn any_list_picks_what_a_plain_reading_does_and_nothing_else_shows() {
    let mut rng = Rng::with_seed(19);
    for _ in 0..1000 {
        let entry = |rng: &mut Rng| {
            format!("{}{}", if rng.u8(..3) == 0 { "!" } else { "" }, rng.choice(ENTRIES).unwrap())
        };
        let picked: Vec<_> = (0..rng.usize(..4)).map(|_| entry(&mut rng)).collect();
        let mut places = || IDS.map(|_| Some(rng.usize(..4)).filter(|at| *at < AREAS.len()));
        let (first, moved) = (places(), places());
        let areas = (rng.u8(..5) > 0).then_some(&first[..]);
        let sure = expected(&picked, areas, false);

        let whole = house(&list(&["*"]), areas);
        let stored: House = serde_json::from_value(json!(whole.blueprint())).unwrap();
        assert_eq!(stored.selected(&picked), sure, "{picked:?} {areas:?}");
        let mut critical = expected(&picked, areas, true);
        if critical.contains("light.a") || critical.contains("light.b") {
            critical.insert("light.all".to_owned());
        }
        assert_eq!(stored.leading_to(&picked), critical, "{picked:?} {areas:?}");

        let sight = Sight::only(sure.clone());
        let seen = whole.seen_through(&sight);
        assert_eq!(stored.seen_through(&sight).tools(), seen.tools());
        let shown =
            format!("{} {}", json!(seen.tools()), seen.states(&Default::default()).to_text());
        let words: BTreeSet<_> = shown.split(|c: char| c != '.' && !c.is_alphabetic()).collect();
        let shown = IDS.into_iter().filter(|id| words.contains(id)).map(str::to_owned);
        assert_eq!(shown.collect::<BTreeSet<_>>(), sure, "{picked:?}");

        let mut own = house(&picked, areas);
        assert_eq!(own.ids().cloned().collect::<BTreeSet<_>>(), sure, "{picked:?} {areas:?}");
        own.set_entity_registry(&registry(&moved));
        for id in IDS {
            own.set_state(id, &state(id));
        }
        let after = expected(&picked, Some(&moved), false);
        assert_eq!(own.ids().cloned().collect::<BTreeSet<_>>(), after, "{picked:?} {moved:?}");
        let states = own.states(&Default::default()).to_text();
        assert_eq!(states.contains("light.b"), after.contains("light.b"), "{picked:?} {states}");
    }
}

#[test]
fn a_blueprint_holds_no_state_or_reading() {
    let blueprint = json!(house(&list(&["light.*"]), Some(&[Some(0); 5])).blueprint()).to_string();
    assert!(blueprint.contains("light.a"));
    assert!(!["77", "\"on\"", "lock.b"].iter().any(|it| blueprint.contains(it)), "{blueprint}");
}

#[test]
fn mistakes_in_lists_are_named() {
    let problems = settings(&list(&["!area:Den", "!room:Den", "!area: "])).check();
    let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
    let expected = [
        "entities.1: `!room:Den` can match no entity id",
        "entities.2: `!area: ` can match no entity id",
        "entities: the list only excludes",
    ];
    assert_eq!(problems, expected);

    let roles = json!({
        "a": ["states", "light.bed_light", "light.*", "light.*_on", "area:Den"],
        "b": {"tools": ["*"], "except": ["lock.a"], "entities": []},
        "c": {"tools": ["*"], "entities": ["!light.a", "Light"]},
    });
    let problems = check_house_roles(&serde_json::from_value(roles).unwrap());
    let places: Vec<_> = problems.iter().map(|it| (it.path.join("."), it.is_error())).collect();
    let expected = [
        ("a.1", false),
        ("a.4", false),
        ("b.entities", false),
        ("b.except.0", false),
        ("c.entities.1", true),
    ];
    assert_eq!(places, expected.map(|(path, is_error)| (path.to_owned(), is_error)));
}
