// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Values in the file that a stored secret of the same name takes the place of.

use authority::Problem;
use house_tools::env;

use crate::{Kind, ProxySettings, Service};

impl Service {
    /// A warning for each variable or header that would be sent as one of the `stored` secrets, and
    /// not as it is written. In a `process` service the file's value wins, so it has none.
    #[doc(hidden)]
    pub fn overridden_by(&self, stored: &[String]) -> Vec<Problem> {
        let mut problems = Vec::new();
        for secret in stored {
            let Some(path) = value_under(&self.kind, secret) else { continue };
            let message = format!("the stored secret `{secret}` is used in place of this value");
            let help =
                format!("run `housekey secret delete {} {secret}`, or remove the value", self.slug);
            problems.push(Problem::warning(message).help(help).at(path));
        }
        problems
    }
}

impl ProxySettings {
    /// Whether `endpoint` or `headers` refers to this secret. Any other is a header of its own.
    #[doc(hidden)]
    pub fn refers_to(&self, secret: &str) -> bool {
        let texts = self.headers.values().chain([&self.endpoint]);
        texts.flat_map(|text| env::names(text)).any(|name| name == secret)
    }
}

/// The path of the value that `secret` takes the place of.
fn value_under<'a>(kind: &'a Kind, secret: &'a str) -> Option<[&'a str; 2]> {
    match kind {
        Kind::Stdio(stdio) => {
            let value = stdio.env.get(secret)?;
            let is_the_secret =
                env::references(value).eq([value.as_str()]) && env::names(value).eq([secret]);
            (!is_the_secret).then_some(["env", secret])
        }
        Kind::Proxy(proxy) if !proxy.refers_to(secret) => {
            let name = proxy.headers.keys().find(|name| name.eq_ignore_ascii_case(secret))?;
            Some(["headers", name])
        }
        _ => None,
    }
}
