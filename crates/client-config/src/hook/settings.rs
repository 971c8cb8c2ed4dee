// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Adding Housekey's hooks to a client's JSON file and taking them out, while all else stays.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{HookClient, Moment, command};
use crate::Client;
use crate::edit::{ENTRY_NAME, object_at, property, set};
use crate::entries::{content, json_error, json_options};
use crate::remove::{as_input, is_empty_container};
use crate::restrictions::texts;

/// `text` with a hook for each of the client's events. An earlier one keeps its place, by which Codex
/// remembers the hooks that it trusts, and its other settings.
pub(super) fn with_hooks(
    client: HookClient,
    text: &str,
    handler: impl Fn(Moment) -> Vec<(&'static str, Value)>,
) -> Result<String, String> {
    let before = json_content(text)?;
    if before.get("hooks").is_some_and(|hooks| !hooks.is_object() && !hooks.is_null()) {
        return Err("its `hooks` is not a table".to_owned());
    }
    if has_handwritten(text) {
        // To add another would have each call judged twice.
        return Err("a command that `connect` did not write runs `housekey hook`; remove that \
                    command, or go on editing it yourself"
            .to_owned());
    }
    let root = CstRootNode::parse(text, &json_options()).map_err(json_error)?;
    let file = root.object_value_or_set();
    if client == HookClient::Cursor && before.get("version").is_none() {
        set(&file, "version", CstInputValue::Number("1".to_owned()));
    }
    let hooks = object_at(&file, "hooks");
    for &(event, moment) in client.events() {
        let added = || hooks.append(event, CstInputValue::Array(Vec::new()));
        let list = property(&hooks, event).unwrap_or_else(added).array_value();
        let list = list.ok_or_else(|| format!("its `hooks.{event}` is not a list"))?;
        let wanted = handler(moment);
        let mut earlier = own_handlers(&list).into_iter();
        let Some(first) = earlier.next() else {
            let fields = wanted.iter().map(|(key, value)| ((*key).to_owned(), as_input(value)));
            let mut item = CstInputValue::Object(fields.collect());
            if client != HookClient::Cursor {
                let group = ("hooks".to_owned(), CstInputValue::Array(vec![item]));
                item = CstInputValue::Object(vec![group]);
            }
            list.append(item);
            continue;
        };
        let written = json_content(&first.handler.to_string())?;
        for (key, value) in wanted.iter().filter(|(key, value)| written.get(key) != Some(value)) {
            set(&first.handler, key, as_input(value));
        }
        earlier.for_each(Own::remove);
    }
    // The client would not start with a file that does not parse.
    let edited = root.to_string();
    json_content(&edited).map(|_| edited)
}

/// `text` without Housekey's hooks, and without the lists that held nothing else.
pub(crate) fn without_hooks(text: &str) -> Result<String, String> {
    json_content(text)?;
    let root = CstRootNode::parse(text, &json_options()).map_err(json_error)?;
    let Some(hooks) = root.object_value().and_then(|file| property(&file, "hooks")) else {
        return Ok(text.to_owned());
    };
    let mut has_changed = false;
    for event in hooks.object_value().iter().flat_map(CstObject::properties) {
        let Some(list) = event.array_value() else { continue };
        let own = own_handlers(&list);
        if !own.is_empty() {
            has_changed = true;
            own.into_iter().for_each(Own::remove);
            if is_empty_container(&list) {
                event.remove();
            }
        }
    }
    if has_changed && hooks.value().is_some_and(|table| is_empty_container(&table)) {
        hooks.remove();
    }
    let edited = root.to_string();
    json_content(&edited).map(|_| edited)
}

/// Each hook's command in these settings, with the matcher that it stands under.
fn commands(text: &str) -> Vec<(String, Option<String>)> {
    let settings = json_content(text).unwrap_or_default();
    let events = settings.get("hooks").and_then(Value::as_object).into_iter().flatten();
    let text_at = |it: &Value, key| it.get(key).and_then(Value::as_str).map(str::to_owned);
    let mut all = Vec::new();
    for item in events.filter_map(|(_, list)| list.as_array()).flatten() {
        let group = item.get("hooks").and_then(Value::as_array).into_iter().flatten();
        let commands = group.chain([item]).filter_map(|handler| text_at(handler, "command"));
        all.extend(commands.map(|command| (command, text_at(item, "matcher"))));
    }
    all
}

/// The words of each hook that `connect` wrote.
pub(super) fn installed(text: &str) -> Vec<Vec<String>> {
    commands(text).iter().filter_map(|(command, _)| command::own_words(command)).collect()
}

/// Whether a command of the user's own runs the hook.
pub(super) fn has_handwritten(text: &str) -> bool {
    commands(text).iter().any(|(command, _)| command::is_handwritten(command))
}

/// A matcher that keeps some tools from Housekey's hook.
pub(super) fn narrow_matcher(text: &str) -> Option<String> {
    let own = commands(text).into_iter().filter(|(it, _)| command::own_words(it).is_some());
    own.filter_map(|(_, matcher)| matcher).find(|it| !matches!(it.as_str(), "" | "*" | ".*"))
}

/// The key with which these settings of `client` turn Housekey's hook off.
pub(super) fn switch_that_is_off(client: Client, text: &str) -> Option<&'static str> {
    let settings = content(client, text).ok()?;
    let is = |pointer, value: bool| settings.pointer(pointer).is_some_and(|it| *it == value);
    let is_listed = texts(settings.pointer("/hooksConfig/disabled")).any(|it| it == ENTRY_NAME);
    let switches = [
        ("`disableAllHooks`", is("/disableAllHooks", true)),
        ("`hooksConfig.enabled`", is("/hooksConfig/enabled", false)),
        ("`housekey` in `hooksConfig.disabled`", is_listed),
        ("`features.hooks`", is("/features/hooks", false)),
    ];
    switches.into_iter().find_map(|(key, is_off)| is_off.then_some(key))
}

fn json_content(text: &str) -> Result<Value, String> {
    content(Client::ClaudeCode, text)
}

/// One of Housekey's hooks in an event's list.
struct Own {
    handler: CstObject,
    /// The item of the list that holds it, and that item's hooks. Cursor has no such groups.
    group: Option<(CstObject, CstArray)>,
}

impl Own {
    fn remove(self) {
        self.handler.remove();
        if let Some((group, _)) = self.group.filter(|(_, handlers)| is_empty_container(handlers)) {
            group.remove();
        }
    }
}

fn own_handlers(list: &CstArray) -> Vec<Own> {
    let objects =
        |list: &CstArray| Vec::from_iter(list.elements().iter().filter_map(CstNode::as_object));
    let mut all = Vec::new();
    for item in objects(list) {
        let Some(handlers) = property(&item, "hooks").and_then(|it| it.array_value()) else {
            all.push(Own { handler: item, group: None });
            continue;
        };
        let group = Some((item, handlers.clone()));
        all.extend(
            objects(&handlers).into_iter().map(|handler| Own { handler, group: group.clone() }),
        );
    }
    all.retain(|it| {
        let command = property(&it.handler, "command").and_then(|it| it.value()?.as_string_lit());
        command
            .and_then(|it| it.decoded_value().ok())
            .is_some_and(|it| command::own_words(&it).is_some())
    });
    all
}
