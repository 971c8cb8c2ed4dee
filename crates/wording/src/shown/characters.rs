// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which characters can be seen for what they are.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{
    BidiClass, BinaryProperty, CanonicalCombiningClass, DefaultIgnorableCodePoint, EmojiModifier,
    EmojiPresentation, EnumeratedProperty, ExtendedPictographic, GeneralCategory,
    GeneralCategoryGroup, JoiningType, Script,
};

const NON_JOINER: char = '\u{200c}';
const JOINER: char = '\u{200d}';
/// Has the symbol before it drawn as an emoji.
const AS_EMOJI: char = '\u{fe0f}';

/// More marks than this on one letter hide each other, or the line above.
const MOST_MARKS: usize = 4;

/// Letters, marks and symbols by Unicode's account, which are drawn as nothing.
const BLANKS: &str = "\u{2800}\u{303f}\u{fffc}\u{13441}\u{13442}\u{16fe4}\u{1d159}";

/// They pass for ASCII's quotes, dashes, slashes and other signs, and mean nothing to a shell.
const FALSE_SIGNS: &str = "\u{1c0}\u{1c3}\u{2b9}\u{2ba}\u{2bb}\u{2bc}\u{2c2}\u{2c3}\u{2c6}\u{2c8}\
    \u{2cb}\u{2d0}\u{2d7}\u{2dc}\u{2ee}\u{2010}\u{2011}\u{2012}\u{2018}\u{2019}\u{201a}\u{201b}\
    \u{201c}\u{201d}\u{201f}\u{2024}\u{2032}\u{2033}\u{2044}\u{2212}\u{2215}\u{2216}\u{2217}\
    \u{2223}\u{2236}\u{223c}\u{29f5}\u{29f8}\u{29f9}\u{a789}\u{a78a}\u{a78b}\u{a78c}\u{fe5f}\
    \u{ff02}\u{ff03}\u{ff07}";

/// The emoji that follow a joiner in Unicode's sequences. Before any other it changes nothing.
const JOINED_EMOJI: &str = "↔↕☠♀♂⚕⚖⚧✈❄❤➡⬛🌈🌫🌾🍳🍼🎄🎓🎤🎨🏫🏭🐰👦👧👨👩💋💥💨💫💻💼🔥🔧🔬🗨🚀🚒🟩🟫🤝\
    🦯🦰🦱🦲🦳🦺🦼🦽🧑🧒🩰🩹\u{1faef}🫲";

/// Whether `c` may be shown as itself. `before` is the text before it, back to the last escape.
pub(super) fn stays_as_it_is(before: &str, c: char, after: &str) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    let (previous, next) = (before.chars().next_back(), after.chars().next());
    match c {
        NON_JOINER => parts_letters(before, after) || shapes_consonant(previous, next),
        JOINER => joins_emoji(before, next) || shapes_consonant(previous, next),
        AS_EMOJI => previous.is_some_and(|symbol| {
            ExtendedPictographic::for_char(symbol) && !EmojiPresentation::for_char(symbol)
        }),
        // An apostrophe.
        '\u{2019}' => [previous, next].iter().all(|side| side.is_some_and(char::is_alphabetic)),
        _ if is_invisible(c) || FALSE_SIGNS.contains(c) => false,
        _ if is_mark(c) && !can_carry(before, c) => false,
        _ => !passes_for_latin(c, [previous, next]) && is_usual_spelling(before, c),
    }
}

/// Whether `c` draws its neighbours into right-to-left order, as Arabic's digits do too.
pub(super) fn is_right_to_left(c: char) -> bool {
    matches!(
        BidiClass::for_char(c),
        BidiClass::RightToLeft | BidiClass::ArabicLetter | BidiClass::ArabicNumber
    )
}

/// Whether `c` is drawn as a part of the character before it.
pub(super) fn joins_previous(c: char) -> bool {
    is_mark(c) || c == JOINER || c == NON_JOINER
}

fn is_mark(c: char) -> bool {
    GeneralCategoryGroup::Mark.contains(GeneralCategory::for_char(c))
}

/// `Other` is control, format, private and unassigned characters.
fn is_invisible(c: char) -> bool {
    let unseen = GeneralCategoryGroup::Other.union(GeneralCategoryGroup::Separator);
    unseen.contains(GeneralCategory::for_char(c))
        || DefaultIgnorableCodePoint::for_char(c)
        || BLANKS.contains(c)
}

/// Whether a non-joiner keeps apart two letters that would be joined, as in Persian.
fn parts_letters(before: &str, after: &str) -> bool {
    let mut earlier = before.chars().rev().map(JoiningType::for_char);
    let previous = earlier.find(|kind| *kind != JoiningType::Transparent);
    let next = after.chars().next().map(JoiningType::for_char);
    matches!(previous, Some(JoiningType::DualJoining | JoiningType::LeftJoining))
        && matches!(next, Some(JoiningType::DualJoining | JoiningType::RightJoining))
}

/// Whether a joiner of either kind picks the form of a pair of consonants, as in Hindi.
fn shapes_consonant(previous: Option<char>, next: Option<char>) -> bool {
    previous.zip(next).is_some_and(|(previous, next)| {
        CanonicalCombiningClass::for_char(previous) == CanonicalCombiningClass::Virama
            && next.is_alphabetic()
            && Script::for_char(previous) == Script::for_char(next)
    })
}

fn joins_emoji(before: &str, next: Option<char>) -> bool {
    let previous = before.chars().rfind(|&c| c != AS_EMOJI && !EmojiModifier::for_char(c));
    previous.is_some_and(ExtendedPictographic::for_char)
        && next.is_some_and(|next| JOINED_EMOJI.contains(next))
}

/// Whether `before` ends in a letter on which `mark` can be made out.
fn can_carry(before: &str, mark: char) -> bool {
    for c in before.chars().rev().take(MOST_MARKS) {
        if c == mark {
            return false;
        }
        if !is_mark(c) {
            return c.is_alphabetic() && !c.is_ascii();
        }
    }
    false
}

/// Whether `c` is a Cyrillic or Greek letter in a Latin word.
fn passes_for_latin(c: char, neighbours: [Option<char>; 2]) -> bool {
    matches!(Script::for_char(c), Script::Cyrillic | Script::Greek)
        && neighbours.iter().flatten().any(char::is_ascii_alphabetic)
}

/// Unicode has several spellings for some letters, which are drawn alike. The usual one is NFC.
fn is_usual_spelling(before: &str, c: char) -> bool {
    let mut letter = before.char_indices().rev().take(MOST_MARKS + 1);
    let start = letter.find(|(_, c)| !is_mark(*c)).map_or(before.len(), |(at, _)| at);
    let letter = format!("{}{c}", before.split_at(start).1);
    ComposingNormalizerBorrowed::new_nfc().is_normalized(&letter)
}
