// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The keys of the file and the shapes of their values.
//!
//! The reader, `export` and the JSON Schema all follow this one table. What the values mean, and
//! their defaults, belong to `house_model`.

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    /// Text that may look like a number or a boolean, and is kept as typed.
    Word,
    /// A folder or a file, relative to the config file.
    Folder,
    /// `${env:NAME}`.
    Reference,
    /// `role` or `role:approval`.
    Grant,
    Bool,
    Milliseconds,
    Choice(&'static [&'static str]),
    /// Like `Choice`, but another word is a matter for planning.
    OpenChoice(&'static [&'static str]),
    List(&'static Shape),
    /// A mapping whose keys the writer picks.
    Named(&'static Shape),
    Record(&'static [Key]),
    /// A record of [`ANY_SERVICE`] and the keys of its kind.
    Service,
    /// A list of patterns, or a mapping with the keys of [`ROLE`].
    Role,
    /// For each argument, `any` or a mapping of [`TESTS`].
    Conditions,
    /// `N/minute`, `N/hour` or `N/day`.
    Limit,
    /// `true`, `false`, or a mapping with the keys of [`SANDBOX`].
    Sandbox,
    JsonSchema,
}

pub(crate) struct Key {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) required: bool,
    pub(crate) about: &'static str,
}

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    pub(crate) keys: &'static [Key],
}

impl Kind {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub(crate) fn all_keys(&self) -> impl Iterator<Item = &'static Key> + Clone + use<> {
        ANY_SERVICE.iter().chain(self.keys)
    }
}

use Shape::{
    Bool, Choice, Conditions, Folder, Grant, JsonSchema, Limit, List, Milliseconds, Named,
    OpenChoice, Record, Reference, Role, Service, Text, Word,
};

const fn key(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, shape, required: false, about }
}

const fn required(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, shape, required: true, about }
}

pub(crate) const TEXTS: Shape = List(&Text);

/// None of them may have nothing under it: taken as absent, that would widen the role.
pub(crate) const ROLE: &[Key] = &[
    key("tools", TEXTS, "Patterns of the tools that the role covers."),
    key("except", TEXTS, "Patterns of the tools that it leaves out."),
    key(
        "entities",
        TEXTS,
        "On a house, the entities that it covers, written as the service's are.",
    ),
    key("when", Conditions, "What each argument must be. One that is not named fails."),
    key("limit", Limit, "How often it covers an account's calls, as in `10/hour`."),
    key("prompts", TEXTS, "Patterns of the prompts that the role covers."),
    key("resources", TEXTS, "Patterns of the resource URIs that the role covers."),
];

/// The tests of one argument, with the JSON type of their values and their descriptions. `authority`
/// checks them. A type of `list` stands for texts, or one text alone.
pub(crate) const TESTS: &[(&str, &str, &str)] = &[
    ("enum", "any", "One of these values."),
    ("minimum", "number", "A number that is at least this."),
    ("maximum", "number", "A number that is at most this."),
    ("matches", "list", "Text that one of these matches whole. Only `*` is special."),
    ("under", "list", "A path in one of these folders."),
    ("host", "list", "An HTTP or HTTPS URL on one of these hosts, such as `*.example.org`."),
    ("email_domain", "list", "One bare mail address in one of these domains."),
    ("optional", "boolean", "The argument may also be absent, null or an empty array."),
];

pub(crate) const ROOT: &[Key] = &[
    required("services", Named(&Service), "Every service, by slug. One left out is deleted."),
    key("service_accounts", Named(&Record(ACCOUNT)), "Every account, by slug."),
];

const ACCOUNT: &[Key] = &[
    key("name", Text, "The name shown to people. The slug by default."),
    key("description", Text, "What the account is for."),
    key("grants", Named(&List(&Grant)), "For each service, its `role` or `role:approval`."),
];

const ANY_SERVICE: &[Key] = &[
    key("kind", Choice(KIND_NAMES), "What the service is. `tunnel` by default. Cannot change."),
    key("name", Text, "The name shown to people. The slug by default."),
    key("description", Text, "What the service is for."),
    key("archived", Bool, "Keep the service and its grants, but refuse its calls."),
    key("redact", Named(&TEXTS), "For each tool pattern, the argument paths to mask."),
    key("redact_results", Named(&TEXTS), "For each tool pattern, the result paths to mask."),
    key("log_bodies", Bool, "Audit arguments and results. Off by default for proxy and stdio."),
    key("reveal_secrets", Bool, "Let agents see the service's stored secrets in its output."),
    key("on_demand", Bool, "Hide the tools until `find_tools` asks for them."),
    key("keywords", TEXTS, "More words by which `find_tools` finds the service."),
    key("timeout_ms", Milliseconds, "How long a call may run."),
];

pub(crate) const KIND_NAMES: &[&str] = &["tunnel", "proxy", "stdio", "process", "house", "native"];
pub(crate) const TUNNEL: Kind = Kind { name: "tunnel", keys: &[PIN] };
pub(crate) const PROCESS_KIND: Kind = Kind { name: "process", keys: PROCESS };
pub(crate) const KINDS: &[Kind] = &[
    TUNNEL,
    Kind { name: "proxy", keys: PROXY },
    Kind { name: "stdio", keys: STDIO },
    PROCESS_KIND,
    Kind { name: "house", keys: HOUSE },
    Kind { name: "native", keys: NATIVE },
];

