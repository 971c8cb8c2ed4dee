// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The methods that a client may send.

use serde::de::{Deserialize, Deserializer, Error, Visitor};

macro_rules! methods {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Method {
            $($variant,)*
            Unknown(Box<str>),
        }

        impl Method {
            pub(crate) fn parse(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Unknown(name.into()),
                }
            }

            pub(crate) fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown(name) => name,
                }
            }
        }
    };
}

methods! {
    CallTool = "tools/call",
    ListTools = "tools/list",
    GetPrompt = "prompts/get",
    ListPrompts = "prompts/list",
    ReadResource = "resources/read",
    ListResources = "resources/list",
    ListTemplates = "resources/templates/list",
    Complete = "completion/complete",
    Discover = "server/discover",
    Listen = "subscriptions/listen",
    GetTask = "tasks/get",
    UpdateTask = "tasks/update",
    CancelTask = "tasks/cancel",
    Initialize = "initialize",
    Ping = "ping",
    SetLogLevel = "logging/setLevel",
    Subscribe = "resources/subscribe",
    Unsubscribe = "resources/unsubscribe",
    Cancelled = "notifications/cancelled",
}

impl Method {
    /// Whether a stateless server may end this request with questions.
    pub(crate) fn has_rounds(&self) -> bool {
        matches!(self, Self::CallTool | Self::GetPrompt | Self::ReadResource)
    }

    /// Whether this belongs to the tasks extension.
    pub(crate) fn is_about_task(&self) -> bool {
        matches!(self, Self::GetTask | Self::UpdateTask | Self::CancelTask)
    }

    /// Whether a stateless result must say how it may be cached.
    pub(crate) fn is_cacheable(&self) -> bool {
        matches!(
            self,
            Self::Discover
                | Self::ListTools
                | Self::ListPrompts
                | Self::ListResources
                | Self::ListTemplates
                | Self::ReadResource
        )
    }
}

impl<'de> Deserialize<'de> for Method {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Name;

        impl Visitor<'_> for Name {
            type Value = Method;

            fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str("a method's name")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<Method, E> {
                Ok(Method::parse(name))
            }
        }

        deserializer.deserialize_str(Name)
    }
}
