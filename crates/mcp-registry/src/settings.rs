// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a host tells its registry about itself.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcp_catalog::ToolSpec;

use crate::filter::Filter;
use crate::groups::GroupSettings;
use crate::paths::Roots;
use crate::queue::Queue;
use crate::{Registry, Root, Version};

/// Sets up a [`Registry`].
#[must_use]
pub struct RegistryBuilder<C = ()> {
    settings: Settings,
    groups: GroupSettings,
    filter: Filter<C, ToolSpec>,
}

pub(crate) struct Settings {
    pub(crate) host_version: Option<Version>,
    pub(crate) has_context: Box<dyn Fn() -> bool + Send + Sync>,
    pub(crate) roots: Roots,
    pub(crate) queue_limit: usize,
    pub(crate) shared_queue: Option<Arc<Queue>>,
    pub(crate) stop_grace: Duration,
    pub(crate) hides_groups: bool,
}

impl<C> Default for RegistryBuilder<C> {
    fn default() -> Self {
        let settings = Settings {
            host_version: None,
            has_context: Box::new(|| true),
            roots: Roots::default(),
            queue_limit: 256,
            shared_queue: None,
            stop_grace: Duration::from_secs(5),
            hides_groups: true,
        };
        let groups = GroupSettings { has_gateways: true, ..GroupSettings::default() };
        Self { settings, groups, filter: Filter::default() }
    }
}

impl<C: Send + Sync + 'static> RegistryBuilder<C> {
    /// The version that commands' bounds are compared with. Without one, no command is out of range.
    pub fn host_version(mut self, version: Version) -> Self {
        self.settings.host_version = Some(version);
        self
    }

    /// Says whether the host has an active context, such as an open document. It is asked as each
    /// call leaves the queue, and must not block. By default the host always has one.
    pub fn active_context(mut self, is_active: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.settings.has_context = Box::new(is_active);
        self
    }

    /// Gives each caller only the commands for which `allows` is true. To that caller the others do
    /// not exist: in the list, in a call, in `find_tools` and `call_tool`, and in a call that a handler
    /// makes with its own context. A call that has waited in the queue is tested again.
    ///
    /// `allows` must not block. If there are several filters, all must pass.
    ///
    /// ```
    /// use mcp_registry::RegistryBuilder;
    ///
    /// struct User {
    ///     is_admin: bool,
    /// }
    ///
    /// let tools = RegistryBuilder::default()
    ///     .filter(|user: &User, tool| user.is_admin || !tool.name().starts_with("admin_"))
    ///     .build();
    /// ```
    pub fn filter(self, allows: impl Fn(&C, &ToolSpec) -> bool + Send + Sync + 'static) -> Self {
        Self { filter: self.filter.and(allows), ..self }
    }

    /// The root of [`Command::guard_project_path`](crate::Command::guard_project_path).
    pub fn project_root(mut self, root: Root) -> Self {
        self.settings.roots.project = Some(root);
        self
    }

    /// The root of [`Command::guard_user_path`](crate::Command::guard_user_path).
    pub fn user_root(mut self, root: Root) -> Self {
        self.settings.roots.user = Some(root);
        self
    }

    /// How many calls may wait behind the running mutation before the next gets `BUSY`. Default: 256.
    pub fn queue_limit(mut self, calls: usize) -> Self {
        self.settings.queue_limit = calls;
        self
    }

    /// Uses the queue of `other`, with its limit. Do this when the new registry replaces one that
    /// may still be running calls.
    pub fn share_queue(mut self, other: &Registry<C>) -> Self {
        self.settings.shared_queue = Some(other.queue().clone());
        self
    }

    /// How long a cancellable handler has to stop after its deadline, before it is dropped. The
    /// caller does not wait for this, but the queue does. Default: 5 s.
    pub fn stop_grace(mut self, grace: Duration) -> Self {
        self.settings.stop_grace = grace;
        self
    }

    /// Lists this group's commands from the start.
    pub fn open_group(mut self, name: impl Into<String>) -> Self {
        self.groups.open.insert(name.into());
        self
    }

    /// How many groups `find_tools` returns, and how many schemas for each. Default: 3 and 50.
    pub fn find_limits(mut self, groups: usize, tools_per_group: usize) -> Self {
        self.groups.limits = (groups, tools_per_group);
        self
    }

    /// Lists every command, and neither `find_tools` nor `call_tool`. This is for a registry whose
    /// tools go into a larger catalog, with one [`Grouped`](crate::Grouped) around the whole.
    pub fn list_everything(mut self) -> Self {
        self.settings.hides_groups = false;
        self
    }

    /// A registry with no commands yet.
    pub fn build(self) -> Registry<C> {
        Registry::with_settings(self.settings, self.groups, self.filter)
    }
}

impl<C> fmt::Debug for RegistryBuilder<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RegistryBuilder").finish_non_exhaustive()
    }
}
