// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an owner declares for a `house` service.

use authority::Problem;
use serde::{Deserialize, Serialize};
use url::Url;

use super::places::Places;
use super::selector::{Selector, check_list};
use crate::env;

/// The keys that only a `house` service has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HouseSettings {
    /// Where Home Assistant is.
    pub url: String,
    /// The entities that tools may read and work: globs, `area:NAME` and `floor:NAME`. `!` excludes.
    pub entities: Vec<String>,
    /// `${env:NAME}` for the access token. Without it, the stored secret `token` is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// A PEM file of certificates to trust beside the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<String>,
    /// Patterns of the tools whose critical calls may run without asking.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unattended: Vec<String>,
    /// The entities on which every action asks, whatever `unattended` says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub critical: Vec<String>,
    /// Whether there is a tool `history`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub history: bool,
}

impl HouseSettings {
    /// Everything that is wrong or doubtful.
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let Some(why) = check_url(&self.url) {
            problems.push(Problem::error(why).at(["url"]));
        }
        if self.token.as_deref().is_some_and(|token| !env::is_reference(token)) {
            let help =
                "write `${env:NAME}`, or drop the key and run `housekey secret set SERVICE token`";
            problems
                .push(Problem::error("a token cannot be written here").at(["token"]).help(help));
        }
        problems.extend(check_ca_file(self.ca_file.as_deref()));
        if self.entities.is_empty() {
            problems.push(Problem::warning("no entity is listed").at(["entities"]));
        }
        for (key, list) in [("entities", &self.entities), ("critical", &self.critical)] {
            problems.extend(check_list(list).into_iter().map(|problem| problem.under([key])));
        }
        let unattended = authority::check_patterns(&self.unattended);
        problems.extend(unattended.into_iter().map(|problem| problem.under(["unattended"])));
        problems
    }

    /// Whether `entities` has `entity_id`, or may have it, depending on where it is.
    pub fn lists(&self, entity_id: &str) -> bool {
        Selector::new(&self.entities, &Places::default()).selects(entity_id) != Some(false)
    }
}

/// Checks the key `ca_file`, which a `proxy` service has too. For Housekey's own crates only.
#[doc(hidden)]
pub fn check_ca_file(path: Option<&str>) -> Option<Problem> {
    let is_path = path.is_none_or(|path| !path.is_empty() && !path.contains(['\0', '\n']));
    (!is_path).then(|| Problem::error("`ca_file` is not a path").at(["ca_file"]))
}

/// The messages leave the URL out, since a wrong one may hold a secret.
fn check_url(url: &str) -> Option<&'static str> {
    match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => {
            let has_login = !url.username().is_empty() || url.password().is_some();
            (has_login || url.query().is_some() || url.fragment().is_some())
                .then_some("the URL cannot have a login, a query or a fragment")
        }
        _ => Some("expected a URL such as `http://homeassistant.local:8123`"),
    }
}
