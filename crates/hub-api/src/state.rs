// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The declared services and accounts, with their revision.

use house_model::State;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

record! {
    /// What is declared, as of one revision. In JSON: `{services, accounts, revision}`.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(try_from = "Value", into = "Value")]
    pub struct StoredState from StoredStateFields {
        /// The services and accounts.
        pub state: State,
        /// What to give `apply`, so that it refuses if they have changed since.
        pub revision: i64,
    }
}

record! {
    /// What a change left.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Applied from AppliedFields {
        /// How many steps were run.
        pub steps: usize,
        /// The revision now.
        pub revision: i64,
    }
}

impl From<StoredState> for Value {
    fn from(stored: StoredState) -> Self {
        let mut json = json!(stored.state);
        if let Some(fields) = json.as_object_mut() {
            fields.insert("revision".to_owned(), stored.revision.into());
        }
        json
    }
}

impl TryFrom<Value> for StoredState {
    type Error = serde_json::Error;

    fn try_from(json: Value) -> Result<Self, serde_json::Error> {
        let revision = i64::deserialize(json.get("revision").unwrap_or(&Value::Null))?;
        Ok(Self { state: serde_json::from_value(json)?, revision })
    }
}
