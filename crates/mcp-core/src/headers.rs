// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The HTTP headers that mirror a request's body in 2026-07-28, for servers and for clients.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_catalog::{Error, ErrorKind};
use serde_json::Value;

use crate::method::Method;
use crate::params::Params;
use crate::{Revision, code};

/// Names the revision.
pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";
/// Names the session, in the revisions that have them.
pub const SESSION_ID: &str = "mcp-session-id";
/// Mirrors `method`.
pub const METHOD: &str = "mcp-method";
/// Mirrors `params.name`, `params.uri` or `params.taskId`.
pub const NAME: &str = "mcp-name";

const PARAM_PREFIX: &str = "mcp-param-";
const ANNOTATION: &str = "x-mcp-header";
const WRAPPER: (&str, &str) = ("=?base64?", "?=");

/// The `Mcp-*` headers of one request, for [`Message::with_headers`](crate::Message::with_headers).
///
/// Collect it from all of the request's headers, as names and values.
#[derive(Clone, Debug, Default)]
pub struct RequestHeaders(Vec<(String, Vec<u8>)>);

/// An argument that a tool's input schema has mirrored in a header, through `x-mcp-header`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MirroredArgument {
    header: String,
    path: Vec<String>,
}

/// An `x-mcp-header` that breaks the rules. An HTTP client must leave its tool out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{ANNOTATION}` {annotation} {problem}")]
pub struct AnnotationError {
    annotation: String,
    problem: &'static str,
}

/// Makes `text` fit for [`NAME`] or a mirrored argument, in Base64 if it must be.
pub fn encode(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && strip_wrapper(text).is_none();
    if is_plain {
        return text.into();
    }
    format!("{}{}{}", WRAPPER.0, BASE64_STANDARD.encode(text), WRAPPER.1).into()
}

fn decode(value: &[u8]) -> Option<Cow<'_, str>> {
    let text = str::from_utf8(value.trim_ascii()).ok().filter(|text| text.is_ascii())?;
    let Some(wrapped) = strip_wrapper(text) else { return Some(text.into()) };
    String::from_utf8(BASE64_STANDARD.decode(wrapped).ok()?).ok().map(Cow::Owned)
}

fn strip_wrapper(text: &str) -> Option<&str> {
    text.strip_prefix(WRAPPER.0)?.strip_suffix(WRAPPER.1)
}

impl MirroredArgument {
    /// The arguments that `input_schema` mirrors.
    ///
    /// # Errors
    ///
    /// If an annotation is not a token, is repeated, or is in the wrong place or on the wrong type.
    pub fn all(input_schema: &Value) -> Result<Vec<Self>, AnnotationError> {
        let mut found = Vec::new();
        collect(input_schema, Some(&mut Vec::new()), &mut found)?;
        Ok(found)
    }

    /// The header's whole name, in lower case.
    pub fn header(&self) -> &str {
        &self.header
    }

    /// The header's encoded value for a call with these arguments. `None` means no header.
    pub fn value(&self, arguments: &Value) -> Option<String> {
        match self.argument(arguments)? {
            Value::String(text) => Some(encode(text).into_owned()),
            scalar @ (Value::Bool(_) | Value::Number(_)) => Some(scalar.to_string()),
            _ => None,
        }
    }

    fn argument<'a>(&self, arguments: &'a Value) -> Option<&'a Value> {
        self.path.iter().try_fold(arguments, |value, key| value.get(key)).filter(|v| !v.is_null())
    }
}

/// `path` is `None` below any keyword but `properties`, where no annotation may stand.
fn collect<'a>(
    schema: &'a Value,
    mut path: Option<&mut Vec<&'a str>>,
    found: &mut Vec<MirroredArgument>,
) -> Result<(), AnnotationError> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(list) => return list.iter().try_for_each(|item| collect(item, None, found)),
        _ => return Ok(()),
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            (ANNOTATION, _) => {
                let mirrored = read_annotation(schema, value, path.as_deref(), found);
                let refuse = |problem| AnnotationError { annotation: value.to_string(), problem };
                found.push(mirrored.map_err(refuse)?);
            }
            ("properties", Value::Object(properties)) => {
                for (name, property) in properties {
                    path.iter_mut().for_each(|path| path.push(name));
                    collect(property, path.as_deref_mut(), found)?;
                    path.as_mut().and_then(|path| path.pop());
                }
            }
            ("const" | "default" | "enum" | "examples", _) => {}
            _ => collect(value, None, found)?,
        }
    }
    Ok(())
}

