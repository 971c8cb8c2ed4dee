// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a server inherits of the hub's environment.

use serde_json::json;

use super::scripted::{answer_with, home_with, lines};

#[test]
fn a_server_learns_who_the_user_is_and_how_to_reach_the_network() {
    let inherited = [
        ("USER", "owner"),
        ("LOGNAME", "owner"),
        ("SHELL", "/bin/sh"),
        ("HTTPS_PROXY", "http://owner:canary-proxy-6120@proxy.invalid:3128"),
        ("no_proxy", "localhost"),
        ("SSL_CERT_FILE", "/absent/ca.pem"),
        ("NODE_EXTRA_CA_CERTS", "/absent/ca.pem"),
        ("REQUESTS_CA_BUNDLE", "/absent/ca.pem"),
    ];
    let tool = json!({"inputSchema": {"type": "object"}});
    let mut home = home_with(tool, "env: {HTTP_PROXY: 'http://own.invalid'}", "all");
    home = home.env("OTHER_KEY", "x").env("http_proxy", "http://shared.invalid");
    for (name, value) in inherited {
        home = home.env(name, value);
    }
    answer_with(&home, &json!({"content": [{"type": "text", "text": inherited[3].1}]}));
    let output = home.call("a", "s_t", json!({})).succeeds();

    let variables = lines(&home, "variables");
    for (name, value) in inherited.into_iter().chain([("HTTP_PROXY", "http://own.invalid")]) {
        assert!(variables.contains(&format!("{name}={value}")), "{name}: {variables:?}");
    }
    for name in ["OTHER_KEY=", "http_proxy="] {
        assert!(!variables.iter().any(|line| line.starts_with(name)), "{variables:?}");
    }
    output.prints("owner:[redacted]@proxy.invalid");
}

#[test]
fn a_proxys_password_is_masked_when_it_is_decoded_too() {
    let home = home_with(json!({"inputSchema": {"type": "object"}}), "", "all")
        .env("HTTPS_PROXY", "owner:canary%40proxy%216120@proxy.invalid:3128");
    answer_with(&home, &json!({"content": [{"type": "text", "text": "as canary@proxy!6120."}]}));
    home.call("a", "s_t", json!({})).succeeds().prints("as [redacted].");
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_with_a_network_can_read_the_certificates_but_never_the_store() {
    let home = crate::harness::Home::empty();
    home.write("ca.pem", "the certificates");
    let [file, folder] = ["ca.pem", ""].map(|path| home.path(path).display().to_string());
    let home = home.env("NODE_EXTRA_CA_CERTS", &file).env("SSL_CERT_DIR", &folder);
    home.apply(
        "services: {s: {kind: stdio, cwd: /usr, sandbox: {network: true}, \
         command: [sh, -c, 'cat $NODE_EXTRA_CA_CERTS $SSL_CERT_DIR/data/housekey.key >&2']}}",
    );
    home.run(&["status"]).prints("the certificates").prints("Permission denied");
}
