// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that only some callers have.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_catalog::{
    Cancellation, Completer, Completion, CompletionRequest, CompletionTarget, Context, Dispatch,
    Error, ErrorKind, Prompt, PromptCatalog, Resource, ResourceCatalog, ResourceTemplate, ToolCall,
    ToolCatalog, ToolList, ToolResult, ToolSpec, call_tool,
};
use mcp_registry::{Call, Command, Completions, Prompts, Registry, RegistryBuilder, Resources};
use serde_json::{Value, json};

use crate::support::listed;

#[derive(Clone, Copy, Debug, PartialEq)]
enum User {
    Owner,
    Guest,
    Visitor,
}

fn may_use(user: &User, name: &str) -> bool {
    *user == User::Owner || !name.starts_with("admin_")
}

fn with_commands(registry: Registry<User>) -> Registry<User> {
    registry.add(Command::new("admin_wipe").group("wiping"), || async { "wiped" }).unwrap();
    registry.add(Command::new("admin_read").group("notes"), || async { "secret" }).unwrap();
    registry.add(Command::new("note_read").group("notes"), || async { "note" }).unwrap();
    registry
}

/// Filters in both methods of the catalog.
struct Hiding(Registry<User>);

impl ToolCatalog<User> for Hiding {
    async fn tools(&self, user: &User) -> Result<ToolList, Error> {
        let all = self.0.tools(user).await?;
        Ok(ToolList::new(all.iter().filter(|tool| may_use(user, tool.name())).cloned()).unwrap())
    }

    async fn tool(&self, user: &User, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        Ok(self.0.tool(user, name).await?.filter(|_| may_use(user, name)))
    }
}

/// Refuses in the dispatch alone.
struct Refusing(Registry<User>);

impl Dispatch<User> for Refusing {
    async fn call(&self, call: ToolCall, context: Context<User>) -> Result<ToolResult, Error> {
        if !may_use(context.caller(), call.name()) {
            return Err(Error::unknown_tool(call.name()));
        }
        self.0.call(call, context).await
    }
}

async fn assert_only_the_owner_wipes(
    catalog: &impl ToolCatalog<User>,
    dispatch: &impl Dispatch<User>,
) {
    let call = |user, name, arguments| {
        call_tool(catalog, dispatch, name, arguments, Context::detached(user))
    };
    let wipe = json!({"name": "admin_wipe"});
    let twice = json!({"name": "call_tool", "arguments": wipe});
    for (name, arguments) in
        [("admin_wipe", json!({})), ("call_tool", wipe.clone()), ("call_tool", twice)]
    {
        assert_eq!(
            call(User::Guest, name, arguments).await.unwrap_err().kind(),
            ErrorKind::UnknownTool
        );
    }
    assert_eq!(call(User::Owner, "call_tool", wipe).await.unwrap().to_text(), "wiped");
    let note = call(User::Guest, "call_tool", json!({"name": "note_read"}));
    assert_eq!(note.await.unwrap().to_text(), "note");
}

async fn assert_only_the_owner_finds(
    catalog: &impl ToolCatalog<User>,
    dispatch: &impl Dispatch<User>,
) {
    let find = async |user, arguments: Value| {
        let found = call_tool(catalog, dispatch, "find_tools", arguments, Context::detached(user));
        found.await.unwrap().to_text()
    };
    assert!(find(User::Owner, json!({"query": "wiping"})).await.contains("admin_wipe"));
    assert!(find(User::Guest, json!({"query": "notes"})).await.contains("note_read"));
    for query in ["", "wiping", "notes", "admin", "nothing"] {
        let found = find(User::Guest, json!({"query": query})).await;
        assert!(!found.contains("admin") && !found.contains("wiping"), "{found}");
    }
}

#[tokio::test]
async fn call_tool_obeys_a_catalog_around_the_registry() {
    let registry = with_commands(Registry::default());
    assert_only_the_owner_wipes(&Hiding(registry.clone()), &registry).await;
}

#[tokio::test]
async fn call_tool_obeys_a_dispatch_around_the_registry() {
    let registry = with_commands(Registry::default());
    assert_only_the_owner_wipes(&registry, &Refusing(registry.clone())).await;
}

