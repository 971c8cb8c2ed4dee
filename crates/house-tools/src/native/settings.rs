// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an owner declares for a `native` service.

use authority::Problem;
use serde::{Deserialize, Serialize};

use crate::ShellSettings;

/// The keys that only a `native` service has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NativeSettings {
    /// Shell rules count while the client works inside this folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// The rules for the tool `run`, which the service has with or without them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<ShellSettings>,
}

impl NativeSettings {
    /// Every problem with these settings. Paths start at their keys.
    #[doc(hidden)]
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.root.as_ref().is_some_and(|root| root.is_empty() || root.contains('\0')) {
            problems.push(Problem::error("the root is not a path").at(["root"]));
        }
        let Some(shell) = &self.shell else { return problems };
        problems.extend(shell.check().into_iter().map(|problem| problem.under(["shell"])));
        if shell.trust_sandbox {
            let message = "the client runs these lines, so there is no sandbox to trust";
            problems.push(Problem::error(message).at(["shell", "trust_sandbox"]));
        }
        problems
    }
}
