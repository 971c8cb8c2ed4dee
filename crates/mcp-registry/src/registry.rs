// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The table of commands, as a catalog and a dispatch.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use mcp_catalog::{
    Change, Changes, Context, Dispatch, Error, Object, ToolCall, ToolCatalog, ToolList, ToolResult,
    ToolSpec,
};

use crate::filter::Filter;
use crate::groups::{GroupSettings, is_fixed_name};
use crate::handler::running;
use crate::queue::Queue;
use crate::run::{Entry, Runner, Start};
use crate::settings::Settings;
use crate::turn::SteppedAside;
use crate::{Call, Command, Grouped, Handler, IntoToolResult, RegisterError, RegistryBuilder};

/// Commands made from functions. It is both the catalog and the dispatch of a server, and `C` is
/// the server's caller. Clones share their commands and their queue.
///
/// Calls need a tokio runtime with its timer on.
///
/// # Tools that differ by caller
///
/// Use [`RegistryBuilder::filter`]. A catalog or dispatch of your own around the registry works too:
/// `call_tool` reaches it as a call of the tool that it names, and `find_tools` shows only what your
/// [`ToolCatalog::tool`] returns. Grouped commands are not in the list, so forward that method as
/// well as `tools`. A handler that calls the registry itself goes past such a wrapper.
pub struct Registry<C = ()>(Arc<GroupedCommands<C>>);

type GroupedCommands<C> = Grouped<Arc<Commands<C>>, Arc<Commands<C>>>;

/// What became of a valid command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Registration {
    /// It can be called.
    Added,
    /// It was left out, because the host's version is outside its bounds.
    OutOfRange,
}

/// Every command, hidden or not.
struct Commands<C> {
    table: RwLock<Table<C>>,
    filter: Filter<C, ToolSpec>,
    subsets: Mutex<Subsets>,
    runner: Runner,
    changes: Changes,
}

/// The lists that callers were given, by the id of the whole list and which of its tools they hold.
/// A server and the groups reuse their work only for the same [`ToolList`].
type Subsets = BTreeMap<(u64, Vec<bool>), ToolList>;

/// A list that has dropped out of the cache is only slower to serve.
const CACHED_SUBSETS: usize = 64;

struct Table<C> {
    entries: BTreeMap<String, Arc<Entry<C>>>,
    /// Built when first asked for, so that adding many commands sorts them once.
    list: OnceLock<Result<ToolList, Error>>,
}

impl Registry {
    /// An empty registry with the default settings. For another caller type than `()`, use
    /// `Registry::default()`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one up. For another caller type than `()`, use `RegistryBuilder::default()`.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }
}

