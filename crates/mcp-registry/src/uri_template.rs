// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading a URI back into the variables of its template.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// The part of RFC 6570 that can be reversed: `{name}` for a segment or part of one, and
/// `{+name}` for any text.
#[derive(Debug)]
pub(crate) struct UriTemplate {
    prefix: String,
    variables: Vec<Variable>,
}

#[derive(Debug)]
struct Variable {
    name: String,
    spans_segments: bool,
    followed_by: String,
}

impl UriTemplate {
    /// On failure, says what is wrong with the template.
    pub(crate) fn parse(template: &str) -> Result<Self, &'static str> {
        if template.matches('{').count() != template.matches('}').count() {
            return Err("has unpaired braces");
        }
        let mut pieces = template.split('{');
        let prefix = pieces.next().unwrap_or_default().to_owned();
        let variables: Vec<_> = pieces.map(Variable::parse).collect::<Result<_, _>>()?;
        if variables.iter().rev().skip(1).any(|variable| variable.followed_by.is_empty()) {
            return Err("has two variables with nothing between them");
        }
        Ok(Self { prefix, variables })
    }

    /// The decoded values, none of them empty. Each variable but the last takes as little as it
    /// can, so the time is linear in the URI.
    pub(crate) fn read(&self, uri: &str) -> Option<BTreeMap<String, String>> {
        let mut rest = uri.strip_prefix(&self.prefix)?;
        let mut values = BTreeMap::new();
        let mut variables = self.variables.iter().peekable();
        while let Some(variable) = variables.next() {
            let value;
            (value, rest) = match variables.peek() {
                Some(_) => rest.split_once(&variable.followed_by)?,
                None => (rest.strip_suffix(&variable.followed_by)?, ""),
            };
            if value.is_empty() || (!variable.spans_segments && value.contains(['/', '?', '#'])) {
                return None;
            }
            values.insert(
                variable.name.clone(),
                percent_decode_str(value).decode_utf8().ok()?.into(),
            );
        }
        rest.is_empty().then_some(values)
    }

    /// Of two templates that match, the one with more fixed text is meant.
    pub(crate) fn fixed_length(&self) -> usize {
        self.prefix.len()
            + self.variables.iter().map(|variable| variable.followed_by.len()).sum::<usize>()
    }
}

impl Variable {
    fn parse(piece: &str) -> Result<Self, &'static str> {
        let (expression, followed_by) = piece.split_once('}').ok_or("has unpaired braces")?;
        let name = expression.strip_prefix('+').unwrap_or(expression);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err("may hold only `{name}` and `{+name}`");
        }
        Ok(Self {
            name: name.to_owned(),
            spans_segments: name != expression,
            followed_by: followed_by.to_owned(),
        })
    }
}
