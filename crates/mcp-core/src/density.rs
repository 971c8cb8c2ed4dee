// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What JSON would cost as a `serde_json::Value`, found without building it.
//!
//! A list of `{"a":1}` takes about 90 times its text.

/// The default for what any message may take once it is parsed.
pub const PARSED_BYTES: usize = 64 << 20;

/// Beyond its allowance, a message may take this many times its size. With the text itself and a
/// copy on the way out, that stays under 20.
const MAX_GROWTH: usize = 17;
/// Up to this size even the densest text takes only about 2 MiB.
const NEVER_SCANNED: usize = 16 << 10;

/// The smallest allocation. Each key, string and number has one.
const TEXT_COST: usize = 32;
/// The JSON reader goes no deeper.
const MAX_DEPTH: usize = 128;
/// Under this key, the JSON reader takes a string for more JSON, and builds that.
const EMBEDDING_KEY: &str = "$serde_json::private::RawValue";

/// JSON that would take far more memory than its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("has too many small values: reading its {bytes} bytes would take over {} MiB", cost >> 20)]
pub struct TooDense {
    pub(crate) bytes: usize,
    pub(crate) cost: usize,
}

/// Checks that `json` is worth parsing. It need not be valid.
///
/// # Errors
///
/// If it would take more than `allowance`, and also more than 17 times its size.
pub fn check_density(json: &[u8], allowance: usize) -> Result<(), TooDense> {
    check_cost(json.len(), cost_of(json, allowance), allowance)
}

pub(crate) fn check_cost(bytes: usize, cost: usize, allowance: usize) -> Result<(), TooDense> {
    if excess(bytes, cost) > allowance {
        return Err(TooDense { bytes, cost });
    }
    Ok(())
}

/// `cost`, if it is out of proportion to `bytes`. Otherwise zero.
pub(crate) fn excess(bytes: usize, cost: usize) -> usize {
    if cost > bytes.saturating_mul(MAX_GROWTH) { cost } else { 0 }
}

/// Roughly the bytes that the values in `json` take, apart from the text of long strings. Zero for
/// a small text. Counting stops once the text is too dense even with a quarter more `allowance`.
#[inline]
pub(crate) fn cost_of(json: &[u8], allowance: usize) -> usize {
    if json.len() <= NEVER_SCANNED {
        return 0;
    }
    let most = allowance.max(json.len().saturating_mul(MAX_GROWTH));
    scan(json, most.saturating_add(allowance / 4))
}

fn scan(json: &[u8], most: usize) -> usize {
    // How many members each open array or object has so far.
    let mut members = [0_usize; MAX_DEPTH];
    let (mut depth, mut cost, mut rest) = (0_usize, 0_usize, json);
    let mut starts_member = false;
    let mut is_object = [false; MAX_DEPTH];
    while let [byte, after @ ..] = rest
        && cost <= most
    {
        let token = rest;
        rest = after;
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' | b':' => continue,
            b',' => {
                starts_member = true;
                continue;
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                continue;
            }
            _ => {}
        }
        if starts_member && let Some(count) = members.get_mut(depth) {
            *count += 1;
            cost = cost.saturating_add(member_cost(is_object.get(depth) == Some(&true), *count));
        }
        starts_member = matches!(byte, b'{' | b'[');
        match byte {
            b'{' | b'[' => {
                depth += 1;
                if let (Some(count), Some(kind)) =
                    (members.get_mut(depth), is_object.get_mut(depth))
                {
                    (*count, *kind) = (0, *byte == b'{');
                }
            }
            b'"' => {
                rest = after_string(rest);
                cost = cost.saturating_add(TEXT_COST);
                if token.get(..token.len() - rest.len()).is_some_and(is_embedding_key) {
                    // What the string holds cannot be seen from here, so assume the worst.
                    return json.len().saturating_mul(member_cost(true, 1) / 4);
                }
            }
            b'-' | b'0'..=b'9' => {
                cost = cost.saturating_add(TEXT_COST);
                while let [b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-', after @ ..] = rest {
                    rest = after;
                }
            }
            _ => {}
        }
    }
    cost
}

/// The first member pays for a tree node of 11 places, or a vector of 4. Later ones pay for their
/// place and for those that stay empty.
fn member_cost(is_object: bool, number: usize) -> usize {
    match (is_object, number) {
        (true, 1) => 640,
        (true, 2..=11) | (false, 2..=4) => 0,
        (true, 12) => 1400,
        (true, _) => 125,
        (false, 1) => 144,
        (false, 5) => 128,
        (false, 6..=8) => 0,
        (false, _) => 40,
    }
}

/// What follows the closing quote, given what follows the opening one.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(offset) = memchr::memchr2(b'"', b'\\', rest) {
        match rest.get(offset..) {
            Some([b'"', after @ ..]) => return after,
            Some([_, _, after @ ..]) => rest = after,
            _ => break,
        }
    }
    &[]
}

fn is_embedding_key(string: &[u8]) -> bool {
    // Each character may be written as an escape of six.
    let lengths = EMBEDDING_KEY.len() + 2..=EMBEDDING_KEY.len() * 6 + 2;
    matches!(string, [_, b'$' | b'\\', ..])
        && lengths.contains(&string.len())
        && serde_json::from_slice::<String>(string).is_ok_and(|key| key == EMBEDDING_KEY)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(item: &str) -> String {
        format!("[{}0]", format!("{item},").repeat((200 << 10) / item.len()))
    }

    #[test]
    fn tiny_values_are_too_dense_unless_the_allowance_covers_them() {
        for item in [r#"{"a":1}"#, "1", "[[]]", r#"{"":{"":{}}}"#, r#"{"\"":"\\"}"#] {
            assert!(check_density(list(item).as_bytes(), 0).is_err(), "{item}");
            assert_eq!(check_density(list(item).as_bytes(), PARSED_BYTES), Ok(()), "{item}");
        }
    }

    #[test]
    fn text_and_ordinary_records_need_no_allowance() {
        let record = r#"{"id":12345,"name":"Ada Lovelace","email":"ada@example.com"}"#;
        let quoted = serde_json::to_string(&list(r#"{"a":1}"#)).unwrap();
        for json in [list(record), list("0.123456"), list(r#""word""#), quoted] {
            assert_eq!(check_density(json.as_bytes(), 0), Ok(()), "{json:.80}");
        }
    }

    #[test]
    fn json_that_the_reader_would_take_out_of_a_string_counts() {
        let quoted = serde_json::to_string(&list(r#"{"a":1}"#)).unwrap();
        for key in [EMBEDDING_KEY.to_owned(), EMBEDDING_KEY.replace('$', "\\u0024")] {
            let json = format!(r#"{{"{key}":{quoted}}}"#);
            assert!(serde_json::from_str::<serde_json::Value>(&json).unwrap().is_array());
            assert!(check_density(json.as_bytes(), 0).is_err());
        }
    }
}
