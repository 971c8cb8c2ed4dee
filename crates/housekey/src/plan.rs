// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A plan as people and scripts see it: its steps, then what they do to access.

mod access;
mod fields;
mod steps;

use house_model::State;
use hub::AccessChange;
use hub_api::request::PreviewAccess;
use planner::Plan;
use serde::Serialize;
use wording::count;

use crate::app::App;
use crate::failure::Result;
use crate::file;
use crate::output::style;

/// With serde, `{steps, warnings, errors, access}`.
#[derive(Serialize)]
pub(crate) struct Preview<'a> {
    #[serde(skip)]
    state: &'a State,
    #[serde(flatten)]
    plan: &'a Plan,
    access: Vec<AccessChange>,
}

impl<'a> Preview<'a> {
    /// For a plan against the store. The hub adds what it knows of other servers' tools.
    pub(crate) async fn of_store(app: &App, state: &'a State, plan: &'a Plan) -> Result<Self> {
        let access = if plan.steps.is_empty() {
            Vec::new()
        } else {
            app.admin(PreviewAccess { steps: file::steps_of(plan) }).await?
        };
        Ok(Self { state, plan, access })
    }

    /// For a plan against a state alone.
    pub(crate) async fn offline(state: &'a State, plan: &'a Plan) -> Self {
        let changes: Vec<_> = plan.steps.iter().map(|step| step.change.clone()).collect();
        Self { state, plan, access: hub::access_change(state, &changes).await }
    }

    pub(crate) fn render(&self, every_entity: bool) -> String {
        if self.plan.steps.is_empty() {
            if !self.plan.errors.is_empty() {
                return String::new();
            }
            return format!("{} The state matches the file.", style::good("No changes."));
        }
        let access = access::render(&self.access, every_entity);
        let sections = [steps::render(&self.plan.steps, self.state), access];
        format!("{}\n\n{}", sections.map(|lines| lines.join("\n")).join("\n\n"), self.totals())
    }

    fn totals(&self) -> String {
        let (mut added, mut changed, mut deleted) = (0, 0, 0);
        for step in &self.plan.steps {
            match steps::Sign::of(&step.change, self.state) {
                steps::Sign::Add => added += 1,
                steps::Sign::Change => changed += 1,
                steps::Sign::Remove => deleted += 1,
            }
        }
        let totals = format!("{added} to add, {changed} to change, {deleted} to remove.");
        let line = format!("{} {totals}", style::bold("Plan:"));
        match self.plan.steps.iter().filter(|step| step.destructive).count() {
            0 => line,
            some => {
                format!("{line} {}", style::bad(format!("{}.", count(some, "destructive step"))))
            }
        }
    }
}