#[tokio::test]
async fn find_tools_obeys_a_catalog_around_the_registry() {
    let registry = with_commands(Registry::default());
    assert_only_the_owner_finds(&Hiding(registry.clone()), &registry).await;
}

fn filtered() -> RegistryBuilder<User> {
    RegistryBuilder::default().filter(|user, tool| may_use(user, tool.name()))
}

#[tokio::test]
async fn every_path_obeys_the_filter() {
    let registry = with_commands(filtered().build());
    assert_only_the_owner_wipes(&registry, &registry).await;
    assert_only_the_owner_finds(&registry, &registry).await;
    // A catalog that has every tool does not get a call past the dispatch.
    assert_only_the_owner_wipes(&with_commands(Registry::default()), &registry).await;

    let tools = registry.clone();
    let nested = move |call: Call<User>| {
        let tools = tools.clone();
        async move { call_tool(&tools, &tools, "admin_wipe", json!({}), call.clone()).await }
    };
    registry.add("nested", nested).unwrap();
    let call = |user| call_tool(&registry, &registry, "nested", json!({}), Context::detached(user));
    assert_eq!(call(User::Guest).await, Err(Error::unknown_tool("admin_wipe")));
    assert_eq!(call(User::Owner).await.unwrap().to_text(), "wiped");
}

#[tokio::test]
async fn each_caller_has_a_list_that_is_reused_until_the_commands_change() {
    let registry = with_commands(filtered().list_everything().build());
    assert_eq!(listed(&registry, &User::Owner).await, ["admin_read", "admin_wipe", "note_read"]);
    assert_eq!(listed(&registry, &User::Guest).await, ["note_read"]);
    let id = async |user| registry.tools(&user).await.unwrap().id();
    assert_eq!(id(User::Guest).await, id(User::Visitor).await);
    registry.remove("note_read");
    registry.add("note_write", || async {}).unwrap();
    assert_eq!(listed(&registry, &User::Guest).await, ["note_write"]);
}

#[tokio::test]
async fn a_call_that_lost_its_tool_in_the_queue_does_not_run() {
    let revoked = Cancellation::new();
    let is_revoked = revoked.clone();
    let registry = Registry::builder().filter(move |(), _| !is_revoked.is_cancelled()).build();
    let revoke = move || {
        let revoked = revoked.clone();
        async move { revoked.cancel() }
    };
    registry.add("revoke", revoke).unwrap();
    let call = || call_tool(&registry, &registry, "revoke", json!({}), Context::detached(()));
    let (first, second) = tokio::join!(call(), call());
    assert!(first.is_ok());
    assert_eq!(second, Err(Error::unknown_tool("revoke")));
}

#[tokio::test]
async fn prompts_resources_and_completions_obey_their_filters() {
    let prompts = Prompts::default().with_filter(may_use);
    prompts.add(Prompt::new("admin_plan"), |_, _| async { Ok("plan") }).unwrap();
    let resources = Resources::default().with_filter(may_use);
    resources.add(Resource::new("admin_log", "log"), |_| async { Ok("log") }).unwrap();
    let users = ResourceTemplate::new("admin_user/{id}", "user");
    resources.add_template(users, |_, _| async { Ok("user") }).unwrap();
    let (completions, plan) =
        (Completions::default().with_filter(may_use), CompletionTarget::Prompt("admin_plan"));
    completions.add(plan, "who", |_, _| async { Ok(Completion::new(["ada"])) }).unwrap();

    for (user, is_allowed) in [(User::Owner, true), (User::Guest, false)] {
        let context = || Context::detached(user);
        let suggested = completions.complete(CompletionRequest::new(plan, "who", ""), context());
        let reached = [
            !prompts.prompts(&user).await.unwrap().is_empty(),
            prompts.get_prompt("admin_plan", BTreeMap::new(), context()).await.is_ok(),
            !resources.resources(&user).await.unwrap().is_empty(),
            !resources.resource_templates(&user).await.unwrap().is_empty(),
            resources.read_resource("admin_log", context()).await.is_ok(),
            resources.read_resource("admin_user/1", context()).await.is_ok(),
            resources.watch_resource(&user, "admin_user/1").await.is_ok(),
            suggested.await.unwrap() == Completion::new(["ada"]),
        ];
        assert_eq!(reached, [is_allowed; 8], "{user:?}");
    }
}
