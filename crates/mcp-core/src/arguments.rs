// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The arguments of a tool call that are costly to build. They stay text until the tool is found.

use mcp_catalog::Error;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::density::{TooDense, check_cost, cost_of};
use crate::method::Method;

/// Arguments that were cut out of their message.
#[derive(Debug)]
pub(crate) struct Unread(Result<Box<str>, TooDense>);

impl Unread {
    /// If `message` is a tool call, returns it with `null` for its arguments, what that costs, and
    /// the arguments. `cost` is that of the whole message.
    pub(crate) fn cut_from(
        message: &str,
        cost: usize,
        allowance: usize,
    ) -> Option<(String, usize, Self)> {
        #[derive(Deserialize)]
        struct Call<'a> {
            method: Method,
            #[serde(borrow)]
            params: CallParams<'a>,
        }

        #[derive(Deserialize)]
        struct CallParams<'a> {
            #[serde(borrow)]
            arguments: &'a RawValue,
        }

        let call = serde_json::from_str::<Call<'_>>(message).ok();
        let text = call.filter(|call| call.method == Method::CallTool)?.params.arguments.get();
        let start = text.as_ptr().addr() - message.as_ptr().addr();
        let rest = [message.get(..start)?, "null", message.get(start + text.len()..)?].concat();
        let rest_cost = cost_of(rest.as_bytes(), allowance);
        let checked = check_cost(text.len(), cost.saturating_sub(rest_cost), allowance);
        Some((rest, rest_cost, Self(checked.map(|()| text.into()))))
    }

    pub(crate) fn read(self) -> Result<Value, Error> {
        let text =
            self.0.map_err(|error| Error::invalid_params(format!("`params.arguments` {error}")))?;
        serde_json::from_str(&text).map_err(|cause| {
            Error::invalid_params(format!("`params.arguments` cannot be read: {cause}"))
        })
    }
}
