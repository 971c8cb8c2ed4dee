// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The server that the official conformance suite expects: `cargo run --example conformance ADDR`.
//!
//! The names of tools, prompts, resources and questions are the suite's.

mod library;
mod questions;
mod tasks;
mod tools;

use axum::serve::ListenerExt;
use mcp_core::{Server, Tasks};
use mcp_registry::{BoxError, Command, Registry};
use mcp_transport_http::Endpoint;
use tokio::net::TcpListener;

/// One grey pixel.
const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\
    \x08\0\0\0\0\x3a\x7e\x9bU\0\0\0\x0aIDATx\x9cch\0\0\0\
    \x82\0\x81w\xcdr\xb6\0\0\0\0IEND\xaeB\x60\x82";

/// Two samples of silence.
const WAV: &[u8] = b"RIFF\x26\0\0\0WAVEfmt\x20\x10\0\0\0\x01\0\x01\0\
    \x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data\x02\0\0\0\x80\x80";

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let address =
        std::env::args().nth(1).ok_or("usage: conformance ADDR, such as 127.0.0.1:3000")?;

    let (registry, prompts) = (Registry::new(), library::prompts()?);
    tools::add_content(&registry)?;
    tools::add_reports(&registry)?;
    tools::add_schemas(&registry)?;
    tools::add_changes(&registry, &prompts)?;
    questions::add_forms(&registry)?;
    questions::add_rounds(&registry)?;
    tasks::add(&registry)?;
    let server =
        Server::builder("conformance", env!("CARGO_PKG_VERSION"), registry.clone(), registry)
            .prompts(prompts)
            .resources(library::resources()?)
            .completer(library::completions()?)
            .tasks(Tasks::new())
            .logging()
            .build();

    let listener = TcpListener::bind(address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let app = axum::Router::new().route_service("/mcp", Endpoint::new(server));
    Ok(axum::serve(listener, app).await?)
}

fn read_only(name: &str, description: &str) -> Command {
    Command::new(name).description(description).read_only()
}
