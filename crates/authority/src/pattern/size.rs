// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How large an expression is once compiled, found without compiling it.
//!
//! The engine copies a group for each call of it and a class for each repeat, so a few characters
//! can take gigabytes. One unit is a character or a range of them, and takes up to about 100 bytes.

use fancy_regex::Expr;
use regex_syntax::hir::{Class, HirKind};

/// Over a thousand copies of `\w`, which has about 800 ranges.
pub(super) const MAX_SIZE: usize = 1_000_000;
/// What even the smallest expression takes.
pub(super) const PATTERN_SIZE: usize = 100;

/// How many times the engine copies a group into itself.
const MAX_RECURSION: usize = 19;
const CALL_SIZE: usize = 100;
/// Of `.`, or of a class whose ranges are not known.
const CLASS_SIZE: usize = 10;

struct Walk<'a> {
    /// By number. The first is the whole expression.
    groups: Vec<&'a Expr>,
    /// The groups that are being copied, outermost first.
    called: Vec<usize>,
    left: usize,
}

/// What is left of `budget` after `expr`, or `None` if it does not fit.
pub(super) fn left_after(expr: &Expr, budget: usize) -> Option<usize> {
    let mut walk = Walk { groups: vec![expr], called: Vec::new(), left: budget };
    walk.find_groups(expr);
    walk.spend_on(expr, 1)?;
    Some(walk.left)
}

impl<'a> Walk<'a> {
    fn find_groups(&mut self, expr: &'a Expr) {
        if matches!(expr, Expr::Group(_)) {
            self.groups.push(expr);
        }
        expr.children_iter().for_each(|child| self.find_groups(child));
    }

    fn spend_on(&mut self, expr: &Expr, copies: usize) -> Option<()> {
        let own = match expr {
            Expr::Delegate { inner, .. } => class_size(inner),
            Expr::Any { .. } => CLASS_SIZE,
            Expr::SubroutineCall(_) => CALL_SIZE,
            _ => 1,
        };
        self.left = self.left.checked_sub(own.checked_mul(copies)?)?;
        match expr {
            Expr::Repeat { child, lo, hi, .. } => {
                let times = if *hi == usize::MAX { *lo } else { *hi };
                self.spend_on(child, copies.checked_mul(times.max(1))?)
            }
            Expr::SubroutineCall(number) => {
                let depth = self.called.iter().filter(|called| *called == number).count();
                if let Some(&group) = self.groups.get(*number).filter(|_| depth < MAX_RECURSION) {
                    self.called.push(*number);
                    // The engine repeats a call with a counter, and not by copying it.
                    self.spend_on(group, 1)?;
                    self.called.pop();
                }
                Some(())
            }
            _ => expr.children_iter().try_for_each(|child| self.spend_on(child, copies)),
        }
    }
}

fn class_size(class: &str) -> usize {
    match regex_syntax::parse(class).map(|class| class.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => 1 + class.ranges().len(),
        _ => CLASS_SIZE,
    }
}
