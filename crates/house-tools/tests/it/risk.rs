// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use authority::Risk;
use house_tools::{EntityTraits, Row, Scope};
use serde_json::{Value, json};

use crate::tool;

fn risk(settings: Value) -> Risk {
    Row::process("a", &Scope::default(), &tool(settings)).risk()
}

fn declared_read_only(line: &str) -> Risk {
    risk(json!({"argv": line.split(' ').collect::<Vec<_>>(), "read_only": true}))
}

#[test]
fn an_unknown_command_is_what_it_is_declared_to_be() {
    assert_eq!(risk(json!({"argv": ["frobnicate"]})), Risk::Write);
    assert_eq!(risk(json!({"argv": ["frobnicate"], "destructive": true})), Risk::Critical);
    for line in ["frobnicate", "git log -f", "docker ps", "sudo systemctl status", "echo rm"] {
        assert_eq!(declared_read_only(line), Risk::Read, "{line}");
    }
}

#[test]
fn no_declaration_lowers_a_known_critical_command() {
    for line in [
        "/bin/rm -rf x",
        "mkfs.ext4 disk.img",
        "sudo -u root reboot",
        "docker --context lab volume rm data",
        "docker exec db dropdb main",
        "git push --force-with-lease=main",
        "git clean -xfd",
        "timeout 5 env A=1 kubectl delete pod web",
    ] {
        assert_eq!(declared_read_only(line), Risk::Critical, "{line}");
    }
    assert_eq!(risk(json!({"argv": ["sh", "-c", "cd x;rm y"], "read_only": true})), Risk::Critical);
}

#[test]
fn a_subcommand_that_the_caller_picks_counts_as_the_worst_on_offer() {
    let docker =
        |verb| risk(json!({"argv": ["docker", "{verb}", "web"], "params": {"verb": verb}}));
    assert_eq!(docker(json!({"enum": ["start", "stop"]})), Risk::Write);
    assert_eq!(docker(json!({"enum": ["start", "rm"]})), Risk::Critical);
    assert_eq!(docker(json!({"type": "string"})), Risk::Critical);
}

#[test]
fn house_risk_depends_on_entity_and_service() {
    for (entity, class, service, expected) in [
        ("lock.a", None, "unlock", Risk::Critical),
        ("lock.a", None, "open", Risk::Critical),
        ("lock.a", None, "lock", Risk::Write),
        ("alarm_control_panel.a", None, "alarm_disarm", Risk::Critical),
        ("alarm_control_panel.a", None, "alarm_arm_away", Risk::Write),
        ("cover.a", Some("garage"), "open_cover", Risk::Critical),
        ("cover.a", Some("gate"), "toggle", Risk::Critical),
        ("cover.a", Some("door"), "set_cover_position", Risk::Critical),
        ("cover.a", Some("portcullis"), "open_cover", Risk::Critical),
        ("cover.a", None, "open_cover", Risk::Critical),
        ("cover.a", Some("garage"), "close_cover", Risk::Write),
        ("cover.a", Some("blind"), "open_cover", Risk::Write),
        ("script.a", None, "turn_on", Risk::Critical),
        ("scene.a", None, "turn_on", Risk::Critical),
        ("automation.a", None, "trigger", Risk::Critical),
        ("light.a", None, "turn_on", Risk::Write),
    ] {
        let mut traits = EntityTraits::default();
        traits.device_class = class.map(str::to_owned);
        assert_eq!(
            Row::house("a", entity, service, traits.clone()).risk(),
            expected,
            "{entity} {service}"
        );
        traits.has_members = true;
        assert_eq!(Row::house("a", entity, service, traits).risk(), Risk::Critical);
    }
}
