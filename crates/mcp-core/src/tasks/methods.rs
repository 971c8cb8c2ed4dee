// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a request becomes a task, and `tasks/get`, `tasks/update` and `tasks/cancel`.

use mcp_catalog::{Error, Peer};
use serde_json::json;

use super::EXTENSION;
use crate::Caller;
use crate::method::Method;
use crate::reply::Body;
use crate::request::Request;

impl<C: Caller> Request<C> {
    pub(crate) fn may_become_task(&self) -> bool {
        self.session.setup.tasks.is_some()
            && self.method == Method::CallTool
            && self.client_has_tasks()
    }

    pub(crate) fn become_task(&self) -> Result<(), Error> {
        let (Some(table), Method::CallTool) = (&self.session.setup.tasks, &self.method) else {
            let method = self.method.as_str();
            return Err(Error::internal(format!("this server has no tasks for `{method:.64}`")));
        };
        let slot = self.task.as_ref().ok_or_else(undeclared)?;
        if slot.state.get().is_none() {
            let state = table.add(self)?;
            slot.state.get_or_init(|| state);
            slot.started.cancel();
        }
        Ok(())
    }

    pub(crate) fn serve_task_method(&self) -> Result<Body, Error> {
        let table = self.session.setup.tasks.as_ref().ok_or_else(|| self.no_such_method())?;
        let id: String = self.param("taskId")?;
        if let Some(headers) = &self.headers {
            headers.check_name(&id)?;
        }
        if !self.client_has_tasks() {
            return Err(undeclared());
        }
        let task = table.find(&id, self.caller(), self.session.now())?;
        match self.method {
            Method::UpdateTask => task.receive_answers(self.param("inputResponses")?),
            Method::CancelTask => task.cancellation.cancel(),
            _ => return Ok(table.describe(&task)),
        }
        Ok(Body::default())
    }

    fn client_has_tasks(&self) -> bool {
        let declared = self.capabilities().get("extensions").and_then(|all| all.get(EXTENSION));
        self.revision.is_stateless() && declared.is_some_and(|settings| settings.is_object())
    }
}

fn undeclared() -> Error {
    Error::missing_capability(json!({"extensions": {EXTENSION: {}}}))
}
