// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What would happen to a call, and why. It takes the steps of a real call, up to the verdict.

use std::sync::Arc;

use hub_api::request::Explain;
use hub_api::{Error, Explanation, ExplanationFields, Result};
use mcp_catalog::{Object, ToolCall, ToolCatalog, ToolResult, ToolSpec};
use mcp_registry::Group;
use serde_json::Value;

use super::agent_tools::{AgentTools, CALL_TOOL, FIND_TOOLS};
use super::attempt::{Attempt, Given};
use super::catalog::granted_tools;
use super::judge::{Arguments, Case, Cause, Judgement, Subject, Verdict, judge};
use super::resolve::{Found, resolve_once_started};
use crate::backend::Masking;
use crate::base::Caller;

/// The arguments that the owner gave, as the tool's schema takes them.
enum Checked {
    None,
    Invalid(ToolResult),
    Valid(Object),
}

impl AgentTools {
    /// Changes nothing, and uses no approval up.
    pub(crate) async fn explain(&self, request: Explain) -> Result<Explanation> {
        let Explain { account, tool, arguments } = request;
        self.core().snapshot()?.require_account(&account)?;
        let caller = Caller { hook: Some(Arc::default()), ..Caller::new(&account) };
        let Some(spec) = self.own_tool(&caller, &tool).await? else {
            return self.explain_services_tool(&caller, &tool, arguments).await;
        };

        let checked = Checked::new(&spec, arguments);
        let judgement = judge(&Case {
            subject: if tool == FIND_TOOLS { Subject::FindTools } else { Subject::CallTool },
            arguments: match &checked {
                Checked::Invalid(answer) => Arguments::Invalid(answer),
                Checked::None | Checked::Valid(_) => Arguments::Unknown,
            },
            outage: None,
            has_too_many_calls: self.core().in_flight.is_full(&account),
        });
        let masking = self.core().masking(&*self.core().snapshot()?);
        let mut own = explanation(&caller, &tool, &judgement, &masking);

        if let (CALL_TOOL, Checked::Valid(mut fields), Verdict::Run) =
            (tool.as_str(), checked, &judgement.verdict)
        {
            let arguments = match fields.remove("arguments") {
                Some(Value::Object(arguments)) => arguments,
                _ => Object::new(),
            };
            let name = fields.get("name").and_then(Value::as_str).unwrap_or_default();
            let mut named = self.explain_services_tool(&caller, name, Some(arguments)).await?;
            own.reasons.append(&mut named.reasons);
            (named.tool, named.reasons) = (own.tool, own.reasons);
            return Ok(named);
        }
        Ok(own)
    }

    /// `find_tools` or `call_tool`, if `name` is one of them and the caller is shown them.
    async fn own_tool(&self, caller: &Caller, name: &str) -> Result<Option<Arc<ToolSpec>>> {
        if name != FIND_TOOLS && name != CALL_TOOL {
            return Ok(None);
        }
        let shown = self.tools(caller).await.map_err(|error| Error::Store(error.to_string()))?;
        Ok(shown.get(name).cloned())
    }

    async fn explain_services_tool(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Option<Object>,
    ) -> Result<Explanation> {
        let core = self.core();
        let (resolved, _) = resolve_once_started(core, caller, name).await?;
        let mut masking = core.masking(&resolved.snapshot);
        let mut checked = Checked::None;
        if let Found::Tool(target) = &resolved.found {
            if let Some(arguments) = &arguments {
                masking.arguments(arguments, &target.offered.argument_mask);
            }
            checked = Checked::new(&target.offered.exposed, arguments);
            // A masked value may have been inside a text that is now converted.
            if let Checked::Valid(arguments) = &checked {
                masking.arguments(arguments, &target.offered.argument_mask);
            }
        }

        let target = resolved.held_tool(caller);
        let attempt = Attempt {
            arguments: match &checked {
                Checked::None => Given::None,
                Checked::Invalid(answer) => Given::Invalid(answer),
                Checked::Valid(arguments) => Given::Valid(arguments),
            },
            has_too_many_calls: core.in_flight.is_full(caller.account()),
            ..Attempt::new(core, caller, name, &resolved, target)
        };
        let judged = attempt.judge().await;

        let mut answer = explanation(caller, name, &judged.judgement, &masking);
        answer.service = resolved.service().map(|service| service.slug().to_string());
        answer.summary =
            judged.assessment.summary.as_deref().and_then(|text| masking.summary(text));
        answer.suggest = judged.assessment.suggest.iter().map(|rule| masking.text(rule)).collect();
        answer.reasons = judged.masked_reasons(&masking);
        if let (Verdict::Ask(_), Some(target), Checked::Valid(arguments)) =
            (&judged.judgement.verdict, target, &checked)
        {
            let rule = judged.tool_rule(target, arguments, &mut masking);
            answer.suggest.extend(rule.map(|rule| rule.to_string()));
        }
        match &resolved.found {
            Found::Tool(tool) => {
                answer.capability = Some(judged.capability(&tool.offered).to_string());
                answer.risk = Some(judged.risk(&tool.offered));
                if target.is_some() && tool.offered.exposed.attachment::<Group>().is_some() {
                    answer
                        .reasons
                        .push("its service is on demand, so `find_tools` shows it".to_owned());
                }
            }
            Found::Undiscovered(_) => answer.reasons.push("its tools are not known".to_owned()),
            Found::Nothing if let Some(why) = resolved.why_held_back(caller, name) => {
                answer.reasons = vec![why];
            }
            Found::Nothing => {
                let tools = granted_tools(&resolved.snapshot, caller).unwrap_or_default();
                if let Some(nearest) =
                    authority::nearest(name, tools.iter().map(|tool| tool.name()))
                {
                    answer.reasons = vec![
                        masking.text(&format!("{}; did you mean `{nearest}`?", Cause::NoSuchTool)),
                    ];
                }
            }
        }
        Ok(answer)
    }
}

impl Checked {
    /// With no arguments, a tool that needs none is explained as a call, and any other in general.
    fn new(spec: &Arc<ToolSpec>, arguments: Option<Object>) -> Self {
        let were_given = arguments.is_some();
        match ToolCall::new(spec.clone(), arguments.unwrap_or_default().into()) {
            Ok(call) => Self::Valid(call.into_arguments()),
            Err(error) if were_given => Self::Invalid(ToolResult::error(error.to_string())),
            Err(_) => Self::None,
        }
    }
}

/// The verdict and its reasons, with nothing said of the tool.
fn explanation(
    caller: &Caller,
    tool: &str,
    judgement: &Judgement,
    masking: &Masking,
) -> Explanation {
    Explanation::from(ExplanationFields {
        account: caller.account().to_owned(),
        tool: tool.to_owned(),
        decision: judgement.decision(),
        reasons: judgement.reasons().iter().map(|reason| masking.text(reason)).collect(),
        service: None,
        capability: None,
        risk: None,
        summary: None,
        suggest: Vec::new(),
    })
}