impl<C: Send + Sync + 'static> Registry<C> {
    pub(crate) fn with_settings(
        settings: Settings,
        groups: GroupSettings,
        filter: Filter<C, ToolSpec>,
    ) -> Self {
        let table = RwLock::new(Table { entries: BTreeMap::new(), list: OnceLock::new() });
        let (runner, changes) = (Runner::new(settings), Changes::new());
        let commands =
            Arc::new(Commands { table, filter, subsets: Mutex::default(), runner, changes });
        Self(Arc::new(Grouped::with_settings(commands.clone(), commands, groups)))
    }

    /// Adds a command whose schemas are derived from `handler`, unless it states them. Clients that
    /// are connected hear that the list changed.
    ///
    /// # Errors
    ///
    /// If the name is taken or the options cannot be enforced.
    pub fn add<H: Handler<C, Shape>, Shape>(
        &self,
        command: impl Into<Command>,
        handler: H,
    ) -> Result<Registration, RegisterError> {
        let mut command = command.into();
        command.input_schema.get_or_insert_with(H::input_schema);
        command.output_schema = command.output_schema.or_else(H::Output::output_schema);
        self.insert(command, Box::new(move |arguments, call| handler.start(arguments, call)))
    }

    /// Adds a command that takes its arguments as JSON. They fit
    /// [`Command::input_schema`], or without one may be any object.
    ///
    /// # Errors
    ///
    /// As [`add`](Self::add).
    pub fn add_raw<R: Future<Output: IntoToolResult> + Send + 'static>(
        &self,
        command: impl Into<Command>,
        handler: impl Fn(Object, Call<C>) -> R + Send + Sync + 'static,
    ) -> Result<Registration, RegisterError> {
        let mut command = command.into();
        command.output_schema = command.output_schema.or_else(R::Output::output_schema);
        self.insert(command, Box::new(move |arguments, call| running(handler(arguments, call))))
    }

    /// Removes a command, and says whether there was one. Its running calls go on, and those still
    /// in the queue are refused.
    pub fn remove(&self, name: &str) -> bool {
        let removed = self.commands().change(|entries| entries.remove(name).ok_or(()));
        removed.map(|entry| entry.is_removed.store(true, Ordering::Relaxed)).is_ok()
    }

    /// A registered command, with the schemas that were derived for it.
    pub fn command(&self, name: &str) -> Option<Command> {
        self.commands().table().entries.get(name).map(|entry| entry.command.clone())
    }

    /// The `PATH_DENIED` result that a call would get now, if any. It runs nothing, and the call
    /// itself is checked again.
    pub fn denied_path(&self, name: &str, arguments: &Object) -> Option<ToolResult> {
        let entry = self.commands().table().entries.get(name).cloned()?;
        self.commands().runner.check_paths(&entry.command, arguments).err()
    }

    /// Waits until the calls that are running or queued have ended, also those whose callers have
    /// gone. Await it before the host exits, so that no mutation is cut short.
    pub async fn drained(&self) {
        self.queue().drained().await;
    }

    pub(crate) fn queue(&self) -> &Arc<Queue> {
        &self.commands().runner.queue
    }

    fn insert(&self, command: Command, start: Start<C>) -> Result<Registration, RegisterError> {
        let settings = &self.commands().runner.settings;
        let name = command.name.clone();
        for warning in command.warnings() {
            tracing::warn!("command `{name}`: {warning}");
        }
        command.check()?;
        if settings.host_version.is_some_and(|host| !command.versions.contains(host)) {
            return Ok(Registration::OutOfRange);
        }
        if let Some((key, root)) =
            command.guards.iter().find(|(_, root)| settings.roots.get(**root).is_none())
        {
            return Err(RegisterError::MissingRoot {
                name,
                parameter: key.clone(),
                root: root.as_str(),
            });
        }
        let spec = command
            .spec()
            .map_err(|problem| RegisterError::Spec { name: name.clone(), problem })?;
        let entry =
            Entry { command, spec: Arc::new(spec), start, is_removed: AtomicBool::new(false) };
        self.commands().change(|entries| {
            if entries.contains_key(&name) {
                return Err(RegisterError::Duplicate(name));
            }
            if settings.hides_groups && shadows_a_fixed_tool(&entry, entries) {
                return Err(RegisterError::ReservedName(name));
            }
            entries.insert(name, Arc::new(entry));
            Ok(Registration::Added)
        })
    }

    fn commands(&self) -> &Commands<C> {
        self.0.catalog()
    }

    fn hides_groups(&self) -> bool {
        self.commands().runner.settings.hides_groups
    }
}

fn shadows_a_fixed_tool<C>(new: &Entry<C>, entries: &BTreeMap<String, Arc<Entry<C>>>) -> bool {
    let is_named = is_fixed_name(new.spec.name());
    let is_grouped = new.command.group.is_some();
    (is_named && (is_grouped || entries.values().any(|entry| entry.command.group.is_some())))
        || (is_grouped && entries.keys().any(|name| is_fixed_name(name)))
}

fn list_of(specs: impl Iterator<Item = Arc<ToolSpec>>) -> Result<ToolList, Error> {
    ToolList::new(specs).map_err(|error| Error::internal(error.to_string()))
}

