// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Seeded files: their content as JSON, and random ways to spell that content in YAML.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const SERVICES: [&str; 5] = ["a", "no", "007", "mail-2", "null"];
const ROLES: [&str; 3] = ["reader", "on", "ops_1"];
const PATTERNS: &[&str] = &["*", "get_*", "(?!delete).*", r"create_\w+", "list_(a|b)", "a.b", "<<"];
#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "", " ", "plain words", "a: b", "a #b", "- x", "-", "--", "---", "...", "? x", "~", "null", "true",
    "no", "1e3", "0x1F", "007", ".5", ".inf", "1:30", "*a", "&a", "!a", "%a", "@a", "`a", "|", ">",
    "[a], {b}", "it's \"so\"", "back\\slash", "two\nlines\n", "\ttab", "end ", "a:", "\r", "\u{7}",
    "Küche 日記 🔑", "\u{85}\u{a0}\u{2028}\u{202e}\u{feff}\u{ffff}\u{e0041}", "<<", "=",
];

fn pick<'a>(rng: &mut Rng, from: &[&'a str]) -> &'a str {
    from[rng.usize(..from.len())]
}

fn some<'a>(rng: &mut Rng, from: &[&'a str]) -> Vec<&'a str> {
    let mut picked: Vec<_> = from.iter().copied().filter(|_| rng.bool()).collect();
    rng.shuffle(&mut picked);
    picked
}

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(1..3)).map(|_| pick(rng, TEXTS)).collect()
}

/// `required`, with each of `optional` half of the time.
fn record(rng: &mut Rng, required: Value, optional: Value) -> Value {
    let members = |value| serde_json::from_value::<Map<String, Value>>(value).unwrap();
    members(optional).into_iter().filter(|_| rng.bool()).chain(members(required)).collect()
}

/// A file without errors. A slug has the same kind in every file.
pub fn content(rng: &mut Rng) -> Value {
    let slugs = some(rng, &SERVICES);
    let services: Value = slugs.iter().map(|&slug| (slug, service(rng, slug))).collect();
    let accounts: Value = some(rng, &["claude", "on", "1"])
        .into_iter()
        .map(|account| {
            let held = some(rng, &slugs).into_iter();
            let grants: Value = held.map(|slug| (slug, grants(rng, &services[slug]))).collect();
            let optional = json!({"name": format!("n{}", text(rng)), "description": text(rng)});
            (account, record(rng, json!({"grants": grants}), optional))
        })
        .collect();
    json!({"services": services, "service_accounts": accounts})
}

fn grants(rng: &mut Rng, service: &Value) -> Value {
    let declared = ROLES.into_iter().filter(|role| service["roles"].get(role).is_some());
    let roles = some(rng, &declared.chain(["all"]).collect::<Vec<_>>());
    roles.iter().map(|role| format!("{role}{}", pick(rng, &["", ":approval"]))).collect()
}

fn service(rng: &mut Rng, slug: &str) -> Value {
    let roles: Value = some(rng, &ROLES).into_iter().map(|name| (name, role(rng))).collect();
    let url = pick(rng, &["https://a.example/mcp", "https://a.example/v2", "http://b.example:81"]);
    let capabilities = some(rng, &["tools", "prompts", "resources", "completions"]);
    let env = json!({"A": text(rng), "B": "${env:B}"});
    let (required, optional) = match slug {
        "a" => (json!({}), json!({"kind": "tunnel"})),
        "no" => (
            json!({"kind": "proxy", "endpoint": url}),
            json!({
                "auth": pick(rng, &["headers", "oauth"]), "forward_identity": rng.bool(),
                "capabilities": capabilities, "roles": roles,
            }),
        ),
        "007" => (
            json!({"kind": "stdio", "command": ["server", text(rng)]}),
            json!({"env": env, "cwd": "data", "capabilities": capabilities, "roles": roles}),
        ),
        "mail-2" => (
            json!({"kind": "process"}),
            json!({
                "root": pick(rng, &[".", "../a", "/srv", "~/a"]), "env": env, "roles": roles,
                "scope": pick(rng, &["homelab", "code"]), "proposals": rng.bool(),
                "shell": {"allow": some(rng, &["git status", "ls"])}, "tools": {"t": tool(rng)},
            }),
        ),
        _ => (
            json!({"kind": "house", "url": url, "entities": ["light.*"]}),
            json!({"token": "${env:T}", "unattended": some(rng, PATTERNS), "roles": roles}),
        ),
    };
    let common = json!({
        "name": format!("n{}", text(rng)), "description": text(rng), "archived": rng.bool(),
        "redact": {pick(rng, PATTERNS): some(rng, &["key", "auth.token"])}, "redact_results": {},
        "log_bodies": rng.bool(), "on_demand": rng.bool(),
        "reveal_secrets": rng.bool(), "keywords": some(rng, &["a", "b"]),
        "timeout_ms": rng.u64(1..4) * 1000,
    });
    let own = record(rng, required, optional);
    record(rng, own, common)
}

