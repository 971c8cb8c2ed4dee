// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A call as one action for each entity that it names: by id, in a list, or by their area.

use std::collections::{BTreeMap, BTreeSet};

use authority::internal::joined;
use authority::{Risk, escape};
use mcp_catalog::{Object, ToolResult};
use serde_json::Value;

use super::filter::entities_at;
use super::offer::OfferedService;
use super::report::MAX_RESPONSE_CHARS;
use super::{Action, ActionError, Entity, House, list, states, wording};

pub(super) const AREA: &str = "area";
/// How many entities one call may act on. The owner must be able to read them all.
pub(super) const MAX_ENTITIES: usize = 50;

/// What one call would do. For Housekey's own crates only.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Plan {
    tool: String,
    actions: Vec<Action>,
    /// A line for each entity of the area that is left out.
    skipped: Vec<String>,
    /// Whether the call gave one id, rather than a list or an area.
    is_single: bool,
}

impl House {
    /// What calling `tool` would send now. For Housekey's own crates only.
    ///
    /// # Errors
    ///
    /// If any entity that it names cannot be worked, or it names none or too many.
    #[doc(hidden)]
    pub fn plan(&self, tool: &str, arguments: &Object) -> Result<Plan, ActionError> {
        let offer = self.offer(tool).ok_or_else(|| ActionError::UnknownTool(tool.to_owned()))?;
        let mut data = arguments.clone();
        let (ids, area) = (data.remove("entity_id"), data.remove(AREA));
        let is_single = ids.as_ref().is_some_and(Value::is_string);
        let mut plan = Plan { tool: tool.to_owned(), actions: vec![], skipped: vec![], is_single };
        match (ids, area) {
            (Some(ids), None) if !list(&ids).is_empty() => {
                let mut seen = BTreeSet::new();
                for (index, id) in list(&ids).iter().enumerate() {
                    let place =
                        if is_single { "entity_id".into() } else { format!("entity_id[{index}]") };
                    let entity = offer.target(id).ok_or(ActionError::Entity(place))?;
                    if seen.insert(entity.id()) {
                        plan.actions.push(self.action_on(&offer, entity, data.clone())?);
                    }
                }
            }
            (None, Some(Value::String(area))) => self.plan_area(&mut plan, &offer, &area, &data)?,
            _ => return Err(ActionError::NoTarget),
        }
        if plan.actions.len() > MAX_ENTITIES {
            return Err(ActionError::TooMany { limit: MAX_ENTITIES });
        }
        Ok(plan)
    }

    /// The caller did not choose an area's entities, so one that cannot be worked is left out.
    fn plan_area(
        &self,
        plan: &mut Plan,
        offer: &OfferedService<'_>,
        area: &str,
        data: &Object,
    ) -> Result<(), ActionError> {
        let area_of = |entity: &Entity| self.places.area_of(entity.id());
        let there = entities_at(self, area).unwrap_or_default();
        for entity in there.iter().filter_map(|entity| offer.target(&entity.id().into())) {
            let is_auxiliary = self.registered.get(entity.id()).is_some_and(|it| it.is_auxiliary);
            let why = match self.action_on(offer, entity, data.clone()) {
                // Its members may be elsewhere, and those that are here would be worked twice.
                _ if self.is_group(entity) => "is a group".to_owned(),
                // Home Assistant leaves these out of an area too.
                _ if is_auxiliary => "is hidden, or a device's setting".to_owned(),
                Ok(action) => {
                    plan.actions.push(action);
                    continue;
                }
                Err(ActionError::Unavailable(_)) => "is unavailable".to_owned(),
                Err(ActionError::Unsupported { field, .. }) => {
                    format!("does not support `{field}`")
                }
                Err(error) => return Err(error),
            };
            plan.skipped.push(format!("{} {why}", entity.id()));
        }
        plan.skipped.truncate(MAX_ENTITIES);
        match (plan.actions.is_empty(), plan.skipped.is_empty()) {
            (false, _) => Ok(()),
            (true, false) => Err(ActionError::AllSkipped(plan.skipped.clone())),
            (true, true) => {
                let areas = offer.targets.iter().filter_map(|entity| area_of(entity));
                let names: BTreeSet<_> =
                    areas.map(|area| escape(&area.name).into_owned()).collect();
                Err(ActionError::Area(names.into_iter().collect()))
            }
        }
    }
}

