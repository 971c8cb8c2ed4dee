// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The JSON of `service_list` and `account_list`.

use std::collections::BTreeMap;

use authority::Problem;
use heck::{ToLowerCamelCase, ToSnakeCase};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::fields::wrong_type;
use crate::{Account, Kind, Service, State};

impl Serialize for Service {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = self.create_args();
        fields.insert("archived".to_owned(), json!(self.archived));
        fields.insert("roles".to_owned(), json!(self.roles));
        respell(fields, str::to_lower_camel_case).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Service {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_service(Map::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let services = self.services.values().collect();
        Lists { services, accounts: self.accounts.values().collect() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let lists = Lists::<Map<String, Value>, Account>::deserialize(deserializer)?;
        let mut services = BTreeMap::new();
        for (index, listed) in lists.services.into_iter().enumerate() {
            if listed.get("builtin") == Some(&json!(true))
                || listed.get("kind").is_some_and(|kind| kind == "builtin")
            {
                continue;
            }
            let service = read_service(listed)
                .map_err(|problem| D::Error::custom(problem.under([index]).under(["services"])))?;
            services.insert(service.slug.clone(), service);
        }
        let accounts = lists.accounts.into_iter().map(|account| (account.slug.clone(), account));
        Ok(Self { services, accounts: accounts.collect() })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with `services` and `accounts`")]
struct Lists<S, A> {
    services: Vec<S>,
    accounts: Vec<A>,
}

/// Keys that are not declarations, such as `status` and `lastSeen`, are dropped.
fn read_service(listed: Map<String, Value>) -> Result<Service, Problem> {
    let mut args = respell(listed, str::to_snake_case);
    let roles = args.remove("roles").filter(|roles| !roles.is_null());
    let kind = Kind::named(args.get("kind").and_then(Value::as_str).unwrap_or("tunnel"))?;
    args.retain(|key, _| key == "slug" || Service::keys(&kind).contains(&key.as_str()));
    let mut service = Service::from_args(args)?;
    if let Some(roles) = roles {
        service.roles = serde_json::from_value(roles).map_err(|e| wrong_type(&e).at(["roles"]))?;
    }
    Ok(service)
}

/// Respells our own keys, also in tools and in `oauth`, and never a name that the owner chose.
fn respell(mut service: Map<String, Value>, spell: fn(&str) -> String) -> Map<String, Value> {
    let respell_keys =
        |fields: Map<_, _>| fields.into_iter().map(|(key, value)| (spell(&key), value)).collect();
    if let Some(Value::Object(tools)) = service.get_mut("tools") {
        for tool in tools.values_mut().filter_map(Value::as_object_mut) {
            *tool = respell_keys(std::mem::take(tool));
        }
    }
    if let Some(Value::Object(oauth)) = service.get_mut("oauth") {
        *oauth = respell_keys(std::mem::take(oauth));
    }
    respell_keys(service)
}
