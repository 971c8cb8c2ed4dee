// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! When a learned rule must go, because it would reach further than what its owner agreed to.

use std::fmt;

use authority::{Facts, Roles, Verdict, decide};
use house_tools::{ProcessSettings, ProcessTool};

use crate::{Kind, State};

/// Why a change ends a learned rule. It displays as what follows "because".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuleLoss {
    /// The account no longer holds the tool, or one of them is gone.
    ToolGone,
    /// This key has changed, and with it what the service runs or reaches.
    Changed(&'static str),
}

impl State {
    /// Whether a grant of `account` could cover a call of a service's tool. An archived service counts,
    /// since it keeps its grants.
    #[doc(hidden)]
    pub fn holds(&self, account: &str, service: &str, tool: &str) -> bool {
        let (Some(account), Some(service)) =
            (self.accounts.get(account), self.services.get(service))
        else {
            return false;
        };
        if let Kind::Process(process) = &service.kind
            && !process.rows().iter().any(|row| row.name() == tool)
        {
            return false;
        }
        let roles = Roles::new(&service.roles).unwrap_or_default();
        let facts = Facts::tool(&roles, tool).any_call();
        decide(account.grants_on(&service.slug), &facts).verdict != Verdict::Deny
    }

    /// Why a rule that was learned for this tool under `before` does not outlast the change to `self`.
    #[doc(hidden)]
    pub fn ends_rule(
        &self,
        before: &Self,
        account: &str,
        service: &str,
        tool: &str,
    ) -> Option<RuleLoss> {
        let (old, new) = (before.services.get(service), self.services.get(service));
        let grants = |state: &Self| state.accounts.get(account)?.grants.get(service).cloned();
        if old == new && grants(before) == grants(self) {
            return None;
        }
        match old.zip(new) {
            Some((old, new)) if self.holds(account, service, tool) => {
                changed_reach(&old.kind, &new.kind, tool).map(RuleLoss::Changed)
            }
            _ => Some(RuleLoss::ToolGone),
        }
    }
}

/// The first key that makes `tool` run or reach something else.
fn changed_reach(old: &Kind, new: &Kind, tool: &str) -> Option<&'static str> {
    let keys = match (old, new) {
        (Kind::Tunnel, Kind::Tunnel) => Vec::new(),
        (Kind::Proxy(old), Kind::Proxy(new)) => vec![
            ("endpoint", old.endpoint != new.endpoint),
            ("headers", old.headers != new.headers),
        ],
        (Kind::House(old), Kind::House(new)) => vec![("url", old.url != new.url)],
        (Kind::Native(old), Kind::Native(new)) => vec![("root", old.root != new.root)],
        (Kind::Stdio(old), Kind::Stdio(new)) => vec![
            ("command", old.command != new.command),
            ("cwd", old.cwd != new.cwd),
            ("env", old.env != new.env),
        ],
        (Kind::Process(old), Kind::Process(new)) => process_keys(old, new, tool),
        _ => vec![("kind", true)],
    };
    let sandbox = ("sandbox", new.widens_sandbox_of(old, tool).is_some());
    keys.into_iter().chain([sandbox]).find(|(_, has_changed)| *has_changed).map(|(key, _)| key)
}

fn process_keys(
    old: &ProcessSettings,
    new: &ProcessSettings,
    tool: &str,
) -> Vec<(&'static str, bool)> {
    let (old_tool, new_tool) = (old.tools.get(tool), new.tools.get(tool));
    let guards = |tool| Vec::from_iter(ProcessTool::guards(tool));
    vec![
        ("root", old.root != new.root),
        ("env", old.env != new.env),
        ("argv", old_tool.map(|tool| &tool.argv) != new_tool.map(|tool| &tool.argv)),
        ("guard", old_tool.map(guards) != new_tool.map(guards)),
    ]
}

impl fmt::Display for RuleLoss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ToolGone => f.write_str("it no longer holds the tool"),
            Self::Changed(key) => write!(f, "`{key}` changes"),
        }
    }
}
