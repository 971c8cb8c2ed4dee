// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which commands, prompts and resources a caller has.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// A host's test of a caller and a `T`. By default everything passes.
///
/// `AssertUnwindSafe` keeps the public tables that hold a filter `UnwindSafe`. That is sound, since
/// a test that panics has no access to a table's state.
pub(crate) struct Filter<C, T: ?Sized>(Option<AssertUnwindSafe<Test<C, T>>>);

type Test<C, T> = Arc<dyn Fn(&C, &T) -> bool + Send + Sync>;

impl<C, T: ?Sized> Filter<C, T> {
    /// Adds `test`, which must pass as well.
    pub(crate) fn and(self, test: impl Fn(&C, &T) -> bool + Send + Sync + 'static) -> Self
    where
        C: 'static,
        T: 'static,
    {
        let both = move |caller: &C, item: &T| self.allows(caller, item) && test(caller, item);
        Self(Some(AssertUnwindSafe(Arc::new(both))))
    }

    pub(crate) fn allows(&self, caller: &C, item: &T) -> bool {
        self.0.as_deref().is_none_or(|test| test(caller, item))
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.is_some()
    }
}

impl<C, T: ?Sized> Default for Filter<C, T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<C, T: ?Sized> Clone for Filter<C, T> {
    fn clone(&self) -> Self {
        Self(self.0.as_deref().cloned().map(AssertUnwindSafe))
    }
}

impl<C, T: ?Sized> fmt::Debug for Filter<C, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Filter").field(&self.is_set()).finish()
    }
}
