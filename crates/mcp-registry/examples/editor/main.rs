// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A scene editor that uses every command option: `cargo run --example editor PROJECT USER_FOLDER`.

mod editor;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use mcp_core::Server;
use mcp_registry::{BoxError, Call, Command, Group, RegisterError, Registry, Root, Version};
use serde_json::json;

use crate::editor::Editor;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let [_, project, user] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: editor PROJECT USER_FOLDER".into());
    };
    let tools = commands(project.as_ref(), user.as_ref())?;
    mcp_transport_stdio::serve(server(&tools), ()).await?;
    tools.drained().await;
    Ok(())
}

fn server(tools: &Registry) -> Server {
    Server::builder("editor", "4.3.1", tools.clone(), tools.clone()).build()
}

fn commands(project: &Path, user: &Path) -> Result<Registry, BoxError> {
    let editor = Arc::new(Editor::default());
    let has_scene = editor.clone();
    let tools = Registry::builder()
        .host_version(Version::new(4, 3, 1))
        .active_context(move || has_scene.is_open())
        .project_root(Root::new(project)?.scheme("res").reserve(".editor"))
        .user_root(Root::new(user)?.scheme("user"))
        .queue_limit(32)
        .open_group("nodes")
        .build();

    // The one command that works with no scene. The others get NO_CONTEXT until it has run.
    let open = Command::new("scene_open")
        .description("Opens a scene, or starts one if the file does not exist")
        .context_independent()
        .exclusive()
        .guard_project_path("path")
        .success_hint("Call node_list to see what it holds.");
    tools.add(open, with(&editor, Editor::open))?;
    let save = Command::new("scene_save").description("Writes the scene to its file").idempotent();
    tools.add(save, with(&editor, Editor::save))?;

    // This group is open from the start. The others are found with find_tools.
    let nodes = Group::new("nodes").description("The things in a scene");
    let list = Command::new("node_list").description("Names every node").read_only();
    tools.add(list.group(nodes.clone()), with(&editor, Editor::list))?;
    let add = Command::new("node_add")
        .description("Adds a node")
        .success_hint("Call scene_save to keep it.");
    tools.add(add.group(nodes.clone()), with(&editor, Editor::add))?;
    let delete =
        Command::new("node_delete").description("Deletes a node").destructive().idempotent();
    tools.add(delete.group(nodes), with(&editor, Editor::delete))?;

    let lighting =
        Group::new("lighting").description("Precomputed light").keywords(["shadow", "lightmap"]);
    let bake = Command::new("light_bake").description("Lights each node in turn").group(lighting);
    let bake = bake.cancellable().timeout(Duration::from_secs(120));
    tools.add(bake.clone().min_host_version("4.2"), with(&editor, Editor::bake))?;
    // Out of range, so it is left out, and its name does not clash.
    tools
        .add(bake.max_host_version("4.1"), || async { Err::<(), _>("this version cannot bake") })?;

    // A read that must see no edit half done.
    let export = Command::new("scene_export")
        .description("Returns the scene under a header from the user's folder")
        .read_only()
        .exclusive()
        .guard_user_path("path")
        .group(Group::new("export").keywords(["share", "print"]));
    tools.add(export, with(&editor, Editor::export))?;

    let registry = tools.clone();
    let toggle = Command::new("plugin_toggle").description("Turns the dice plug-in on or off");
    tools
        .add(toggle.context_independent(), move || std::future::ready(toggle_plugin(&registry)))?;
    Ok(tools)
}

/// Commands can come and go while serving. Clients hear that the list changed.
fn toggle_plugin(tools: &Registry) -> Result<&'static str, RegisterError> {
    if tools.remove("dice_roll") {
        return Ok("off");
    }
    let sides = json!({"type": "integer", "minimum": 1, "maximum": 100, "default": 6});
    let roll = Command::extension("dice_roll", "Rolls a die")
        .input_schema(json!({"type": "object", "properties": {"sides": sides}}))
        .read_only()
        .context_independent();
    tools.add_raw(roll, |arguments, _| async move {
        arguments
            .get("sides")
            .and_then(|sides| sides.as_u64())
            .map(|sides| fastrand::u64(1..=sides).to_string())
            .ok_or("`sides` must be whole")
    })?;
    Ok("on")
}

/// Makes a handler of a method.
fn with<A, R>(
    editor: &Arc<Editor>,
    method: fn(Arc<Editor>, A, Call) -> R,
) -> impl Fn(A, Call) -> R + use<A, R> {
    let editor = editor.clone();
    move |arguments, call| method(editor.clone(), arguments, call)
}