impl<C> Commands<C> {
    fn table(&self) -> RwLockReadGuard<'_, Table<C>> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The command `name`, if `caller` has it.
    fn entry(&self, caller: &C, name: &str) -> Option<Arc<Entry<C>>> {
        let entry = self.table().entries.get(name).cloned();
        entry.filter(|entry| self.filter.allows(caller, &entry.spec))
    }

    fn all(&self) -> Result<ToolList, Error> {
        let table = self.table();
        let specs = table.entries.values().map(|entry| entry.spec.clone());
        table.list.get_or_init(|| list_of(specs)).clone()
    }

    /// What the filter leaves of `all` for `caller`.
    fn subset(&self, caller: &C, all: &ToolList) -> Result<ToolList, Error> {
        let allowed: Vec<_> = all.iter().map(|tool| self.filter.allows(caller, tool)).collect();
        let key = (all.id(), allowed);
        let mut subsets = self.subsets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subset) = subsets.get(&key) {
            return Ok(subset.clone());
        }
        let kept = all.iter().zip(&key.1).filter(|(_, is_allowed)| **is_allowed);
        let subset = list_of(kept.map(|(tool, _)| tool.clone()))?;
        if subsets.len() >= CACHED_SUBSETS {
            subsets.pop_first();
        }
        subsets.insert(key, subset.clone());
        Ok(subset)
    }

    /// Edits the table and, if that succeeds, announces it.
    fn change<T, E>(
        &self,
        edit: impl FnOnce(&mut BTreeMap<String, Arc<Entry<C>>>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        let edited = edit(&mut table.entries)?;
        table.list.take();
        drop(table);
        self.changes.notify(&Change::Tools);
        Ok(edited)
    }
}

impl<C: Send + Sync + 'static> ToolCatalog<C> for Commands<C> {
    async fn tools(&self, caller: &C) -> Result<ToolList, Error> {
        let all = self.all()?;
        if self.filter.is_set() { self.subset(caller, &all) } else { Ok(all) }
    }

    async fn tool(&self, caller: &C, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        Ok(self.entry(caller, name).map(|entry| entry.spec.clone()))
    }
}

impl<C: Send + Sync + 'static> Dispatch<C> for Commands<C> {
    async fn call(&self, mut call: ToolCall, context: Context<C>) -> Result<ToolResult, Error> {
        let entry = self.entry(context.caller(), call.name());
        let entry = entry.ok_or_else(|| Error::unknown_tool(call.name()))?;
        // The command was replaced after the lookup, or the call comes from another catalog.
        if !Arc::ptr_eq(call.spec(), &entry.spec) {
            call = ToolCall::new(entry.spec.clone(), call.into_arguments().into())?;
        }
        let (arguments, mut aside) = (call.into_arguments(), SteppedAside::default());
        let outcome = self.runner.run(&entry, &self.filter, arguments, context, &mut aside).await;
        if !aside.is_empty() {
            Box::pin(aside.come_back()).await;
        }
        outcome
    }
}

impl<C: Send + Sync + 'static> ToolCatalog<C> for Registry<C> {
    async fn tools(&self, caller: &C) -> Result<ToolList, Error> {
        if self.hides_groups() {
            self.0.tools(caller).await
        } else {
            self.commands().tools(caller).await
        }
    }

    async fn tool(&self, caller: &C, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        if self.hides_groups() {
            self.0.tool(caller, name).await
        } else {
            self.commands().tool(caller, name).await
        }
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.commands().changes.clone())
    }
}

impl<C: Send + Sync + 'static> Dispatch<C> for Registry<C> {
    fn call(
        &self,
        call: ToolCall,
        context: Context<C>,
    ) -> impl Future<Output = Result<ToolResult, Error>> + Send {
        self.0.call(call, context)
    }
}

impl<C: Send + Sync + 'static> Default for Registry<C> {
    fn default() -> Self {
        RegistryBuilder::default().build()
    }
}

impl<C> Clone for Registry<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> fmt::Debug for Registry<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.catalog().table().entries.keys()).finish()
    }
}
