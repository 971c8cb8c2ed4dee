// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The admin-tool calls that change what is declared.

use authority::{Grant, Problem};
use serde_json::{Map, Value, json};

use crate::Service;
use crate::fields::{self, Fields};

/// One call of an admin tool that changes services, accounts or grants.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// Adds a service. It starts unarchived, whatever the value says.
    ServiceCreate(Box<Service>),
    /// Changes some of a service's keys.
    ServiceUpdate {
        /// The service.
        slug: String,
        /// The new values; `null` restores a default.
        fields: Map<String, Value>,
    },
    /// Refuses a service's calls, keeping its grants and credentials.
    ServiceArchive {
        /// The service.
        slug: String,
    },
    /// Undoes [`Self::ServiceArchive`].
    ServiceUnarchive {
        /// The service.
        slug: String,
    },
    /// Removes a service, and every grant on it.
    ServiceDelete {
        /// The service.
        slug: String,
    },
    /// Adds an account that holds nothing.
    AccountCreate {
        /// Its key.
        slug: String,
        /// What people call it.
        name: String,
        /// What it is for.
        description: String,
    },
    /// Renames or redescribes an account.
    AccountUpdate {
        /// The account.
        slug: String,
        /// Its new name, if that changes.
        name: Option<String>,
        /// Its new description, if that changes.
        description: Option<String>,
    },
    /// Removes an account.
    AccountDelete {
        /// The account.
        slug: String,
    },
    /// Replaces all that an account holds on a service.
    GrantSet {
        /// The account.
        account: String,
        /// The service.
        service: String,
        /// What it holds from now on.
        roles: Vec<Grant>,
    },
}

impl Change {
    /// The name of every such admin tool.
    pub const TOOLS: [&str; 9] = [
        "service_create",
        "service_update",
        "service_archive",
        "service_unarchive",
        "service_delete",
        "account_create",
        "account_update",
        "account_delete",
        "grant_set",
    ];

    /// Reads a call's structure. [`State::apply`](crate::State::apply) checks its meaning.
    pub fn from_call(tool: &str, args: &Value) -> Result<Self, Problem> {
        let Value::Object(args) = args else {
            return Err(Problem::error("the arguments are not an object"));
        };
        let mut fields = Fields::new(args.clone());
        let change = match tool {
            "service_create" | "service_update" if args.contains_key("archived") => {
                return Err(fields::unknown("archived", &[])
                    .help("use `service_archive` or `service_unarchive`"));
            }
            "service_create" => {
                return Ok(Self::ServiceCreate(Box::new(Service::from_args(args.clone())?)));
            }
            "service_update" => {
                let mut changed = args.clone();
                changed.remove("slug");
                return Ok(Self::ServiceUpdate { slug: fields.required("slug")?, fields: changed });
            }
            "service_archive" => Self::ServiceArchive { slug: fields.required("slug")? },
            "service_unarchive" => Self::ServiceUnarchive { slug: fields.required("slug")? },
            "service_delete" => Self::ServiceDelete { slug: fields.required("slug")? },
            "account_create" => {
                let slug: String = fields.required("slug")?;
                Self::AccountCreate {
                    name: fields.optional("name")?.unwrap_or_else(|| slug.clone()),
                    description: fields.or_default("description")?,
                    slug,
                }
            }
            "account_update" => Self::AccountUpdate {
                slug: fields.required("slug")?,
                name: fields.optional("name")?,
                description: fields.optional("description")?,
            },
            "account_delete" => Self::AccountDelete { slug: fields.required("slug")? },
            "grant_set" => Self::GrantSet {
                account: fields.required("account")?,
                service: fields.required("service")?,
                roles: fields.required("roles")?,
            },
            _ => {
                let problem = Problem::error(format!("`{tool}` is not a step of a plan"));
                return Err(problem.suggest(tool, Self::TOOLS));
            }
        };
        fields.finish(&[])?;
        Ok(change)
    }

    /// The admin tool's name.
    pub fn tool(&self) -> &'static str {
        match self {
            Self::ServiceCreate(_) => "service_create",
            Self::ServiceUpdate { .. } => "service_update",
            Self::ServiceArchive { .. } => "service_archive",
            Self::ServiceUnarchive { .. } => "service_unarchive",
            Self::ServiceDelete { .. } => "service_delete",
            Self::AccountCreate { .. } => "account_create",
            Self::AccountUpdate { .. } => "account_update",
            Self::AccountDelete { .. } => "account_delete",
            Self::GrantSet { .. } => "grant_set",
        }
    }

    /// The admin tool's arguments.
    pub fn args(&self) -> Map<String, Value> {
        match self {
            Self::ServiceCreate(service) => service.create_args(),
            Self::ServiceUpdate { slug, fields } => {
                fields.clone().into_iter().chain([("slug".to_owned(), json!(slug))]).collect()
            }
            Self::ServiceArchive { slug }
            | Self::ServiceUnarchive { slug }
            | Self::ServiceDelete { slug }
            | Self::AccountDelete { slug } => fields::object(json!({"slug": slug})),
            Self::AccountCreate { slug, name, description } => {
                fields::object(json!({"slug": slug, "name": name, "description": description}))
            }
            Self::AccountUpdate { slug, name, description } => {
                let mut args =
                    fields::object(json!({"slug": slug, "name": name, "description": description}));
                args.retain(|_, value| !value.is_null());
                args
            }
            Self::GrantSet { account, service, roles } => {
                fields::object(json!({"account": account, "service": service, "roles": roles}))
            }
        }
    }
}
