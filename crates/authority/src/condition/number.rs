// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Comparing JSON numbers exactly. As floats, 23.000000000000000001 would pass for 23.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// `None` if an exponent has more digits than any program could use.
pub(super) fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (a.as_i64(), b.as_i64()) {
        return Some(a.cmp(&b));
    }
    let (a, b) = (Decimal::new(a)?, Decimal::new(b)?);
    let by_size = (a.exponent, &a.digits).cmp(&(b.exponent, &b.digits));
    Some(a.sign.cmp(&b.sign).then(if a.sign < 0 { by_size.reverse() } else { by_size }))
}

/// Whether two values are equal, where `20` and `20.0` are.
pub(super) fn is_same_value(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => compare(a, b) == Some(Ordering::Equal),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_value(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same_value(a, b)))
        }
        _ => a == b,
    }
}

/// `sign × 0.digits × 10^exponent`, where the digits neither start nor end with a zero.
struct Decimal {
    sign: i8,
    digits: String,
    exponent: i64,
}

impl Decimal {
    fn new(number: &Number) -> Option<Self> {
        let text = number.to_string();
        let unsigned = text.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Some(Self { sign: 0, digits: String::new(), exponent: 0 });
        }
        let before_point =
            i64::try_from(significant.len()).ok()? - i64::try_from(fraction.len()).ok()?;
        Some(Self {
            sign: if text.starts_with('-') { -1 } else { 1 },
            digits: significant.trim_end_matches('0').to_owned(),
            exponent: exponent.parse::<i64>().ok()?.checked_add(before_point)?,
        })
    }
}
