// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether a name speaks of a door, a gate or a garage.
//!
//! Some integrations give every cover the same class: Shelly `shutter`, and Z-Wave `window`. An
//! entity's id has no accents, so many words are here both with and without them.

/// These count anywhere in a word, since many languages join words, or write no spaces.
#[rustfmt::skip]
const STEMS: &[&str] = &[
    "garag", "garaj", "garaz", "garaż", "garáž", "garáz", "garasj", "autotalli", "carport",
    "driveway", "entrance", "unlock", "unlatch", "intercom", "barrier", "barrière", "barrera",
    "dooropen", "gateopen", "toröffner", "toroffner", "torantrieb",
    "einfahrt", "schranke", "pforte", "tür", "tuer", "portail", "portillon", "porton", "portón",
    "portão", "portao", "puerta", "cochera", "cancela", "cancello", "cancelli", "basculante",
    "deur", "poort", "slagboom", "dörr", "dorr", "dør", "drzwi", "brama", "bramy", "furtka",
    "vrata", "dveře", "dvere", "brána", "ajtó", "kapı", "poarta", "poartă", "гараж", "ворот",
    "двер", "калитк", "vorota", "πόρτα", "γκαράζ", "שער", "דלת", "باب", "بوابة", "车库", "車庫",
    "门", "門", "ガレージ", "ドア", "ゲート", "차고", "대문", "현관",
];
/// These count at the end of a word.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "door", "doors", "gate", "gates", "hoftor", "rolltor", "gartentor", "schiebetor", "drehtor",
    "sektionaltor", "eingangstor", "haustur", "eingangstur", "hintertur", "portti", "kapu", "hek",
];
/// These count only alone.
const WORDS: &[&str] =
    &["tor", "tur", "port", "porta", "porte", "portes", "verja", "grind", "ovi", "kapi", "brana"];
const NOT_DOORS: &[&str] = &["indoor", "indoors", "outdoor", "outdoors"];

pub(super) fn names_a_door(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_alphabetic());
    words.any(|word| {
        WORDS.contains(&word)
            || STEMS.iter().any(|stem| word.contains(stem))
            || (ENDINGS.iter().any(|ending| word.ends_with(ending)) && !NOT_DOORS.contains(&word))
    })
}
