// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey call`

use std::io;
use std::sync::Mutex;

use authority::escape_lines;
use client_config::without_bom;
use mcp_catalog::{Content, ErrorKind, Progress, ToolResult};
use serde_json::{Map, Value, json};

use crate::app::App;
use crate::failure::{Exit, Failure, Result};
use crate::file::FileOption;
use crate::output::{self, style};
use crate::signal;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    request: Request,

    #[command(flatten)]
    file: FileOption,
}

/// A call, as `call` and `explain` take it.
#[derive(clap::Args)]
pub(super) struct Request {
    /// The account that calls
    #[arg(long = "as", value_name = "ACCOUNT")]
    pub(super) account: String,

    /// The tool, as `tools` lists it
    pub(super) tool: String,

    /// Its arguments as a JSON object, or `-` to read them from stdin
    #[arg(value_name = "JSON")]
    arguments: Option<String>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let arguments = Value::Object(self.request.arguments()?.unwrap_or_default());
        let Request { account, tool, .. } = &self.request;
        self.file.ensure_applied(app).await?;
        let caller = app.caller(account)?;
        let call = app.hub()?.call(&caller, tool, arguments, progress_notes());
        let answer = signal::unless_stopped(call).await?;
        let is_unknown = answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::UnknownTool);
        let result = answer.unwrap_or_else(|error| ToolResult::error(error.message()));

        if app.options.json {
            output::json(&result)?;
            return if result.is_error() { Err(Exit::Failed.into()) } else { Ok(()) };
        }
        if !result.is_error() {
            return output::verbatim(&render(&result));
        }
        // The result's own text is written for a model, so a person gets other advice.
        if let Some(id) = result.meta("housekey/approval").and_then(|it| it.get("id")?.as_str()) {
            let approve = app.suggest(&format!("approve {id}"));
            return Err(Failure::new("the call needs your approval, and has not run")
                .help(format!("run {approve}, then repeat the call")));
        }
        let failure = Failure::new(render(&result).trim_end());
        let explain = app.suggest(&format!("explain --as {account} {tool}"));
        Err(if is_unknown { failure.help(format!("{explain} says why")) } else { failure })
    }
}

impl Request {
    /// No error quotes the arguments, which may hold a secret.
    pub(super) fn arguments(&self) -> Result<Option<Map<String, Value>>> {
        let text = match self.arguments.as_deref() {
            None => return Ok(None),
            Some("-") => &io::read_to_string(io::stdin())
                .map_err(|cause| Failure::usage(format!("cannot read stdin: {cause}")))?,
            Some(text) => text,
        };
        let problem = match serde_json::from_str(without_bom(text)) {
            Ok(Value::Object(object)) => return Ok(Some(object)),
            Ok(_) => "the arguments are not a JSON object".to_owned(),
            Err(cause) => format!("the arguments are not JSON: {cause}"),
        };
        Err(Failure::usage(problem)
            .help(r#"quote them as one word, as in '{"path": "README.md"}'"#))
    }
}

/// Notes each message once, however often it is repeated to keep a client waiting.
fn progress_notes() -> impl Fn(Progress) + Send + Sync {
    let last = Mutex::new(String::new());
    move |progress| {
        if let (Some(message), Ok(mut last)) = (progress.message, last.lock())
            && *last != message
        {
            output::note(style::dim(&message));
            *last = message;
        }
    }
}

fn render(result: &ToolResult) -> String {
    if let ([], Some(structured)) = (result.content(), result.structured_content()) {
        return escape_lines(&format!("{structured:#}")).into_owned();
    }
    let mut text = String::new();
    for block in result.content() {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &render_block(block);
    }
    text
}

fn render_block(block: &Content) -> String {
    if let Some(text) = block.as_text() {
        return text.to_owned();
    }
    let fields = json!(block);
    let field = |pointer| fields.pointer(pointer).and_then(Value::as_str);
    if let Some(text) = field("/resource/text") {
        return text.to_owned();
    }
    let about = ["/uri", "/resource/uri", "/mimeType"].into_iter().find_map(field);
    format!("[{} {}; --json has it whole]", block.kind(), about.unwrap_or("content"))
}
