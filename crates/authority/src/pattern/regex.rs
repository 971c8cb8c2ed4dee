// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Patterns that are regular expressions.

use std::iter::Peekable;
use std::str::Chars;
use std::sync::{Arc, OnceLock};

use fancy_regex::{Expr, LookAround, Regex, RegexBuilder};

use super::PatternError;
use super::size::{MAX_SIZE, left_after};

const STEP_LIMIT: usize = 100_000;

/// The largest [`weight`] that is sure to fit the engine's size limit.
const SURE_WEIGHT: usize = 128;

/// A valid expression. Compiling costs about a hundred times what parsing does, so it waits.
#[derive(Clone, Debug, Default)]
pub(super) struct LazyRegex(Arc<OnceLock<Result<Regex, PatternError>>>);

impl LazyRegex {
    pub(super) fn parse(source: &str) -> Result<Self, PatternError> {
        let expression = widen_stars(source);
        // Alone first, or `a)|(b` would close the anchoring group and match any name ending in `b`.
        let tree = Expr::parse_tree(&expression).map_err(|error| invalid(source, &error))?;
        let missing_group = || PatternError::Invalid {
            pattern: source.to_owned(),
            cause: "it refers to a group that does not exist".to_owned(),
        };
        if calls_a_far_group(&tree.expr) {
            return Err(missing_group());
        }
        // Files and stores may hold such a pattern, so these two fail only when they are matched.
        if tests_a_missing_group(&tree.expr, group_count(&tree.expr)) {
            return Ok(Self(Arc::new(OnceLock::from(Err(missing_group())))));
        }
        if has_a_call(&tree.expr) && left_after(&tree.expr, MAX_SIZE).is_none() {
            let cause = "its calls of groups would take too much memory".to_owned();
            let error = PatternError::Invalid { pattern: source.to_owned(), cause };
            return Ok(Self(Arc::new(OnceLock::from(Err(error)))));
        }

        let regex = Self::default();
        // Under `(?x)`, a `#` would turn the closing anchor into a comment.
        if source.contains('#') || weight(&tree.expr).is_none_or(|weight| weight > SURE_WEIGHT) {
            regex.compiled(source)?;
        }
        Ok(regex)
    }

    pub(super) fn matches(&self, source: &str, name: &str) -> Result<bool, PatternError> {
        let outcome = self.compiled(source)?.is_match(name);
        outcome.map_err(|_| PatternError::StepLimit { pattern: source.to_owned() })
    }

    fn compiled(&self, source: &str) -> Result<&Regex, PatternError> {
        let compile = || {
            RegexBuilder::new(&anchor(&widen_stars(source)))
                .dot_matches_new_line(true)
                .backtrack_limit(STEP_LIMIT)
                .build()
                .map_err(|error| invalid(source, &error))
        };
        self.0.get_or_init(compile).as_ref().map_err(Clone::clone)
    }
}

/// What is left of `budget` once `source` is compiled. One that does not parse takes nothing.
pub(super) fn size_left_after(source: &str, budget: usize) -> Option<usize> {
    let tree = Expr::parse_tree(&widen_stars(source));
    tree.map_or(Some(budget), |tree| left_after(&tree.expr, budget))
}

fn anchor(expression: &str) -> String {
    format!(r"\A(?:{expression})\z")
}

fn invalid(source: &str, error: &fancy_regex::Error) -> PatternError {
    let cause = match error {
        // The position counts in the rewritten expression, which the owner has never seen.
        fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
        fancy_regex::Error::CompileError(cause) => cause.to_string(),
        other => other.to_string(),
    };
    let mut cause = cause.lines().last().unwrap_or_default().to_owned();
    if let Some(initial) = cause.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    PatternError::Invalid { pattern: source.to_owned(), cause }
}

/// For `\g999999999999` the engine would allocate a bit for each group up to that one, and abort.
fn calls_a_far_group(expr: &Expr) -> bool {
    matches!(expr, Expr::SubroutineCall(group) if *group > usize::from(u16::MAX))
        || expr.children_iter().any(calls_a_far_group)
}

