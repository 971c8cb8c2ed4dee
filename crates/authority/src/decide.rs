// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The decision on one call.

use serde::{Deserialize, Serialize};

use crate::condition::has_parent_segment;
use crate::role::Role;
use crate::{ALL, Call, Family, Grant, Limit, Mode, Patterns, Reason, Roles, Selection};

/// Decides a request, given what the account holds on the service that it is for.
///
/// Grants are a union with no deny, and allow beats approval. A pattern that cannot answer matches
/// nothing. The cost depends on the granted roles alone.
///
/// It knows no arguments, so a role with `when` or `limit` covers no tool here, unless the facts are
/// about [any call](Facts::any_call). Use [`decide_call`] for those.
pub fn decide(grants: &[Grant], facts: &Facts<'_>) -> Decision {
    Search { facts, call: None, reasons: Vec::new() }.decide(grants)
}

/// Like [`decide`], for a call whose arguments are known.
pub fn decide_call(grants: &[Grant], facts: &Facts<'_>, call: &Call<'_>) -> Decision {
    Search { facts, call: Some(call), reasons: Vec::new() }.decide(grants)
}

/// What is known about a request, apart from its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    roles: &'a Roles,
    family: Family,
    name: &'a str,
    /// Set for a critical call: the tools that may make one without asking.
    unattended: Option<&'a Patterns>,
    coverage: Option<&'a Coverage>,
    entities: Option<(&'a Selection, &'a [String])>,
    is_any_call: bool,
}

impl<'a> Facts<'a> {
    /// A request for the tool, prompt or resource URI `name` of a service with these `roles`.
    pub fn new(roles: &'a Roles, family: Family, name: &'a str) -> Self {
        Self {
            roles,
            family,
            name,
            unattended: None,
            coverage: None,
            entities: None,
            is_any_call: false,
        }
    }

    /// A call of the tool that its service calls `name`.
    pub fn tool(roles: &'a Roles, name: &'a str) -> Self {
        Self::new(roles, Family::Tools, name)
    }

    /// The call is a critical one on the house, so it asks unless `unattended` lists the tool.
    #[must_use]
    pub fn critical(self, unattended: &'a Patterns) -> Self {
        Self { unattended: Some(unattended), ..self }
    }

    /// The call runs a shell line that rules cover this far.
    #[must_use]
    pub fn shell_line(self, coverage: &'a Coverage) -> Self {
        Self { coverage: Some(coverage), ..self }
    }

    /// The call names `entities`, and one role must stand for all of them. For [any call](Self::any_call)
    /// they are those that the tool works on, and one is enough.
    ///
    /// Without this, a role that has `entities` covers no particular call.
    #[doc(hidden)]
    #[must_use]
    pub fn on_entities(self, selection: &'a Selection, entities: &'a [String]) -> Self {
        Self { entities: Some((selection, entities)), ..self }
    }

    /// The question is whether some call of the tool could be made, as it is for a list of tools.
    /// So [`decide`] takes every `when` as met and every `limit` as unspent.
    #[must_use]
    pub fn any_call(self) -> Self {
        Self { is_any_call: true, ..self }
    }
}

/// Which prefix rules cover a shell line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The account's learned rules do, with no help from the file's. That counts in both modes.
    Learned {
        /// The rules that were used.
        rules: Vec<String>,
    },
    /// The file's rules do, alone or together with learned ones. That counts under an allow grant.
    Declared {
        /// The rules that were used. None, if the file trusts the service's sandbox with the line.
        rules: Vec<String>,
    },
    /// None do.
    Uncovered {
        /// Why not.
        reason: String,
    },
}

/// A verdict and what led to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// What happens to the request.
    pub verdict: Verdict,
    /// The steps to the verdict, in order. Never empty.
    pub reasons: Vec<Reason>,
    /// The limit that the call counts against if it runs. The caller does the counting.
    pub budget: Option<Budget>,
}

/// A role with a `limit`. Each call of an account under that role uses one turn of the limit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// The role's name.
    pub role: String,
    /// Its limit.
    pub limit: Limit,
}

/// What happens to a request, ordered from least to most permissive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It is refused.
    Deny,
    /// It waits for the owner.
    Ask,
    /// It runs.
    Allow,
}

/// The search for the grant that covers a request.
struct Search<'a> {
    facts: &'a Facts<'a>,
    call: Option<&'a Call<'a>>,
    reasons: Vec<Reason>,
}

/// A grant that covers the request, if it has a turn left.
struct Match<'a> {
    grant: &'a Grant,
    /// `None`, like the role, for `all`.
    pattern: Option<&'a str>,
    /// Set for a tool only: nothing narrows a prompt or a resource.
    role: Option<&'a Role>,
}

impl<'a> Search<'a> {
    fn decide(mut self, grants: &'a [Grant]) -> Decision {
        let Facts { family, name, .. } = *self.facts;
        if family == Family::Resources && has_parent_segment(name) {
            return self.deny(Reason::ParentSegment);
        }
        let Some(found) = self.find(grants) else {
            return self.deny(Reason::NotGranted);
        };
        let Match { grant, pattern, role } = found;
        let pattern = pattern.map(str::to_owned);
        self.reasons.push(Reason::Granted { grant: grant.clone(), pattern });
        if grant.mode == Mode::Approval && family != Family::Tools {
            return self.deny(Reason::CannotAsk);
        }

        let mut budget = None;
        if let Some(role) = role.filter(|_| self.call.is_some()) {
            if let Some(when) = &role.when {
                self.reasons.push(Reason::ConditionsMet { conditions: when.words().clone() });
            }
            if let Some(limit) = role.limit {
                self.reasons.push(Reason::Counted(limit));
                budget = Some(Budget { role: grant.role.clone(), limit });
            }
        }
        let verdict = self.weigh_call(grant.mode);
        Decision { verdict, reasons: self.reasons, budget }
    }

