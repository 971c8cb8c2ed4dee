// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `ca_file`, against servers on loopback whose certificates no system trusts.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use rcgen::{BasicConstraints, Certificate, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::server::TlsStream;
use url::Url;

use crate::harness::Home;

/// What `openssl req -x509` makes: its own authority, and by default with no alternative name.
fn as_openssl_makes(common_name: &str, alternative_names: &[&str]) -> CertificateParams {
    let names: Vec<_> = alternative_names.iter().map(|&name| name.to_owned()).collect();
    let mut params = CertificateParams::new(names).unwrap();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

struct Site {
    origin: String,
    pem: String,
    _runtime: Runtime,
}

impl Site {
    fn self_signed(params: &CertificateParams) -> Self {
        let key = KeyPair::generate().unwrap();
        Self::start(&params.self_signed(&key).unwrap(), &key)
    }

    fn start(certificate: &Certificate, key: &KeyPair) -> Self {
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let config = ServerConfig::builder_with_provider(tls_config::provider());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![certificate.der().clone()], key).unwrap();
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("https://localhost:{}", listener.local_addr().unwrap().port());
        let app = axum::Router::new().fallback(answer);
        runtime.spawn(axum::serve(Tls(listener, Arc::new(config).into()), app).into_future());
        Self { origin, pem: certificate.pem(), _runtime: runtime }
    }

    /// A home whose service `s` is this site's open server, and trusts `pem`.
    fn home_trusting(&self, pem: &str) -> Home {
        home_with(pem, &format!("kind: proxy, endpoint: '{}/open'", self.origin))
    }
}

fn home_with(pem: &str, settings: &str) -> Home {
    let home = Home::empty();
    home.write("certs/ca.pem", pem);
    home.apply(&format!(
        "services: {{s: {{{settings}, ca_file: certs/ca.pem}}}}\n\
         service_accounts: {{a: {{grants: {{s: [all]}}}}}}"
    ));
    home
}

struct Tls(TcpListener, TlsAcceptor);

impl axum::serve::Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, address) = self.0.accept().await.unwrap();
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Self::Addr> {
        self.0.local_addr()
    }
}

/// An MCP server at `/open`, and one at `/mcp` that takes only a token that has been refreshed.
async fn answer(uri: Uri, headers: HeaderMap, body: String) -> Response {
    let origin = format!("https://{}", headers["host"].to_str().unwrap());
    let is_signed_in = headers.get("authorization").is_some_and(|it| it == "Bearer refreshed");
    let token =
        |name| json!({"access_token": name, "token_type": "Bearer", "refresh_token": "spare"});
    let reply = match uri.path() {
        "/mcp" if !is_signed_in => return StatusCode::UNAUTHORIZED.into_response(),
        "/open" | "/mcp" => {
            let request: Value = serde_json::from_str(&body).unwrap_or_default();
            // One result that does for a probe, a list and a call.
            json!({"jsonrpc": "2.0", "id": request["id"], "result": {
                "supportedVersions": ["2026-07-28"],
                "tools": [{"name": "t", "inputSchema": {"type": "object"}}],
                "content": [{"type": "text", "text": "reached"}],
            }})
        }
        "/.well-known/oauth-authorization-server" => json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "code_challenge_methods_supported": ["S256"],
        }),
        "/register" => json!({"client_id": "housekey"}),
        "/token" if body.contains("grant_type=refresh_token") => token("refreshed"),
        "/token" => token("the-first"),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([("content-type", "application/json")], reply.to_string()).into_response()
}

#[test]
fn a_self_signed_certificate_works_with_or_without_alternative_names() {
    for params in [as_openssl_makes("LocalHost", &[]), as_openssl_makes("nas", &["localhost"])] {
        let site = Site::self_signed(&params);
        site.home_trusting(&site.pem).call("a", "s_t", json!({})).succeeds().prints("reached");
    }
}

#[test]
fn a_private_authority_is_trusted_by_the_service_that_names_it_and_no_other() {
    let (authority, authority_key) =
        (as_openssl_makes("Home CA", &[]), KeyPair::generate().unwrap());
    let pem = authority.self_signed(&authority_key).unwrap().pem();
    let (leaf, key) =
        (CertificateParams::new(["localhost".to_owned()]), KeyPair::generate().unwrap());
    let leaf = leaf.unwrap().signed_by(&key, &Issuer::new(authority, authority_key)).unwrap();
    let site = Site::start(&leaf, &key);
    let proxy = format!("kind: proxy, endpoint: '{}/open'", site.origin);
    let home = site.home_trusting(&pem);
    home.apply(&format!(
        "services: {{s: {{{proxy}, ca_file: certs/ca.pem}}, other: {{{proxy}}}}}\n\
         service_accounts: {{a: {{grants: {{s: [all], other: [all]}}}}}}"
    ));
    let mut session = home.serve("a", &[]);
    assert!(session.call("s_t", json!({})).to_string().contains("reached"));
    assert!(session.call("other_t", json!({})).to_string().contains("is down"));
    home.run(&["status"]).prints("`ca_file`");
}

#[test]
fn a_certificate_for_another_name_or_time_or_key_is_refused() {
    let mut expired = as_openssl_makes("localhost", &[]);
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    for (params, why) in [
        (as_openssl_makes("localhost.example", &[]), "not valid for name"),
        (as_openssl_makes("localhost", &["nas.example"]), "not valid for name"),
        (expired, "expired"),
    ] {
        let site = Site::self_signed(&params);
        site.home_trusting(&site.pem).call("a", "s_t", json!({})).exits(1).prints(why);
    }
    let [site, twin] = [(); 2].map(|()| Site::self_signed(&as_openssl_makes("localhost", &[])));
    let home = site.home_trusting(&twin.pem);
    home.call("a", "s_t", json!({})).exits(1).prints("invalid peer certificate");
    home.run(&["status"]).prints("`ca_file` must hold");
}

#[test]
fn a_file_that_cannot_be_used_keeps_the_service_down_and_is_named() {
    let site = Site::self_signed(&as_openssl_makes("localhost", &[]));
    let home = site.home_trusting("not a certificate");
    home.run(&["status"]).prints("certs/ca.pem").prints("no certificate");
    std::fs::remove_file(home.path("certs/ca.pem")).unwrap();
    home.run(&["status"]).prints("certs/ca.pem").prints("No such file");
}

#[test]
fn the_sign_in_and_its_refresh_trust_it_too() {
    let site = Site::self_signed(&as_openssl_makes("localhost", &[]));
    let settings = format!("kind: proxy, auth: oauth, endpoint: '{}/mcp'", site.origin);
    let home = home_with(&site.pem, &settings);
    let mut login = home.start(&["login", "s"]);
    let page = Url::parse(login.stderr_line("/authorize?").trim()).unwrap();
    let asked: HashMap<_, _> = page.query_pairs().collect();
    login.write(&format!("\n{}?code=the-code&state={}\n", asked["redirect_uri"], asked["state"]));
    login.finish().succeeds();
    home.call("a", "s_t", json!({})).succeeds().prints("reached");
}

/// The site is no Home Assistant, but only a client that trusts it gets to hear that.
#[test]
fn a_house_trusts_it_too() {
    let [site, twin] = [(); 2].map(|()| Site::self_signed(&as_openssl_makes("localhost", &[])));
    let settings =
        format!("kind: house, url: '{}', entities: [a.b], token: '${{env:T}}'", site.origin);
    for (pem, outage) in [(&site.pem, "answered HTTP 404"), (&twin.pem, "invalid peer certificate")]
    {
        home_with(pem, &settings).env("T", "the-token").run(&["status"]).prints(outage);
    }
}
