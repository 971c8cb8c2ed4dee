// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The shapes that most of this crate's types have.

/// A `#[non_exhaustive]` struct, and an exhaustive twin from which the hub and its store build it.
/// A new field then fails to compile there until it is filled in, and breaks nobody else.
macro_rules! record {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident from $twin:ident {
            $($(#[$about:meta])* pub $field:ident: $kind:ty,)*
        }
    ) => {
        $(#[$attribute])*
        #[non_exhaustive]
        pub struct $name {
            $($(#[$about])* pub $field: $kind,)*
        }

        #[doc = concat!("The fields of [`", stringify!($name), "`], to build one from.")]
        #[expect(missing_debug_implementations, reason = "it is converted as soon as it is written")]
        pub struct $twin {
            $(
                #[doc = concat!("See [`", stringify!($name), "::", stringify!($field), "`].")]
                pub $field: $kind,
            )*
        }

        #[doc(hidden)]
        impl From<$twin> for $name {
            fn from(fields: $twin) -> Self {
                Self { $($field: fields.$field,)* }
            }
        }
    };
}

/// An enum whose variants have one name in JSON, in the store and on the command line.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                Self::ALL.iter().copied().find(|value| value.as_str() == text).ok_or_else(|| {
                    let names = [$($text),*].join(", ");
                    crate::Error::Refused(format!("`{}` is not one of {names}", text.escape_debug()))
                })
            }
        }
    };
}

/// Ties a request to the name of its tool and to its reply.
macro_rules! request {
    ($request:ty, $tool:literal, $reply:ty) => {
        impl crate::request::Request for $request {
            const TOOL: &'static str = $tool;
            type Reply = $reply;
        }
    };
}