impl Plan {
    /// One for each entity. There is at least one.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// The arguments of a call for each entity alone.
    pub fn parts(&self) -> Vec<Object> {
        self.actions.iter().map(Action::arguments).collect()
    }

    /// The highest risk of any action.
    pub fn risk(&self) -> Risk {
        self.actions.iter().map(Action::risk).max().unwrap_or(Risk::Critical)
    }

    /// For the owner, with every entity named: "turn off Bed Light and Hall Light".
    pub fn summary(&self) -> String {
        let Some(first) = self.actions.first() else { return String::new() };
        let names: Vec<_> = self.actions.iter().map(|action| action.before.name()).collect();
        let phrase = wording::phrase(first.before.domain(), &first.service, &joined(&names, "and"));
        let state = |action: &Action| {
            let subject = if names.len() == 1 { "it" } else { action.before.name() };
            Some(format!("{subject} is {}", action.critical_state()?))
        };
        match self.actions.iter().filter_map(state).collect::<Vec<_>>() {
            states if states.is_empty() => phrase,
            states => format!("{phrase} while {}", joined(&states, "and")),
        }
    }

    /// Gives each action its entity's code from `secrets`, where it has a use for one.
    ///
    /// # Errors
    ///
    /// If an action needs a code and has none, or the caller gave one in place of a stored one.
    pub fn supply_codes(&mut self, secrets: &BTreeMap<String, String>) -> Result<(), ActionError> {
        for action in &mut self.actions {
            action.supply_code(secrets.get(action.before.id()).map(String::as_str))?;
        }
        Ok(())
    }

    /// The entities for which the caller gave a code, which may be a guess.
    pub fn guessed_at(&self) -> Vec<String> {
        let guesses = self.actions.iter().filter(|action| action.has_callers_code());
        guesses.map(|action| action.before.id().to_owned()).collect()
    }

    /// Why the owner must be asked whatever the settings say, if that is so.
    pub fn always_asks(&self) -> Option<String> {
        let with_code = self.actions.iter().filter(|action| action.stored_code.is_some());
        let ids: Vec<_> = with_code.map(|action| action.before.id()).collect();
        if !ids.is_empty() {
            return Some(format!("it uses the stored code of {}", joined(&ids, "and")));
        }
        let is_public = self.actions.iter().any(Action::publishes);
        is_public.then(|| "it saves under `www`, where anyone can fetch the file".to_owned())
    }

    /// The states that make the call critical, and whether it uses stored codes. An approval is tied
    /// to these as well as to the arguments. `None` if there are neither.
    pub fn circumstances(&self) -> Option<String> {
        let of = |action| (Action::critical_state(action), action.stored_code.is_some());
        let each: Vec<_> = self.actions.iter().map(of).collect();
        each.iter().any(|it| *it != (None, false)).then(|| serde_json::json!(each).to_string())
    }

    /// The same actions on `house` as it is now. The error is the answer to the call, if any of them
    /// has become impossible or riskier.
    pub fn renewed(&self, house: &House) -> Result<Self, ToolResult> {
        let mut actions = Vec::new();
        for judged in &self.actions {
            let now = house.action(&self.tool, &judged.arguments());
            let now = now.map_err(|error| ToolResult::error(error.to_string()))?;
            let state = now.critical_state();
            if now.risk() > judged.risk() || (state.is_some() && state != judged.critical_state()) {
                return Err(Self::overtaken());
            }
            actions.push(Action { stored_code: judged.stored_code.clone(), ..now });
        }
        Ok(Self { actions, ..self.clone() })
    }

    /// The answer to a call that is riskier now than when it was allowed.
    pub fn overtaken() -> ToolResult {
        ToolResult::error("the entity has just changed, so nothing was sent; call again")
    }

    /// The result of the call, from that of each action. It is an error if any of them is.
    pub fn report(&self, mut results: Vec<ToolResult>) -> ToolResult {
        if let Some(only) = results.pop_if(|_| self.is_single) {
            return only;
        }
        let share = MAX_RESPONSE_CHARS / results.len().max(1);
        let line = |result: &ToolResult| {
            states::shortened(&escape(&result.to_text().replace('\n', " ")), share)
        };
        let skipped = self.skipped.iter().map(|why| format!("Skipped: {why}."));
        let text = results.iter().map(line).chain(skipped).collect::<Vec<_>>().join("\n");
        if results.iter().any(ToolResult::is_error) {
            ToolResult::error(text)
        } else {
            ToolResult::text(text)
        }
    }
}