const ROLES: Key = key("roles", Named(&Role), "Named sets of patterns that accounts are granted.");
const ENV: Key = key("env", Named(&Word), "Environment variables. Values may hold `${env:NAME}`.");
const CONFINED: Key = key("sandbox", Shape::Sandbox, "Confines all that the service starts.");
const PIN: Key = key("pin", Bool, "Hold back a new or changed tool until `housekey accept`.");
const CA_FILE: Key =
    key("ca_file", Folder, "A PEM file of more certificates to trust, relative to this file.");
const START_TIMEOUT: Key =
    key("start_timeout_ms", Milliseconds, "How long the server may take to start and answer.");
const CAPABILITIES: Key = key(
    "capabilities",
    List(&OpenChoice(&["tools", "prompts", "resources", "completions"])),
    "What the server offers. Tools alone by default.",
);

const PROXY: &[Key] = &[
    required("endpoint", Text, "The URL of the MCP server."),
    key("headers", Named(&Word), "Headers for every request. Values may hold `${env:NAME}`."),
    key("auth", Choice(&["headers", "oauth"]), "How the hub signs in. `headers` by default."),
    key("oauth", Record(OAUTH), "What `housekey login` asks for, with `auth: oauth`."),
    key("forward_identity", Bool, "Tell the server the caller's account and roles."),
    CA_FILE,
    START_TIMEOUT,
    CAPABILITIES,
    PIN,
    ROLES,
];

const OAUTH: &[Key] = &[
    key("scopes", TEXTS, "The scopes to ask for. By default the server's, less delete and admin."),
    key("client_id", Text, "A client that you registered by hand."),
    key("redirect_uri", Text, "Where the browser returns, as in `http://localhost:3118/callback`."),
    key("issuer", Text, "The issuer that the metadata must name, if not the one that it should."),
    key("assume_pkce", Bool, "Go on although the metadata does not list S256."),
    key("omit_resource", Bool, "Do not send the parameter `resource`."),
    key("authorize_params", Named(&Word), "More parameters for the sign-in page."),
];

const STDIO: &[Key] = &[
    required("command", List(&Word), "The server's program, then its arguments."),
    key("cwd", Folder, "The server's working directory, relative to this file."),
    START_TIMEOUT,
    ENV,
    CONFINED,
    CAPABILITIES,
    PIN,
    ROLES,
];

const PROCESS: &[Key] = &[
    key("root", Folder, "Where commands run, relative to this file. Its folder by default."),
    key("scope", Text, "The first part of the tools' capability ids. `homelab` by default."),
    ENV,
    CONFINED,
    key("tools", Named(&Record(TOOL)), "The commands, by tool name."),
    key("shell", Record(SHELL), "Adds the tool `run`, which takes a command line."),
    key("proposals", Bool, "Let agents ask for tools that they lack."),
    ROLES,
];

const TOOL: &[Key] = &[
    key("description", Text, "What the model is told about the tool."),
    required("argv", List(&Word), "The program, then its arguments. `{name}` is a parameter."),
    key("params", Named(&JsonSchema), "A JSON Schema for each. Required unless it has a default."),
    key("read_only", Bool, "The tool changes nothing, and so does not queue."),
    key("destructive", Bool, "The tool may destroy something."),
    key("idempotent", Bool, "A repeated call has no further effect."),
    key("exclusive", Bool, "No other call of the service overlaps this one."),
    key("timeout_ms", Milliseconds, "How long a call may run."),
    key("group", Text, "Hide the tool in this group until `find_tools` asks for it."),
    key("success_hint", Text, "Added to a successful result, for the model."),
];

pub(crate) const SANDBOX: &[Key] = &[
    key("write", List(&Folder), "What it may change. By default `root`; for stdio, nothing."),
    key("read", List(&Folder), "What else it may read and run, beside the system's folders."),
    key("network", Bool, "Let it open IP sockets."),
    key("sockets", Bool, "Let it reach Unix sockets, such as Docker's."),
];

const ALLOW: Key = key("allow", TEXTS, "Command prefixes that run without asking.");
const PROGRAMS: Key =
    key("programs", TEXTS, "Statements about the subcommands and dangers of your own programs.");

const SHELL: &[Key] = &[
    ALLOW,
    PROGRAMS,
    key("trust_sandbox", Bool, "Run lines that need no network without asking. Needs `sandbox`."),
];

const HOUSE: &[Key] = &[
    required("url", Text, "The address of Home Assistant."),
    key("token", Reference, "`${env:NAME}`. Leave it out to use a stored secret."),
    CA_FILE,
    required(
        "entities",
        TEXTS,
        "What agents may reach: globs, `area:NAME`, `floor:NAME`. `!` excludes.",
    ),
    key("unattended", TEXTS, "Patterns of the critical tools that may run without asking."),
    key("critical", TEXTS, "The entities on which every action asks, written as in `entities`."),
    key("history", Bool, "Offer the tool `history`, which reads past states."),
    ROLES,
];

const NATIVE: &[Key] = &[
    key("root", Folder, "Where shell rules count, relative to this file. Its folder by default."),
    key("shell", Record(&[ALLOW, PROGRAMS]), "The rules for the client's shell lines."),
    ROLES,
];
