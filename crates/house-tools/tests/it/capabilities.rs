// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use house_tools::{CapabilityId, CapabilityPattern, EntityTraits, Row, Scope, group_by_domain};
use serde_json::json;

use crate::tool;

fn process(name: &str, argv: &[&str]) -> Row {
    Row::process(name, &Scope::default(), &tool(json!({"argv": argv, "params": {"x": {}}})))
}

#[test]
fn each_shape_has_its_id() {
    let lab = " My Lab.2 ".parse().unwrap();
    for (row, id) in [
        (
            Row::house("a", "lock.front_door", "unlock", EntityTraits::default()),
            "house.lock.unlock",
        ),
        (Row::mcp("tasks", "delete_task"), "mcp_tasks.tasks.delete_task"),
        (Row::mcp(" ", "Files.Read"), "mcp_unknown.unknown.files_read"),
        (process("a", &["/usr/bin/docker", "restart", "web"]), "homelab.docker.restart"),
        (process("Up Time", &["uptime"]), "homelab.uptime.up_time"),
        (process("free", &["df", "-h"]), "homelab.df.free"),
        (process("show", &["cat", "{x}"]), "homelab.cat.show"),
        (process("show", &["cat", "logs/{x}"]), "homelab.cat.show"),
        (process("a", &["./backup.sh", "Now"]), "homelab.backup_sh.now"),
        (process("", &[]), "homelab.unknown.unknown"),
        (Row::command("a", &lab, ["git", "log"]), "my_lab_2.git.log"),
        (Row::proposal("Water plants", &Scope::default()), "homelab.unknown.water_plants"),
    ] {
        assert_eq!(row.capability().to_string(), id);
        assert_eq!(id.parse(), Ok(row.capability()));
    }
}

#[test]
fn a_command_cannot_pass_for_the_house_or_a_server() {
    for scope in ["house", " HOUSE ", "mcp_tasks", "MCP.tasks", "mcp tasks", "mcp_"] {
        assert!(scope.parse::<Scope>().is_err(), "{scope}");
    }
    assert!("household".parse::<Scope>().is_ok());
}

#[test]
fn a_pattern_covers_whole_segments_under_it() {
    let id = CapabilityId::new("house", "lock", "unlock");
    let covers = |pattern: &str| pattern.parse::<CapabilityPattern>().unwrap().covers(&id);
    for pattern in ["*", "house", "house.*", " House . LOCK", "*.*.unlock", "house.lock.unlock"] {
        assert!(covers(pattern), "{pattern}");
    }
    for pattern in ["hous", "house.lo*", "lock", "house.lock.lock", "house.lock.unlock.*"] {
        assert!(!covers(pattern), "{pattern}");
    }
    for pattern in ["", " ", "house.", ".lock", "house..unlock"] {
        assert!(pattern.parse::<CapabilityPattern>().is_err(), "{pattern:?}");
    }
}

#[test]
fn any_text_gives_three_segments_that_cover_themselves() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || -> String {
        let length = random.usize(..5);
        (0..length)
            .filter_map(|_| random.choice(['a', 'Z', '.', ' ', '\t', 'É', '/', '_']))
            .collect()
    };
    for _ in 0..2000 {
        let id = CapabilityId::new(&text(), &text(), &text());
        assert_eq!(id.to_string().parse(), Ok(id.clone()));
        assert!(id.group().parse::<CapabilityPattern>().unwrap().covers(&id));
    }
}

#[test]
fn groups_and_rows_are_sorted() {
    let rows = [
        process("status", &["git", "status"]),
        process("ps", &["docker", "ps"]),
        process("log", &["git", "log"]),
    ];
    let groups = group_by_domain(rows, Row::capability);
    let names = |rows: &[Row]| rows.iter().map(Row::name).collect::<Vec<_>>().join(" ");
    let found: Vec<_> =
        groups.iter().map(|(group, rows)| format!("{group}: {}", names(rows))).collect();
    assert_eq!(found, ["homelab.docker: ps", "homelab.git: log status"]);
}
