// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Rust source as tokens, for the gates that read code.

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use crate::repo;

/// The tokens of a file, by its path from the root. A doc comment becomes a `doc` attribute.
pub(super) fn read(file: &str) -> Result<TokenStream> {
    repo::read(repo::root().join(file))?.parse::<TokenStream>().map_err(|error| {
        anyhow!("{file}:{}: not Rust that can be read: {error}", error.span().start().line)
    })
}

/// `FILE:LINE:COLUMN`
pub(super) fn place(file: &str, span: Span) -> String {
    format!("{file}:{}:{}", span.start().line, span.start().column + 1)
}

/// Every token, with the brackets around groups left out.
pub(super) fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let mut all = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Group(group) => all.extend(flatten(group.stream())),
            token => all.push(token),
        }
    }
    all
}

/// The same tokens, said to be at `span`.
pub(super) fn placed_at(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = tokens.into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    moved.collect()
}

/// The first word in square brackets, which after `#` is an attribute's name.
pub(super) fn attribute_name(token: &TokenTree) -> Option<String> {
    let TokenTree::Group(group) = token else { return None };
    let first = group.stream().into_iter().next()?;
    (group.delimiter() == Delimiter::Bracket).then(|| first.to_string())
}

/// What stands between the quotes of a string literal, with its escapes as they are written.
pub(super) fn string(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    Some(literal.to_string().split_once('"')?.1.rsplit_once('"')?.0.to_owned())
}

pub(super) fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(identifier) if identifier == word)
}

pub(super) fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}