fn has_a_call(expr: &Expr) -> bool {
    matches!(expr, Expr::SubroutineCall(_)) || expr.children_iter().any(has_a_call)
}

/// The engine compiles `(?(9)a)`, and panics when it comes to match it.
fn tests_a_missing_group(expr: &Expr, groups: usize) -> bool {
    matches!(expr, Expr::BackrefExistsCondition { group, .. } if *group > groups)
        || expr.children_iter().any(|child| tests_a_missing_group(child, groups))
}

fn group_count(expr: &Expr) -> usize {
    let inner: usize = expr.children_iter().map(group_count).sum();
    inner + usize::from(matches!(expr, Expr::Group(_)))
}

/// How many characters and classes `expr` has once its repeats are unrolled, or `None` if it uses
/// something that only compiling can vouch for.
fn weight(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Empty | Expr::Assertion(_) => Some(0),
        Expr::Any { .. } | Expr::Literal { .. } => Some(1),
        Expr::Delegate { inner, .. } if matches!(inner.as_str(), r"\w" | r"\d" | r"\s") => Some(1),
        Expr::Delegate { inner, .. } => regex_syntax::parse(inner).ok().map(|_| 1),
        Expr::Repeat { child, lo, hi, .. } if lo <= hi => {
            let copies = if *hi == usize::MAX { *lo } else { *hi };
            weight(child)?.max(1).checked_mul(copies.max(1))
        }
        Expr::Concat(_)
        | Expr::Alt(_)
        | Expr::Group(_)
        | Expr::LookAround(_, LookAround::LookAhead | LookAround::LookAheadNeg) => {
            expr.children_iter().try_fold(0, |sum: usize, child| sum.checked_add(weight(child)?))
        }
        _ => None,
    }
}

/// Rewrites to `.*` each `*` that starts an alternative or follows a plain character.
fn widen_stars(source: &str) -> String {
    let mut out = String::with_capacity(source.len() + 4);
    let mut chars = source.chars().peekable();
    let mut star_is_wildcard = true;
    while let Some(c) = chars.next() {
        if c == '*' && star_is_wildcard {
            out.push_str(".*");
            while chars.next_if_eq(&'*').is_some() {}
            star_is_wildcard = false;
            continue;
        }
        out.push(c);
        match c {
            '\\' => copy_escape(&mut chars, &mut out),
            '[' => copy_class(&mut chars, &mut out),
            // The flags of `(?i)` are not a group that a star could repeat.
            '(' if chars.clone().find(|c| !"?imsx-".contains(*c)) == Some(')') => {
                copy_through(')', &mut chars, &mut out);
            }
            _ => {}
        }
        star_is_wildcard = !r"\[.)}*+?".contains(c);
    }
    out
}

/// Copies what belongs to a backslash: `w`, `x41`, `pL` or `p{Greek}`.
fn copy_escape(chars: &mut Peekable<Chars<'_>>, out: &mut String) {
    let Some(kind) = chars.next() else { return };
    out.push(kind);
    let length = match kind {
        'p' | 'P' => 1,
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return,
    };
    if chars.peek() == Some(&'{') {
        copy_through('}', chars, out);
    } else {
        out.extend(chars.take(length));
    }
}

/// Copies the rest of a bracketed class, which may hold others.
fn copy_class(chars: &mut Peekable<Chars<'_>>, out: &mut String) {
    let mut depth = 1_usize;
    let mut just_opened = true;
    while depth > 0 {
        if just_opened {
            out.extend(chars.next_if_eq(&'^'));
            out.extend(chars.next_if_eq(&']'));
        }
        let Some(c) = chars.next() else { return };
        out.push(c);
        just_opened = c == '[';
        match c {
            '\\' => out.extend(chars.next()),
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
    }
}

fn copy_through(end: char, chars: &mut Peekable<Chars<'_>>, out: &mut String) {
    for c in chars {
        out.push(c);
        if c == end {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_expressions_are_checked_without_compiling() {
        for source in ["list_(a|b)", r"create_\w+", "(?!delete).*", "get_*|list_*", r"v\d{1,3}"] {
            assert!(LazyRegex::parse(source).unwrap().0.get().is_none(), "{source}");
        }
    }
}
