// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service as its owner declares it.

use authority::{
    DeclaredRedactions, DeclaredRoles, Problem, check_redactions, check_roles, check_service_slug,
};
use house_tools::ProcessSettings;
use serde_json::{Map, Value, json};
use url::Url;

use crate::fields::{self, Fields};
use crate::{Kind, local_roles};

const MAX_TIMEOUT_MS: u128 = 24 * 60 * 60 * 1000;

/// A source of tools. It may be invalid until [`Self::check`] says otherwise.
///
/// With serde it is one entry of `service_list`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Service {
    /// Its key, and the prefix of its tools' names.
    pub slug: String,
    /// What people call it.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Whether its calls are refused, while its grants and credentials are kept.
    pub archived: bool,
    /// What is masked in arguments.
    pub redact: DeclaredRedactions,
    /// What is masked in results.
    pub redact_results: DeclaredRedactions,
    /// Whether audit records hold arguments and results.
    pub log_bodies: bool,
    /// Whether agents may be shown this service's own stored secrets, where its output holds them.
    pub reveal_secrets: bool,
    /// Whether a tool that its server adds or changes is held back until the owner accepts it.
    pub pin: bool,
    /// Whether its tools stay unlisted until `find_tools` reveals them.
    pub on_demand: bool,
    /// More words that `find_tools` finds it by.
    pub keywords: Vec<String>,
    /// How long a call may run.
    pub timeout_ms: Option<u64>,
    /// Its roles. A tunnel announces its own, so they are listed but are never an argument.
    pub roles: DeclaredRoles,
    /// What it is.
    pub kind: Kind,
}

impl Service {
    /// The keys that a service of any kind has had since release 0.1.0. [`Self::keys`] has all.
    pub const KEYS: [&str; 10] = [
        "kind",
        "name",
        "description",
        "archived",
        "redact",
        "redact_results",
        "log_bodies",
        "on_demand",
        "keywords",
        "timeout_ms",
    ];