fn read_annotation(
    property: &Value,
    annotation: &Value,
    path: Option<&Vec<&str>>,
    found: &[MirroredArgument],
) -> Result<MirroredArgument, &'static str> {
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    let name = annotation.as_str().filter(|n| !n.is_empty() && n.chars().all(is_token_char));
    let name = name.ok_or("is not an HTTP token")?;
    let path = path.filter(|path| !path.is_empty()).ok_or("is not reached through `properties`")?;
    let is_scalar = |kind: &Value| matches!(kind.as_str(), Some("string" | "boolean" | "integer"));
    let fits = match property.get("type") {
        Some(Value::Array(kinds)) => {
            kinds.iter().any(is_scalar) && kinds.iter().all(|k| is_scalar(k) || k == "null")
        }
        kind => kind.is_some_and(is_scalar),
    };
    if !fits {
        return Err("is not on a string, a boolean or an integer");
    }
    let header = format!("{PARAM_PREFIX}{}", name.to_ascii_lowercase());
    if found.iter().any(|other| other.header == header) {
        return Err("is used twice");
    }
    Ok(MirroredArgument { header, path: path.iter().map(|key| (*key).to_owned()).collect() })
}

impl<'a> FromIterator<(&'a str, &'a [u8])> for RequestHeaders {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a [u8])>>(headers: I) -> Self {
        let is_ours = |name: &str| name.get(..4).is_some_and(|p| p.eq_ignore_ascii_case("mcp-"));
        let ours = headers.into_iter().filter(|(name, _)| is_ours(name));
        Self(ours.map(|(name, value)| (name.to_ascii_lowercase(), value.to_vec())).collect())
    }
}

impl RequestHeaders {
    pub(crate) fn is_stateless(&self) -> bool {
        let date = self.values(PROTOCOL_VERSION).next().and_then(decode);
        date.and_then(|date| Revision::parse(&date)).is_some_and(Revision::is_stateless)
    }

    /// Checks the headers that every stateless request has.
    pub(crate) fn check(
        &self,
        version: &str,
        method: &Method,
        params: &Params,
    ) -> Result<(), Error> {
        self.expect(PROTOCOL_VERSION, |value| value.trim_ascii() == version.as_bytes())?;
        self.expect(METHOD, |value| value.trim_ascii() == method.as_str().as_bytes())?;
        let target = match method {
            Method::CallTool | Method::GetPrompt => params.name().ok(),
            Method::ReadResource => params.text("uri").ok(),
            _ => None,
        };
        target.map_or(Ok(()), |name| self.check_name(name))
    }

    pub(crate) fn check_name(&self, name: &str) -> Result<(), Error> {
        self.expect(NAME, |value| decode(value).is_some_and(|value| value == name))
    }

    /// Checks the arguments that a tool mirrors. A tool with broken annotations mirrors none.
    pub(crate) fn check_arguments(&self, schema: &Value, arguments: &Value) -> Result<(), Error> {
        for mirrored in MirroredArgument::all(schema).unwrap_or_default() {
            let header = mirrored.header();
            match mirrored.argument(arguments) {
                Some(argument) => {
                    self.expect(header, |value| decode(value).is_some_and(|v| is(&v, argument)))?;
                }
                None if self.values(header).next().is_none() => {}
                None => return Err(mismatch(header, "has no argument in the body")),
            }
        }
        Ok(())
    }

    fn expect(&self, header: &str, fits: impl Fn(&[u8]) -> bool) -> Result<(), Error> {
        let mut values = self.values(header).peekable();
        if values.peek().is_none() {
            return Err(mismatch(header, "is missing"));
        }
        if values.all(fits) { Ok(()) } else { Err(mismatch(header, "differs from the body")) }
    }

    fn values(&self, header: &str) -> impl Iterator<Item = &[u8]> {
        self.0.iter().filter(move |(name, _)| name == header).map(|(_, value)| value.as_slice())
    }
}

fn is(header: &str, argument: &Value) -> bool {
    match argument {
        Value::String(text) => header == text,
        Value::Bool(flag) => header.parse() == Ok(*flag),
        Value::Number(number) => header.parse().is_ok_and(|value| number.as_f64() == Some(value)),
        _ => false,
    }
}

fn mismatch(header: &str, problem: &str) -> Error {
    Error::new(ErrorKind::Code(code::HEADER_MISMATCH), format!("the header `{header}` {problem}"))
}
