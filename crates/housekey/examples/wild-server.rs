// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A stdio MCP server with the habits of those in the wild, for the tests of upstreams.
//!
//! It speaks 2025-06-18 only, prints a banner, pages its tools and has names that clash once
//! cleaned. Each line that it reads is appended to the file named by its first argument.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::process::{Command, Stdio};
use std::{env, fs, process};

use serde_json::{Value, json};

const LONG_NAME: &str = "a_name_of_sixty_three_characters_which_no_client_would_take_now";

struct Server {
    tools: Vec<&'static str>,
    /// The calls that wait for an answer, by the id of their question.
    asking: HashMap<String, Value>,
}

fn main() -> io::Result<()> {
    let path = env::args().nth(1).ok_or(io::ErrorKind::InvalidInput)?;
    let mut log = fs::OpenOptions::new().create(true).append(true).open(path)?;
    println!("wild-server is ready");
    let tools = ["echo", "a.b", "a_b", LONG_NAME, "env", "ask", "hang", "crash", "grow", "spawn"];
    let mut server = Server { tools: tools.into(), asking: HashMap::new() };
    for line in io::stdin().lock().lines() {
        let line = line?;
        log.write_all(format!("{line}\n").as_bytes())?;
        server.handle(&serde_json::from_str(&line)?)?;
    }
    Ok(())
}

impl Server {
    fn handle(&mut self, message: &Value) -> io::Result<()> {
        let (id, params) = (&message["id"], &message["params"]);
        let result = match message["method"].as_str() {
            None => {
                if let Some(call) = id.as_str().and_then(|id| self.asking.remove(id)) {
                    send(json!({"id": call, "result": text(&message["result"])}));
                }
                return Ok(());
            }
            Some(_) if id.is_null() => return Ok(()),
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "serverInfo": {"name": "wild", "version": "0"},
                "capabilities": {"tools": {"listChanged": true}, "prompts": {}, "resources": {}},
            }),
            Some("tools/list") => self.page(params["cursor"].is_null()),
            Some("tools/call") => match self.call(id, params)? {
                Some(result) => result,
                None => return Ok(()),
            },
            Some("prompts/list") => json!({"prompts": [{"name": "open.day"}, {"name": "private"}]}),
            Some("prompts/get") => json!({"messages": [], "description": params["name"]}),
            Some("resources/list") => json!({"resources": [
                {"uri": "wild://open/a", "name": "a"},
                {"uri": "wild://private/b", "name": "b"},
            ]}),
            Some("resources/read") => json!({"contents": [{"uri": params["uri"], "text": "wild"}]}),
            Some("completion/complete") => {
                json!({"completion": {"values": [params.pointer("/ref/name")]}})
            }
            Some(_) => {
                send(json!({"id": id, "error": {"code": -32601, "message": "no such method"}}));
                return Ok(());
            }
        };
        send(json!({"id": id, "result": result}));
        Ok(())
    }

    fn page(&self, is_first: bool) -> Value {
        let schema =
            json!({"type": "object", "properties": {"count": {"type": "integer", "default": 1}}});
        let describe = |name| json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": true}, "future": 1});
        let (first, second) = self.tools.split_at(3);
        let mut tools: Vec<_> =
            if is_first { first } else { second }.iter().map(describe).collect();
        tools.push(json!({"name": "broken", "inputSchema": {"type": "array"}}));
        // The last page repeats its own cursor.
        json!({"tools": tools, "nextCursor": "second"})
    }

    fn call(&mut self, id: &Value, params: &Value) -> io::Result<Option<Value>> {
        if let Some(token) = params["_meta"].get("progressToken") {
            let progress = json!({"progressToken": token, "progress": 1});
            send(json!({"method": "notifications/progress", "params": progress}));
        }
        Ok(Some(match params["name"].as_str().unwrap_or_default() {
            "env" => text(&env::vars().collect()),
            "ask" => {
                let form = json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
                let question = format!("question-{id}");
                send(json!({"id": question, "method": "elicitation/create", "params": form}));
                self.asking.insert(question, id.clone());
                return Ok(None);
            }
            "hang" => return Ok(None),
            "crash" => process::exit(3),
            "grow" => {
                self.tools.extend(["grown", "hidden"]);
                send(json!({"method": "notifications/tools/list_changed"}));
                text(&Value::Null)
            }
            "spawn" => {
                let mut sleep = Command::new("sleep");
                let child = sleep.arg("600").stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
                text(&json!([process::id(), child.id()]))
            }
            _ => json!({"content": [], "received": params}),
        }))
    }
}

fn text(value: &Value) -> Value {
    json!({"content": [{"type": "text", "text": value.to_string()}]})
}

fn send(mut message: Value) {
    if let Some(fields) = message.as_object_mut() {
        fields.insert("jsonrpc".to_owned(), "2.0".into());
    }
    println!("{message}");
}
