// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools that a service would have under settings that have not been applied.

use house_model::Kind;

use super::Service;
use crate::backend::Outline;
use crate::backends::{home_assistant, native, process};

/// The tools that `planned` would have, for `diff`, or `None` if there is no telling.
///
/// `stored` is the service of that slug as it is now. Nothing is started: a plan that has not been
/// applied must not run a command.
pub(crate) async fn preview_tools(
    planned: &house_model::Service,
    stored: Option<&Service>,
) -> Option<Vec<Outline>> {
    match &planned.kind {
        Kind::House(settings) => {
            let stored = stored.map(|stored| (&*stored.declared, stored.credentials().ok()));
            home_assistant::preview(planned, settings, stored).await
        }
        Kind::Process(settings) => Some(process::outlines(settings)),
        Kind::Native(settings) => Some(native::outlines(settings)),
        kind => {
            let same =
                stored.filter(|stored| unconfined(&stored.declared.kind) == unconfined(kind))?;
            let tools = same.backend().tools()?;
            let trusted = if planned.pin { Some(same.trusted()?) } else { None };
            // Where nothing is trusted yet, the first tools will be.
            let trusted = trusted.filter(|trusted| !trusted.0.is_empty());
            let shown = tools.iter().filter(|tool| trusted.is_none_or(|it| it.has_tool(tool)));
            Some(shown.map(|tool| Outline::clone(&tool.outline)).collect())
        }
    }
}

/// A server has the same tools in any sandbox.
fn unconfined(kind: &Kind) -> Kind {
    let mut kind = kind.clone();
    if let Kind::Stdio(stdio) = &mut kind {
        stdio.sandbox = None;
    }
    kind
}
