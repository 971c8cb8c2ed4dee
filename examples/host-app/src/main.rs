// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A shopping list, served over stdio.

use std::sync::Arc;

use mcp_core::Server;
use mcp_registry::{Command, Json, Registry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Item {
    /// What to buy
    name: String,
    /// How many
    #[schemars(range(min = 1))]
    count: u32,
}

#[derive(Clone, Default, JsonSchema, Serialize)]
struct List {
    items: Vec<Item>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let list = Arc::new(Mutex::new(List::default()));
    let tools = Registry::new();

    let shared = list.clone();
    tools.add(Command::new("add").description("Adds to the list"), move |item: Item| {
        let list = shared.clone();
        async move {
            list.lock().await.items.push(item);
            "added"
        }
    })?;
    tools.add(Command::new("show").description("Shows the list").read_only(), move || {
        let list = list.clone();
        async move { Json(list.lock().await.clone()) }
    })?;

    let server = Server::builder("shopping", "1.0.0", tools.clone(), tools).build();
    Ok(mcp_transport_stdio::serve(server, ()).await?)
}
