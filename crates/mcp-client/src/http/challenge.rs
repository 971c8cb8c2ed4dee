// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `WWW-Authenticate`, as RFC 6750 and RFC 9728 use it.

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;

/// What a server that answered 401 or 403 said of the bearer token that it wants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Challenge {
    /// Why it refused, such as `invalid_token` or `insufficient_scope`.
    pub error: Option<String>,
    /// The scopes that the request needs, parted by spaces.
    pub scope: Option<String>,
    /// The URL of its protected resource metadata.
    pub resource_metadata: Option<String>,
}

impl Challenge {
    pub(crate) fn read(headers: &HeaderMap) -> Self {
        let mut challenge = Self::default();
        for header in headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|v| v.to_str().ok()) {
            challenge.read_header(header);
        }
        challenge
    }

    /// One header may hold several schemes, each followed by its parameters.
    fn read_header(&mut self, mut rest: &str) {
        let mut is_bearer = false;
        loop {
            rest = rest.trim_start_matches([' ', '\t', ',']);
            if rest.is_empty() {
                return;
            }
            let (word, after) = split_before(rest, &[' ', '\t', ',', '=']);
            let Some(after) = after.trim_start().strip_prefix('=') else {
                is_bearer = word.eq_ignore_ascii_case("bearer");
                rest = after;
                continue;
            };
            let (value, after) = read_value(after.trim_start());
            rest = after;
            match word.to_ascii_lowercase().as_str() {
                "error" if is_bearer => self.error = Some(value),
                "scope" if is_bearer => self.scope = Some(value),
                "resource_metadata" if is_bearer => self.resource_metadata = Some(value),
                _ => {}
            }
        }
    }
}

fn split_before<'a>(text: &'a str, marks: &[char]) -> (&'a str, &'a str) {
    text.split_at(text.find(marks).unwrap_or(text.len()))
}

fn read_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = split_before(text, &[' ', '\t', ',']);
        return (value.to_owned(), rest);
    };
    let mut value = String::new();
    let mut chars = quoted.chars();
    while let Some(char) = chars.next().filter(|&char| char != '"') {
        value.extend(if char == '\\' { chars.next() } else { Some(char) });
    }
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(header: &str) -> Challenge {
        let mut challenge = Challenge::default();
        challenge.read_header(header);
        challenge
    }

    #[test]
    fn only_the_bearer_scheme_counts() {
        let challenge = read(
            r#"Basic realm="a, scope=\"no\"", Negotiate abc==, bearer Scope = "a b",error=bad, DPoP scope="no""#,
        );
        assert_eq!(challenge.scope.as_deref(), Some("a b"));
        assert_eq!(challenge.error.as_deref(), Some("bad"));
        assert_eq!(challenge.resource_metadata, None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_quoted_value_is_read_whole_whatever_follows(
            value in r#"[a-c=,"\\ ]{0,12}"#, junk in r#"[a-c=,"\\ ]{0,12}"#,
        ) {
            let quoted = value.replace('\\', r"\\").replace('"', r#"\""#);
            prop_assert_eq!(read(&format!(r#"Bearer scope="{quoted}"{junk}"#)).scope, Some(value));
        }
    }
}