    fn deny(mut self, reason: Reason) -> Decision {
        self.reasons.push(reason);
        Decision { verdict: Verdict::Deny, reasons: self.reasons, budget: None }
    }

    /// An allow grant with no limit comes first, so that no turn is spent needlessly.
    fn find(&mut self, grants: &'a [Grant]) -> Option<Match<'a>> {
        let mut limited = Vec::new();
        for grant in grants.iter().filter(|grant| grant.mode == Mode::Allow) {
            match self.try_grant(grant) {
                Some(found) if found.limit().is_none() => return Some(found),
                Some(found) => limited.push(found),
                None => {}
            }
        }
        if let Some(found) = limited.into_iter().find(|found| self.has_turn(found)) {
            return Some(found);
        }
        let mut for_approval = grants.iter().filter(|grant| grant.mode == Mode::Approval);
        for_approval.find_map(|grant| self.try_grant(grant).filter(|found| self.has_turn(found)))
    }

    /// Notes why a role that matches the name does not cover the request after all.
    fn try_grant(&mut self, grant: &'a Grant) -> Option<Match<'a>> {
        let Facts { roles, family, name, .. } = *self.facts;
        if grant.role == ALL {
            return Some(Match { grant, pattern: None, role: None });
        }
        let role = roles.get(&grant.role)?;
        let pattern = role.patterns(family).iter().find(|pattern| {
            let answer = pattern.try_match(name);
            answer.unwrap_or_else(|error| {
                self.reasons.push(Reason::PatternFailed(error));
                false
            })
        });
        let pattern = Some(pattern?.as_str());
        if family != Family::Tools {
            return Some(Match { grant, pattern, role: None });
        }

        let of_entities = self.entity_obstacle(grant, role);
        let obstacle = match (role.exception_for(name), &role.when, self.call) {
            (Some(exception), ..) => {
                let pattern = exception.as_str().to_owned();
                Some(Reason::Excepted { grant: grant.clone(), pattern })
            }
            _ if of_entities.is_some() => of_entities,
            (None, Some(when), Some(call)) => (when.check(call).err())
                .map(|unmet| Reason::ConditionsUnmet { grant: grant.clone(), unmet }),
            (None, Some(_), None) if !self.facts.is_any_call => {
                Some(Reason::CallUnknown { grant: grant.clone() })
            }
            _ => None,
        };
        let Some(obstacle) = obstacle else {
            return Some(Match { grant, pattern, role: Some(role) });
        };
        self.reasons.push(obstacle);
        None
    }

    fn entity_obstacle(&self, grant: &Grant, role: &Role) -> Option<Reason> {
        let Facts { entities, is_any_call, .. } = *self.facts;
        let Some((selection, entities)) = entities else {
            let is_unknown = role.entities.is_some() && !is_any_call;
            return is_unknown.then(|| Reason::CallUnknown { grant: grant.clone() });
        };
        let mut selected = match selection.get(&grant.role) {
            Some(selected) => entities.iter().map(|id| selected.contains(id)),
            None => {
                return role.entities.as_ref().map(|_| Reason::NoEntity { grant: grant.clone() });
            }
        };
        if is_any_call {
            (!selected.any(|it| it)).then(|| Reason::NoEntity { grant: grant.clone() })
        } else {
            (!selected.all(|it| it)).then(|| Reason::OtherEntity { grant: grant.clone() })
        }
    }

    fn has_turn(&mut self, found: &Match<'_>) -> bool {
        let Some(limit) = found.limit() else { return true };
        let grant = found.grant.clone();
        let obstacle = match self.call.map(|call| call.next_turn) {
            None if self.facts.is_any_call => return true,
            None | Some(None) => Reason::CallUnknown { grant },
            Some(Some(next_turn)) => match next_turn(&grant.role, limit) {
                Some(next_turn) => Reason::Spent { grant, limit, next_turn },
                None => return true,
            },
        };
        self.reasons.push(obstacle);
        false
    }

    /// Applies the facts of this very call to the mode that its tool is granted in.
    fn weigh_call(&mut self, mode: Mode) -> Verdict {
        let Facts { name, unattended, coverage, .. } = *self.facts;
        let mut asks = mode == Mode::Approval;
        match coverage {
            None if asks && unattended.is_none() => asks = !self.is_learned(),
            None => {}
            Some(Coverage::Declared { rules }) if asks && rules.is_empty() => {
                self.reasons.push(Reason::TrustNeedsAllow);
            }
            Some(Coverage::Declared { .. }) if asks => {
                self.reasons.push(Reason::DeclaredRulesNeedAllow);
            }
            Some(coverage) => {
                asks = matches!(coverage, Coverage::Uncovered { .. });
                self.reasons.push(Reason::Line(coverage.clone()));
            }
        }
        match unattended.map(|unattended| unattended.find(name)) {
            Some(None) => {
                asks = true;
                self.reasons.push(Reason::Critical);
            }
            Some(Some(pattern)) if !asks => {
                self.reasons.push(Reason::Unattended { pattern: pattern.as_str().to_owned() });
            }
            _ => {}
        }
        if asks { Verdict::Ask } else { Verdict::Allow }
    }

    fn is_learned(&mut self) -> bool {
        let Some(call) = self.call else { return false };
        let mut rules = call.learned.iter();
        let rule = rules.find(|rule| rule.covers(self.facts.name, call));
        self.reasons.extend(rule.map(|rule| Reason::Learned { rule: rule.to_string() }));
        rule.is_some()
    }
}

impl Match<'_> {
    fn limit(&self) -> Option<Limit> {
        self.role?.limit
    }
}