    /// Every key that a service of this kind has in the file.
    pub fn keys(kind: &Kind) -> Vec<&'static str> {
        let pin: &[&str] = if kind.is_mcp_server() { &["pin"] } else { &[] };
        [&Self::KEYS[..], &["reveal_secrets"], pin, kind.keys()].concat()
    }

    /// A service with every default.
    pub fn new(slug: impl Into<String>, kind: Kind) -> Self {
        let slug = slug.into();
        Self {
            name: slug.clone(),
            slug,
            description: String::new(),
            archived: false,
            redact: DeclaredRedactions::new(),
            redact_results: DeclaredRedactions::new(),
            log_bodies: kind.logs_bodies_by_default(),
            reveal_secrets: false,
            pin: false,
            on_demand: false,
            keywords: Vec::new(),
            timeout_ms: None,
            roles: DeclaredRoles::new(),
            kind,
        }
    }

    /// Reads `slug` and the file's keys, as `service_create` takes them. `null` means the default.
    pub fn from_args(args: Map<String, Value>) -> Result<Self, Problem> {
        let mut fields = Fields::new(args);
        let slug: String = fields.required("slug")?;
        let kind = Kind::named(fields.optional::<String>("kind")?.as_deref().unwrap_or("tunnel"))?;
        Ok(Self {
            name: fields.optional("name")?.unwrap_or_else(|| slug.clone()),
            slug,
            description: fields.or_default("description")?,
            archived: fields.or_default("archived")?,
            redact: fields.or_default("redact")?,
            redact_results: fields.or_default("redact_results")?,
            log_bodies: fields.optional("log_bodies")?.unwrap_or(kind.logs_bodies_by_default()),
            reveal_secrets: fields.or_default("reveal_secrets")?,
            pin: kind.is_mcp_server() && fields.or_default("pin")?,
            on_demand: fields.or_default("on_demand")?,
            keywords: fields.or_default("keywords")?,
            timeout_ms: fields.optional("timeout_ms")?,
            roles: match kind {
                Kind::Tunnel => DeclaredRoles::new(),
                _ => fields.or_default("roles")?,
            },
            kind: kind.with_settings(fields)?,
        })
    }

    /// The arguments of the `service_create` that makes this service, less `archived`.
    pub fn create_args(&self) -> Map<String, Value> {
        let mut args = self.kind.settings();
        let mut set = |key: &str, value| args.insert(key.to_owned(), value);
        set("slug", json!(self.slug));
        set("kind", json!(self.kind.name()));
        set("name", json!(self.name));
        set("description", json!(self.description));
        set("redact", json!(self.redact));
        set("redact_results", json!(self.redact_results));
        set("log_bodies", json!(self.log_bodies));
        if self.reveal_secrets {
            set("reveal_secrets", json!(true));
        }
        if self.pin {
            set("pin", json!(true));
        }
        if self.on_demand {
            set("on_demand", json!(true));
        }
        if !self.keywords.is_empty() {
            set("keywords", json!(self.keywords));
        }
        if let Some(timeout_ms) = self.timeout_ms {
            set("timeout_ms", json!(timeout_ms));
        }
        if let Some(roles) = self.declared_roles() {
            set("roles", json!(roles));
        }
        args
    }

    /// The fields of the `service_update` that turns `current` into this service: only those whose
    /// meaning differs, with `null` for one that is no longer set. Neither `slug` nor `archived`.
    pub fn update_args(&self, current: &Self) -> Map<String, Value> {
        if self == current {
            return Map::new();
        }
        let old = current.create_args();
        let mut changed = self.create_args();
        if self.kind.capabilities().is_some() {
            changed.entry("capabilities").or_insert(json!(["tools"]));
        }
        for key in old.keys() {
            changed.entry(key).or_insert(Value::Null);
        }
        changed.retain(|key, new| match key.as_str() {
            "slug" => false,
            "roles" => self.roles != current.roles,
            "capabilities" => self.kind.capabilities() != current.kind.capabilities(),
            _ => old.get(key) != Some(new),
        });
        changed
    }

    /// This service after a `service_update` with these fields. The result is not checked.
    pub fn updated(&self, changed: &Map<String, Value>) -> Result<Self, Problem> {
        if changed.get("kind").is_some_and(|kind| kind != self.kind.name()) {
            return Err(self.kind_is_fixed());
        }
        let known = Self::keys(&self.kind);
        if let Some(key) = changed.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(fields::unknown(key, &known));
        }
        let mut args = self.create_args();
        args.insert("archived".to_owned(), self.archived.into());
        args.extend(changed.clone());
        let mut updated = Self::from_args(args)?;
        if updated.declared_roles().is_none() {
            updated.roles.clone_from(&self.roles);
        }
        Ok(updated)
    }

    /// The roles that the owner declares: `None` for a tunnel.
    pub fn declared_roles(&self) -> Option<&DeclaredRoles> {
        (!matches!(self.kind, Kind::Tunnel)).then_some(&self.roles)
    }

    /// Every problem with this service. Paths start at its keys; the slug's is empty.
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(check_service_slug(&self.slug).err());
        for (key, found) in [
            ("redact", check_redactions(&self.redact)),
            ("redact_results", check_redactions(&self.redact_results)),
            ("roles", self.declared_roles().map(check_roles).unwrap_or_default()),
        ] {
            problems.extend(found.into_iter().map(|problem| problem.under([key])));
        }
        problems.extend(self.check_masked_conditions());
        let of_roles = local_roles::check(&self.roles, &self.kind);
        problems.extend(of_roles.into_iter().map(|problem| problem.under(["roles"])));
        let start_timeout = self.kind.start_timeout().and_then(|it| check_timeout(it.as_millis()));
        problems.extend(start_timeout.map(|problem| problem.at(["start_timeout_ms"])));
        if let Some(problem) = self.timeout_ms.and_then(|ms| check_timeout(ms.into())) {
            problems.push(problem.at(["timeout_ms"]));
        } else if let Kind::Process(_) = self.kind {
            problems.extend(self.timeout_ms.and_then(ProcessSettings::check_timeout));
        }
        problems.extend(self.kind.check());
        problems
    }

    /// Checks that this service can take the place of `current`.
    pub fn check_replaces(&self, current: &Self) -> Result<(), Problem> {
        if self.kind.name() == current.kind.name() { Ok(()) } else { Err(current.kind_is_fixed()) }
    }

    /// Whether taking the place of `current` wipes the stored credentials: they were given for one
    /// origin, issuer and way of signing in, and must not follow the service to another.
    pub fn wipes_credentials_of(&self, current: &Self) -> bool {
        match (&self.kind, &current.kind) {
            (Kind::Proxy(new), Kind::Proxy(old)) => {
                new.auth != old.auth
                    || new.oauth.issuer != old.oauth.issuer
                    || !is_same_origin(&new.endpoint, &old.endpoint)
            }
            (Kind::House(new), Kind::House(old)) => !is_same_origin(&new.url, &old.url),
            _ => false,
        }
    }

    /// Warns of each condition that spells out the values of a masked argument.
    fn check_masked_conditions(&self) -> Vec<Problem> {
        let is_masked = |key: &str| {
            let mut rests = self.redact.values().flatten().filter_map(|it| key.strip_prefix(it));
            rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut problems = Vec::new();
        for (name, role) in &self.roles {
            for (key, tests) in role.when().into_iter().flatten() {
                if is_masked(key) && (tests.get("enum").is_some() || tests.get("matches").is_some())
                {
                    let message = format!("`{key}` is masked, but its allowed values are not");
                    let help = "the agent is told them, and a refusal records them";
                    problems.push(
                        Problem::warning(message).help(help).at(["roles", name, "when", key]),
                    );
                }
            }
        }
        problems
    }

    fn kind_is_fixed(&self) -> Problem {
        let (slug, kind) = (&self.slug, self.kind.name());
        Problem::error(format!("`{slug}` is a `{kind}` service, and a kind cannot change"))
            .help("delete the service first and add it again, or use a new slug")
            .at(["kind"])
    }
}

fn check_timeout(milliseconds: u128) -> Option<Problem> {
    let is_valid = (1..=MAX_TIMEOUT_MS).contains(&milliseconds);
    (!is_valid).then(|| {
        Problem::error(format!("a timeout is between 1 and {MAX_TIMEOUT_MS} milliseconds"))
    })
}

fn is_same_origin(a: &str, b: &str) -> bool {
    a == b || matches!((Url::parse(a), Url::parse(b)), (Ok(a), Ok(b)) if a.origin() == b.origin())
}
