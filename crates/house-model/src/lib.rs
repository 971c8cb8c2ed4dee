// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod account;
mod change;
mod confinement;
#[doc(hidden)]
pub mod credentials;
mod fields;
mod hide;
mod kind;
mod listing;
mod local_roles;
mod oauth;
mod overridden;
mod rules;
mod service;
mod state;
mod upstream;

pub use account::Account;
pub use change::Change;
#[doc(hidden)]
pub use confinement::Widening;
pub use hide::hide_secrets;
pub use house_tools::{HouseSettings, NativeSettings, ProcessSettings, SandboxSettings};
pub use kind::Kind;
pub use oauth::OauthSettings;
#[doc(hidden)]
pub use rules::RuleLoss;
pub use service::Service;
pub use state::{Effect, State};
pub use upstream::{Auth, Capabilities, ProxySettings, StdioSettings};
