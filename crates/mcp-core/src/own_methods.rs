// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Methods that the host adds to those of MCP.

use std::collections::BTreeMap;
use std::future::ready;

use mcp_catalog::{BoxFuture, Context, Error, Object};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::method::Method;

/// A name that [`ServerBuilder::method`](crate::ServerBuilder::method) cannot have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the method `{0}` belongs to MCP or was added already")]
pub struct MethodTaken(String);

pub(crate) struct OwnMethods<C>(BTreeMap<String, OwnMethod<C>>);

type OwnMethod<C> =
    Box<dyn Fn(Object, Context<C>) -> BoxFuture<'static, Result<Object, Error>> + Send + Sync>;

impl<C> OwnMethods<C> {
    pub(crate) fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(crate) fn add<P: DeserializeOwned, R: Serialize, F>(
        &mut self,
        name: String,
        handler: impl Fn(P, Context<C>) -> F + Send + Sync + 'static,
    ) -> Result<(), MethodTaken>
    where
        F: Future<Output = Result<R, Error>> + Send + 'static,
    {
        if !matches!(Method::parse(&name), Method::Unknown(_))
            || name.starts_with("notifications/")
            || self.0.contains_key(&name)
        {
            return Err(MethodTaken(name));
        }
        let method: OwnMethod<C> = Box::new(move |params, context| {
            let running = match read_params(params) {
                Ok(params) => handler(params, context),
                Err(error) => {
                    let message = format!("`params`: {:.200}", error.to_string());
                    return Box::pin(ready(Err(Error::invalid_params(message))));
                }
            };
            Box::pin(async { to_object(running.await?) })
        });
        self.0.insert(name, method);
        Ok(())
    }

    pub(crate) fn get(&self, method: &Method) -> Option<&OwnMethod<C>> {
        self.0.get(method.as_str())
    }
}

/// No parameters are an empty object, or `()`.
fn read_params<P: DeserializeOwned>(params: Object) -> serde_json::Result<P> {
    if params.is_empty() {
        return P::deserialize(Value::Object(params))
            .or_else(|error| P::deserialize(Value::Null).or(Err(error)));
    }
    P::deserialize(Value::Object(params))
}

fn to_object(result: impl Serialize) -> Result<Object, Error> {
    match serde_json::to_value(result) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Object::new()),
        Ok(_) => Err(Error::internal("the result is not a JSON object")),
        Err(error) => Err(Error::internal(format!("the result is not JSON: {error}"))),
    }
}
