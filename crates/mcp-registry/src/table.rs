// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The shared table behind prompts, resources and completions.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use mcp_catalog::{BoxFuture, Context, Error};

use crate::RegisterError;

/// A registered function from `A` to `T`.
pub(crate) type Function<A, C, T> =
    Arc<dyn Fn(A, Context<C>) -> BoxFuture<'static, Result<T, Error>> + Send + Sync>;

/// Entries under distinct keys. Clones share them.
pub(crate) struct SharedTable<T>(Arc<RwLock<BTreeMap<String, T>>>);

impl<T> SharedTable<T> {
    pub(crate) fn add(&self, key: String, entry: T) -> Result<(), RegisterError> {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.contains_key(&key) {
            return Err(RegisterError::Duplicate(key));
        }
        entries.insert(key, entry);
        Ok(())
    }

    pub(crate) fn remove(&self, key: &str) -> bool {
        let removed = self.0.write().unwrap_or_else(PoisonError::into_inner).remove(key);
        removed.is_some()
    }

    pub(crate) fn entries(&self) -> RwLockReadGuard<'_, BTreeMap<String, T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Default for SharedTable<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for SharedTable<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for SharedTable<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.entries().keys()).finish()
    }
}

/// Implements for a table what `derive` would, without asking the same of the caller type.
macro_rules! shared_table {
    ($name:ident { $($field:ident),* }) => {
        impl $name {
            /// An empty table. For another caller type than `()`, use `default()`.
            pub fn new() -> Self {
                Self::default()
            }
        }

        impl<C> Default for $name<C> {
            fn default() -> Self {
                Self { $($field: Default::default()),* }
            }
        }

        impl<C> Clone for $name<C> {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone()),* }
            }
        }

        impl<C> std::fmt::Debug for $name<C> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name))$(.field(stringify!($field), &self.$field))*.finish()
            }
        }
    };
}

pub(crate) use shared_table;
