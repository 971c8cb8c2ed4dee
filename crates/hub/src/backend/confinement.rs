// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a service's sandbox comes to on this machine.

use std::collections::BTreeMap;

use house_model::Kind;
use house_tools::env;
use sandbox::Policy;

use super::secret_or_variable;
use crate::base::{Config, network};

/// The policy of a service that has a sandbox and these secrets.
pub(crate) fn sandbox_policy(
    kind: &Kind,
    secrets: &BTreeMap<String, String>,
    config: &Config,
) -> Option<Policy> {
    let settings = kind.sandbox()?;
    let lookup = |name: &str| secret_or_variable(name, secrets);
    // A reference that is not set keeps the service down by itself.
    let expand =
        |(name, value): (&String, &String)| Some((name.clone(), env::expand(value, lookup).ok()?));
    // The later one counts, as it does when a child is started.
    let variables = match kind {
        Kind::Process(it) => {
            secrets.clone().into_iter().chain(it.env.iter().filter_map(expand)).collect()
        }
        Kind::Stdio(it) => it.env.iter().filter_map(expand).chain(secrets.clone()).collect(),
        _ => BTreeMap::new(),
    };
    let mut policy = house_runner::sandbox_policy(&settings, &variables, config.own_paths());
    if settings.network && matches!(kind, Kind::Stdio(_)) {
        allow_certificates(&mut policy);
    }
    Some(policy)
}

/// Lets a server read the certificates that its inherited variables name. The owner has not asked
/// for these paths, so one that the sandbox would refuse is left out.
fn allow_certificates(policy: &mut Policy) {
    for path in network::certificate_paths() {
        policy.read.push(path);
        if !policy.problems().is_empty() {
            policy.read.pop();
        }
    }
}
