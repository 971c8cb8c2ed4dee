// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! YAML 1.2's core schema: which unquoted words are not text.

use serde_json::Number;

pub(crate) struct Scalar {
    /// As typed, apart from quotes and escapes.
    pub(crate) text: String,
    pub(crate) resolved: ScalarType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScalarType {
    Null,
    Bool(bool),
    Number,
    Text,
}

impl ScalarType {
    pub(super) fn of_unquoted(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Number,
            _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => Self::Number,
            _ if with_radix(text).is_some() || Decimal::parse(text).is_some() => Self::Number,
            _ => Self::Text,
        }
    }
}

impl Scalar {
    /// The number in JSON's spelling, unless JSON has none for it.
    pub(crate) fn number(&self) -> Option<Number> {
        if self.resolved != ScalarType::Number {
            return None;
        }
        if let Some((digits, radix)) = with_radix(&self.text) {
            return u64::from_str_radix(digits, radix).ok().map(Number::from);
        }
        let Decimal { whole, fraction, exponent } = Decimal::parse(&self.text)?;
        let mut json = String::from(if self.text.starts_with('-') { "-" } else { "" });
        json += Some(whole.trim_start_matches('0')).filter(|w| !w.is_empty()).unwrap_or("0");
        if !fraction.is_empty() {
            json.extend([".", fraction]);
        }
        if let Some(exponent) = exponent {
            json.extend(["e", exponent]);
        }
        json.parse().ok().filter(|number: &Number| number.as_f64().is_some())
    }
}

struct Decimal<'a> {
    whole: &'a str,
    fraction: &'a str,
    exponent: Option<&'a str>,
}

impl<'a> Decimal<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = unsigned(text);
        if !text.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return None;
        }
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, Some(exponent)),
            None => (text, None),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = |part: &str| part.bytes().all(|b| b.is_ascii_digit());
        let valid = digits(whole)
            && digits(fraction)
            && whole.len() + fraction.len() > 0
            && exponent.map(unsigned).is_none_or(|e| !e.is_empty() && digits(e));
        valid.then_some(Self { whole, fraction, exponent })
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn with_radix(text: &str) -> Option<(&str, u32)> {
    let hex = text.strip_prefix("0x").map(|digits| (digits, 16));
    let (digits, radix) = hex.or(text.strip_prefix("0o").map(|digits| (digits, 8)))?;
    (!digits.is_empty() && digits.chars().all(|c| c.is_digit(radix))).then_some((digits, radix))
}
