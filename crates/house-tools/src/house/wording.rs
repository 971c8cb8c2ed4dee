// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Services in plain words.

/// A service on a thing: "unlock Front Door", "set temperature of Heat Pump".
pub(super) fn phrase(domain: &str, service: &str, thing: &str) -> String {
    let words = match (domain, service) {
        ("script", "turn_on") => vec!["run"],
        ("scene", "turn_on") => vec!["activate"],
        ("alarm_control_panel" | "media_player", _) => {
            let bare = service.strip_prefix("alarm_").or(service.strip_prefix("media_"));
            bare.unwrap_or(service).split('_').collect()
        }
        ("cover" | "valve", _) => service.split('_').filter(|&word| word != domain).collect(),
        _ => service.split('_').collect(),
    };
    match words.as_slice() {
        [_] | ["turn", _] => format!("{} {thing}", words.join(" ")),
        ["arm", mode @ ..] => format!("arm {thing} ({})", mode.join(" ")),
        ["set" | "get", ..] | [_, "tilt"] => format!("{} of {thing}", words.join(" ")),
        _ => format!("{} on {thing}", words.join(" ")),
    }
}

/// A sentence for a service that Home Assistant has no words for: "Unlock one lock entity."
pub(super) fn description(domain: &str, service: &str) -> String {
    let mut sentence = phrase(domain, service, &format!("one {} entity", domain.replace('_', " ")));
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    sentence + "."
}