fn role(rng: &mut Rng) -> Value {
    if rng.bool() {
        return json!(some(rng, PATTERNS));
    }
    let families = some(rng, &["tools", "prompts", "resources"]);
    families.into_iter().map(|family| (family, some(rng, PATTERNS))).collect()
}

fn tool(rng: &mut Rng) -> Value {
    let params = json!({
        "p": {"type": "string", "enum": [text(rng), "x".repeat(rng.usize(1..120))]},
        "n": {"type": "number", "default": 0.5, "examples": [{text(rng): null}, [], -1]},
    });
    let required = json!({"argv": ["echo", "{p}", "{n}"], "params": params});
    let optional = json!({
        "description": text(rng), "read_only": rng.bool(), "idempotent": rng.bool(),
        "exclusive": rng.bool(), "timeout_ms": 2000, "group": "g", "success_hint": "done",
    });
    record(rng, required, optional)
}

/// `content` in YAML, with random order, indentation, quoting, comments and flow style.
pub fn spell(rng: &mut Rng, content: &Value) -> String {
    let text = format!("{}{}\n", pick(rng, &["", "---", "# top"]), node(rng, content, 0));
    if rng.bool() { text.replace('\n', "\r\n") } else { text }
}

fn node(rng: &mut Rng, value: &Value, indent: usize) -> String {
    let start = format!("{}\n{}", pick(rng, &["", "", " # note", "\n"]), " ".repeat(indent));
    let deeper = indent + rng.usize(1..5);
    let block = indent == 0 || rng.u8(..4) > 0;
    match value {
        Value::Object(members) if block && !members.is_empty() => {
            let mut members: Vec<_> = members.iter().collect();
            rng.shuffle(&mut members);
            let line = |(key, value): (&String, _)| {
                format!("{start}{}: {}", scalar(rng, key), node(rng, value, deeper))
            };
            members.into_iter().map(line).collect()
        }
        Value::Array(items) if block && !items.is_empty() => {
            items.iter().map(|item| format!("{start}- {}", node(rng, item, deeper))).collect()
        }
        Value::String(text) => scalar(rng, text),
        Value::Bool(true) => pick(rng, &["true", "True", "TRUE"]).to_owned(),
        _ => ascii_json(value),
    }
}

fn scalar(rng: &mut Rng, text: &str) -> String {
    let is_word = !text.is_empty() && text.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    match rng.u8(..3) {
        0 if is_word && !text.contains("null") && !text.contains("true") => text.to_owned(),
        1 if text.bytes().all(|b| (b' '..=b'~').contains(&b)) => {
            format!("'{}'", text.replace('\'', "''"))
        }
        _ => ascii_json(&json!(text)),
    }
}

fn ascii_json(value: &Value) -> String {
    let spell = |c: char| if c.is_ascii() { c.into() } else { format!("\\U{:08X}", u32::from(c)) };
    value.to_string().chars().map(spell).collect()
}
