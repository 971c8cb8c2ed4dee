// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each of the hub's layers uses only those before it.

use anyhow::Result;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use super::files;
use super::layout::{HUB_KINDS, HUB_KINDS_LAYER, HUB_LAYERS, RULE_FILE};
use super::tokens::{self, is_punct, is_word};
use crate::suite::{Suite, no_tools};

pub(super) const GATE: Suite = Suite {
    name: "layers",
    about: "Each folder of the hub uses only those before it",
    install: no_tools,
    run,
};

const SOURCE: &str = "crates/hub/src/";

fn run() -> Result<()> {
    let mut offences = Vec::new();
    for file in files::list()? {
        let Some(relative) = file.strip_prefix(SOURCE) else { continue };
        let module = relative.trim_end_matches(".rs").trim_end_matches("/mod");
        let module: Vec<_> = module.split('/').map(str::to_owned).collect();
        let mut source = Source { file: &file, offences: &mut offences };
        if relative == "lib.rs" {
            source.check_root(tokens::read(&file)?);
        } else if Place::of(&module).is_none() {
            offences.push(format!(
                "{file}: it has no place among the hub's layers\n  help: move it into one; their \
                 order is in {RULE_FILE}"
            ));
        } else if file.ends_with(".rs") {
            source.check_code(tokens::read(&file)?, &module);
        }
    }
    super::report(&offences)
}

/// Where a module lies in the order.
struct Place {
    layer: usize,
    /// Its kind of backend, and the other kinds that it may use.
    kind: Option<(&'static str, &'static [&'static str])>,
}

impl Place {
    fn of(module: &[String]) -> Option<Self> {
        let folder = module.first()?;
        let layer = HUB_LAYERS.iter().position(|layer| layer == folder)?;
        let kind = match module.get(1) {
            Some(name) if folder == HUB_KINDS_LAYER => {
                Some(*HUB_KINDS.iter().find(|(kind, _)| kind == name)?)
            }
            _ => None,
        };
        Some(Self { layer, kind })
    }
}

/// Why `module` may not use `path`, if it may not. Both start at the crate's root.
fn objection(module: &[String], path: &[String]) -> Option<String> {
    let (own, place) = (module.first()?, Place::of(module)?);
    let Some(layer) =
        HUB_LAYERS.iter().position(|layer| path.first().is_some_and(|it| it == layer))
    else {
        return Some("names at the crate's root are for its users; name the item's layer".into());
    };
    if layer > place.layer {
        return Some(format!("`{own}` may use only the layers before it"));
    }
    // The layer's own module sees every kind, so going through it would reach them all.
    let (kind, others) = place.kind.filter(|_| layer == place.layer)?;
    let is_allowed = path.get(1).is_some_and(|used| used == kind || others.contains(&&**used));
    (!is_allowed).then(|| format!("`{kind}` stands apart from the rest of `{own}`"))
}

/// One file under examination.
struct Source<'a> {
    file: &'a str,
    offences: &'a mut Vec<String>,
}

impl Source<'_> {
    /// `lib.rs` only declares modules and re-exports.
    fn check_root(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for item in tokens.split(|token| is_punct(token, ';')) {
            let is_plain = |token: &&TokenTree| match token {
                TokenTree::Ident(word) => word != "pub",
                TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
                _ => false,
            };
            match item.iter().filter(is_plain).collect::<Vec<_>>().as_slice() {
                [] => {}
                [first, ..] if is_word(first, "use") => {}
                [first, name] if is_word(first, "mod") => self.check_declaration(item, name),
                [first, ..] => {
                    self.refuse(first.span(), "lib.rs only declares modules and re-exports");
                }
            }
        }
    }

    fn check_declaration(&mut self, item: &[TokenTree], name: &TokenTree) {
        let is_first = HUB_LAYERS.first().is_some_and(|first| is_word(name, first));
        for attribute in item.iter().filter_map(tokens::attribute_name) {
            if attribute == "path" || attribute == "macro_use" && !is_first {
                self.refuse(name.span(), &format!("`#[{attribute}]` hides what uses what"));
            }
        }
    }

