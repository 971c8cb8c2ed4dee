// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The values that a call may not pass, and those that make it critical.

use serde_json::Value;
use url::Url;

use super::Entity;
use super::field::TARGET_KEYS;

/// Home Assistant evaluates these in some fields. A template can read every entity, and a comment
/// can split a word that is looked for here.
const TEMPLATE_OPENERS: &[&str] = &["{{", "{%", "{#"];
const MEDIA_SOURCE: &str = "media-source:";
/// Most other sources serve a camera's pictures or recordings.
const KNOWN_SOURCES: &[&str] = &["dlna_dms", "jellyfin", "media_source", "radio_browser", "tts"];
/// Media ids with these schemes are names in a catalogue, and no address to fetch.
const CATALOGUES: &[&str] = &["media-source", "spotify", "plex", "library"];
/// Sonos names its favourites and its library so: `FV:2/31`, `A:ALBUM/Help`.
const SONOS_LISTS: &[&str] = &["fv", "a"];
/// With other types, players take the id for a key to press or a command to run.
#[rustfmt::skip]
const MEDIA_TYPES: &[&str] = &[
    "album", "app", "artist", "audio", "audiobook", "channel", "composer", "episode",
    "favorite_item_id", "genre", "image", "movie", "music", "playlist", "podcast", "provider",
    "radio", "season", "track", "tvshow", "video",
];
const SCALDING_CELSIUS: f64 = 60.0;
const SCALDING_FAHRENHEIT: f64 = 140.0;

/// A kind of field that is critical with some values.
#[derive(Clone, Copy)]
pub(super) enum Hazard {
    Media,
    File,
    HotWater,
}

impl Hazard {
    pub(super) fn of(domain: &str, field: &str) -> Option<Self> {
        let has = |words: &[&str]| field.split('_').any(|word| words.contains(&word));
        if has(&["file", "filename", "path", "url"]) {
            Some(Self::File)
        } else if has(&["media"]) {
            Some(Self::Media)
        } else {
            (domain == "water_heater" && field == "temperature").then_some(Self::HotWater)
        }
    }

    /// Completes "it asks when ...".
    pub(super) fn condition(self) -> &'static str {
        match self {
            Self::Media => "the media is an address or a command",
            Self::File => "it names a file or a URL",
            Self::HotWater => "the water would be over 60 °C",
        }
    }

    pub(super) fn is_in(self, field: &str, value: &Value, entity: &Entity) -> bool {
        match self {
            Self::Media => is_unknown_media(field, value),
            Self::File => true,
            Self::HotWater => {
                // The entity does not state its unit, but no heater goes above boiling.
                let highest = entity.attributes.get("max_temp").and_then(Value::as_f64);
                let is_fahrenheit = highest.is_some_and(|highest| highest > 100.0);
                let limit = if is_fahrenheit { SCALDING_FAHRENHEIT } else { SCALDING_CELSIUS };
                value.as_f64().is_none_or(|degrees| degrees > limit)
            }
        }
    }
}

/// Whether it names a file in a `www` folder, which Home Assistant serves with no login.
pub(super) fn is_public_file(field: &str, value: &Value) -> bool {
    let mut folders = value.as_str().unwrap_or_default().split(['/', '\\']);
    field == "filename" && folders.any(|folder| folder.trim().eq_ignore_ascii_case("www"))
}

/// Whether it holds a template, a target, or media that may be another entity's picture.
pub(super) fn reaches_further(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let media = text.trim().to_lowercase();
            TEMPLATE_OPENERS.iter().any(|opener| text.contains(opener))
                || media.split(MEDIA_SOURCE).skip(1).any(|rest| !is_known_source(rest))
                // Home Assistant signs its own URLs.
                || media.starts_with("/api/")
                || (media.contains("/api/") && media.contains("_proxy"))
        }
        Value::Array(items) => items.iter().any(reaches_further),
        Value::Object(fields) => fields.iter().any(|(key, value)| {
            TARGET_KEYS.contains(&key.as_str())
                || reaches_further(&key.as_str().into())
                || reaches_further(value)
        }),
        _ => false,
    }
}

fn is_known_source(after_scheme: &str) -> bool {
    let source = after_scheme.strip_prefix("//").and_then(|rest| rest.split('/').next());
    source.is_some_and(|source| KNOWN_SOURCES.contains(&source))
}

fn is_unknown_media(key: &str, value: &Value) -> bool {
    match value {
        Value::String(kind) if key.ends_with("_type") => {
            let kind = kind.strip_prefix("spotify://").unwrap_or(kind);
            let kind = kind.split('/').next().unwrap_or_default().to_lowercase();
            !MEDIA_TYPES.contains(&kind.as_str())
        }
        Value::String(id) => is_address(id.trim()),
        Value::Array(items) => items.iter().any(|item| is_unknown_media(key, item)),
        Value::Object(fields) => fields.iter().any(|(key, value)| is_unknown_media(key, value)),
        _ => false,
    }
}

/// JSON counts, since it can spell an address in many ways.
fn is_address(id: &str) -> bool {
    let id = id.trim_start_matches(char::is_control);
    match Url::parse(id) {
        Ok(url) if CATALOGUES.contains(&url.scheme()) => false,
        Ok(url) if SONOS_LISTS.contains(&url.scheme()) => url.has_host(),
        // A title such as "Alien: Covenant" parses too.
        Ok(url) => url.has_host() || id.contains(['/', '\\']),
        Err(_) => id.starts_with(['/', '\\', '.', '{', '[']) || id.contains("://"),
    }
}
