// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a client must know to start Housekey for an account.

use std::collections::BTreeSet;
use std::time::Duration;

use house_model::State;
use house_tools::env;
use serde_json::json;

/// The longest default of any kind of service. No entry gets less, so services can be added later.
const DEFAULT_CALL: Duration = Duration::from_mins(5);
/// For a call's turn in a queue, and for its records.
const MARGIN: Duration = Duration::from_mins(1);

/// How a client starts Housekey.
pub struct Launch {
    /// The path of the `housekey` binary.
    pub program: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The value of `HOUSEKEY_TOKEN`, which `bridge` needs.
    pub token: Option<String>,
    /// How long the client should wait for a call.
    pub timeout: Duration,
    /// The variables that the client should pass on, if it has them.
    pub variables: BTreeSet<String>,
}

impl Launch {
    /// With no arguments yet, and with what the services of `account` need. `waits` is how long a call
    /// may wait before it runs.
    pub fn new(program: String, state: &State, account: &str, waits: Duration) -> Self {
        let (mut longest, mut variables) = (DEFAULT_CALL, BTreeSet::new());
        let held = state.accounts.get(account).into_iter().flat_map(|it| it.grants.keys());
        for service in held.filter_map(|slug| state.services.get(slug)) {
            let call = Duration::from_millis(service.timeout_ms.unwrap_or_default());
            let start = service.kind.start_timeout().unwrap_or_default();
            longest = longest.max(call.max(DEFAULT_CALL).saturating_add(start));
            let settings = json!(service.create_args()).to_string();
            variables.extend(env::names(&settings).map(str::to_owned));
        }
        let timeout = longest.saturating_add(waits).saturating_add(MARGIN);
        Self { program, args: Vec::new(), token: None, timeout, variables }
    }
}