    fn check_code(&mut self, tokens: TokenStream, module: &[String]) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = tokens.as_slice();
        while let [first, after @ ..] = rest {
            rest = match after {
                [TokenTree::Ident(name), TokenTree::Group(body), after @ ..]
                    if is_word(first, "mod") =>
                {
                    self.check_code(body.stream(), &[module, &[name.to_string()]].concat());
                    after
                }
                [scope, after @ ..] if is_word(first, "pub") && is_visibility(scope) => after,
                [group, after @ ..] | [_, group, after @ ..]
                    if is_punct(first, '#') && tokens::attribute_name(group).is_some() =>
                {
                    self.check_attribute(group, module);
                    after
                }
                [bang, ..] if is_word(first, "include") && is_punct(bang, '!') => {
                    self.refuse(first.span(), "`include!` hides what uses what");
                    after
                }
                _ if starts_path(first, after) => self.check_path(rest, module, module.to_vec()),
                _ => {
                    if let TokenTree::Group(group) = first {
                        self.check_code(group.stream(), module);
                    }
                    after
                }
            };
        }
    }

    /// An attribute's strings are read too, for such as `#[serde(with = "crate::admin::name")]`.
    fn check_attribute(&mut self, attribute: &TokenTree, module: &[String]) {
        let TokenTree::Group(group) = attribute else { return };
        match tokens::attribute_name(attribute).as_deref() {
            Some("doc") => return,
            Some("path") => return self.refuse(group.span(), "`#[path]` hides what uses what"),
            _ => self.check_code(group.stream(), module),
        }
        for token in tokens::flatten(group.stream()) {
            let text = tokens::string(&token).filter(|text| text.contains("::"));
            if let Some(Ok(code)) = text.map(|text| text.parse::<TokenStream>()) {
                self.check_code(tokens::placed_at(code, token.span()), module);
            }
        }
    }

    /// Follows the path that `tokens` start with, on from `path`. Returns the tokens after it.
    fn check_path<'t>(
        &mut self,
        tokens: &'t [TokenTree],
        module: &[String],
        mut path: Vec<String>,
    ) -> &'t [TokenTree] {
        let [first, after @ ..] = tokens else { return tokens };
        if let TokenTree::Group(group) = first {
            let branches = Vec::from_iter(group.stream());
            for branch in branches.split(|token| is_punct(token, ',')) {
                self.check_path(branch, module, path.clone());
            }
            return after;
        }
        match first.to_string().trim_start_matches("r#") {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            name => path.push(name.to_owned()),
        }
        if let Some(next @ [token, ..]) = after_separator(after)
            && !is_punct(token, '<')
        {
            return self.check_path(next, module, path);
        }
        if let Some(reason) = objection(module, &path) {
            let path = [&["crate".to_owned()], path.as_slice()].concat().join("::");
            self.refuse(first.span(), &format!("it uses `{path}`, but {reason}"));
        }
        after
    }

    fn refuse(&mut self, at: Span, problem: &str) {
        let place = tokens::place(self.file, at);
        self.offences.push(format!("{place}: {problem}\n  help: the rule is in {RULE_FILE}"));
    }
}

fn starts_path(first: &TokenTree, after: &[TokenTree]) -> bool {
    is_word(first, "crate")
        || is_word(first, "super")
        || is_word(first, "self") && after_separator(after).is_some()
}

fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let [first, second, after @ ..] = tokens else { return None };
    (is_punct(first, ':') && is_punct(second, ':')).then_some(after)
}

/// Whether this is the `(crate)` or `(in path)` after `pub`, and not the type of a tuple's field.
fn is_visibility(token: &TokenTree) -> bool {
    let TokenTree::Group(group) = token else { return false };
    let inside = Vec::from_iter(group.stream());
    inside.len() == 1 || inside.first().is_some_and(|first| is_word(first, "in"))
}
