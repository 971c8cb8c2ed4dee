// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells the owner, wherever they are, that a call waits.
//!
//! The process that opens an approval sends its one notice, so no daemon is needed. A notice may
//! pass through other people's servers: it holds nothing that the agent wrote, and grants nothing.

use std::sync::Mutex;
use std::time::Duration;

use authority::Risk;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, StatusCode};
use hub_api::{Approval, Error, Result, Time, WebhookFormat, WebhookInfo, WebhookInfoFields};
use hub_store::lock;
use mcp_client::internal::{Failure, post};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::base::Shared;

/// The pauses before a refused connection is tried again.
const RETRY_AFTER: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

#[derive(Serialize, Deserialize)]
pub(crate) struct Webhook {
    url: Url,
    format: WebhookFormat,
    console: Option<Url>,
}

/// The body of the `json` format.
#[derive(Default, Serialize)]
struct Notice {
    event: &'static str,
    title: String,
    message: String,
    url: Option<Url>,
    id: Option<String>,
    account: Option<String>,
    service: Option<String>,
    tool: Option<String>,
    risk: Option<Risk>,
    expires_at: Option<Time>,
}

/// The notices that are on their way.
#[derive(Debug, Default)]
pub(crate) struct Notices(Mutex<JoinSet<()>>);

impl Notices {
    /// Announces a new approval. The call neither waits for that nor fails with it.
    pub(crate) fn announce(&self, shared: &Shared, approval: &Approval) {
        let (id, wait) = (approval.id.clone(), shared.config.webhook_wait);
        let warn = move |error: Error| tracing::warn!(approval = id, "{error}");
        let webhook = match shared.store.webhook::<Webhook>() {
            Ok(Some(webhook)) => webhook,
            Ok(None) => return,
            Err(error) => return warn(error),
        };
        let notice = webhook.notice_of(approval);
        let mut sending = lock(&self.0);
        while sending.try_join_next().is_some() {}
        sending.spawn(async move { webhook.send(&notice, wait).await.map_or_else(warn, drop) });
    }

    pub(crate) async fn sent(&self) {
        let mut sending = std::mem::take(&mut *lock(&self.0));
        while sending.join_next().await.is_some() {}
    }
}

impl Webhook {
    /// With no `format`, a host that has `ntfy` in its name gets ntfy's, and any other JSON.
    pub(crate) fn new(
        url: &str,
        format: Option<WebhookFormat>,
        console: Option<&str>,
    ) -> Result<Self> {
        let url = web_address("the webhook", url)?;
        let console = console.map(|text| web_address("the console's address", text)).transpose()?;
        let is_bare =
            |url: &Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
        if !console.iter().all(is_bare) {
            return Err(Error::Refused(
                "the console's address takes only a scheme, a host and a port".into(),
            ));
        }
        let is_ntfy = url.host_str().is_some_and(|host| host.contains("ntfy"));
        let guess = if is_ntfy { WebhookFormat::Ntfy } else { WebhookFormat::Json };
        Ok(Self { url, format: format.unwrap_or(guess), console })
    }

    pub(crate) fn info(&self) -> WebhookInfo {
        let origin = |url: &Url| url.origin().ascii_serialization();
        WebhookInfo::from(WebhookInfoFields {
            origin: origin(&self.url),
            format: self.format,
            console: self.console.as_ref().map(origin),
        })
    }

    pub(crate) async fn send_test(&self, wait: Duration) -> Result<StatusCode> {
        let notice = Notice {
            event: "test",
            title: "Housekey".to_owned(),
            message: "This is a test. Calls that wait for you will be announced here.".to_owned(),
            url: self.console.clone(),
            ..Notice::default()
        };
        self.send(&notice, wait).await
    }

    fn notice_of(&self, approval: &Approval) -> Notice {
        let Approval { id, account, service, tool, risk, expires_at, .. } = approval;
        let url = self.console.as_ref().and_then(|at| at.join(&format!("approvals/{id}")).ok());
        let advice = match url {
            Some(_) => String::new(),
            None => format!(" Decide `{id}` with `housekey approvals`."),
        };
        Notice {
            event: "approval",
            title: format!("Housekey: {account} needs your approval"),
            message: format!("{account} asks to call {tool} (risk: {risk}).{advice}"),
            url,
            id: Some(id.clone()),
            account: Some(account.clone()),
            service: Some(service.clone()),
            tool: Some(tool.clone()),
            risk: Some(*risk),
            expires_at: Some(*expires_at),
        }
    }

    async fn send(&self, notice: &Notice, wait: Duration) -> Result<StatusCode> {
        let problem = match timeout(wait, self.deliver(notice)).await {
            Ok(Ok(status)) if status.is_success() => return Ok(status),
            Ok(Ok(status)) => format!("answered {status}"),
            Ok(Err(failure)) => format!("cannot be reached: {}", failure.cause),
            Err(_) => format!("did not answer within {wait:?}"),
        };
        Err(Error::Network(format!("the webhook at {} {problem}", self.info().origin)))
    }

    /// Only a request that cannot have arrived is repeated.
    async fn deliver(&self, notice: &Notice) -> std::result::Result<StatusCode, Failure> {
        let unsent = |error: http::Error| Failure { was_sent: false, cause: error.to_string() };
        let (headers, body) = self.request(notice).map_err(unsent)?;
        let mut pauses = RETRY_AFTER.into_iter();
        loop {
            match (post(&self.url, headers.clone(), body.clone()).await, pauses.next()) {
                (Err(failure), Some(pause)) if !failure.was_sent => sleep(pause).await,
                (sent, _) => return sent,
            }
        }
    }

    fn request(&self, notice: &Notice) -> http::Result<(HeaderMap, String)> {
        let mut request = http::Request::builder()
            .header(USER_AGENT, concat!("housekey/", env!("CARGO_PKG_VERSION")));
        let request = if self.format == WebhookFormat::Json {
            request.header(CONTENT_TYPE, "application/json").body(json!(notice).to_string())
        } else {
            if let Some(url) = &notice.url {
                request = request.header("Click", url.as_str());
            }
            let priority = if notice.risk == Some(Risk::Critical) { "high" } else { "default" };
            request
                .header(CONTENT_TYPE, "text/plain; charset=utf-8")
                .header("Title", &notice.title)
                .header("Tags", "key")
                .header("Priority", priority)
                .body(notice.message.clone())
        };
        let (head, body) = request?.into_parts();
        Ok((head.headers, body))
    }
}

/// The error does not quote `text`.
fn web_address(what: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Error::Refused(format!("{what} must be a URL that starts with `http://` or `https://`"))
    })
}
