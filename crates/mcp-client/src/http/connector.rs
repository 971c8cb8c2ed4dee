// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Opens the connections to one origin: TCP, a proxy if the environment names one, and TLS.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::vec;

use http::header::USER_AGENT;
use http::{HeaderMap, HeaderValue, Uri};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use mcp_catalog::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tower_service::Service;
use url::Url;

use super::client::AGENT;
use super::failure::BoxError;
use super::net;
use super::tls::{Handshaker, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// After this much silence a socket is probed, and after three probes it is given up.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub(super) trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Io for S {}

#[derive(Clone)]
pub(super) struct Connector {
    tcp: HttpConnector<Resolver>,
    /// Set if the origin uses HTTPS.
    tls: Option<Handshaker>,
    /// With the connector that reaches the proxy itself.
    proxy: Option<Arc<(Intercept, Connector)>>,
}

/// Looks a name up, unless it holds the addresses.
#[derive(Clone)]
struct Resolver(Vec<SocketAddr>);

pub(super) struct Stream {
    io: TokioIo<Box<dyn Io>>,
    /// Whether the other end is a proxy that reads each request.
    is_proxy: bool,
}

impl Connector {
    pub(super) fn new(url: &Url, addresses: &[SocketAddr], tls: &Tls) -> Result<Self, BoxError> {
        let connector = Self::direct(url, addresses, tls)?;
        if !net::is_loopback(url)
            && let Some(proxy) = Matcher::from_system().intercept(&net::origin(url).parse()?)
        {
            return connector.through(proxy, tls);
        }
        Ok(connector)
    }

    fn through(self, proxy: Intercept, tls: &Tls) -> Result<Self, BoxError> {
        let url = net::parse(&proxy.uri().to_string());
        let url = url.map_err(|_| "only an `http://` or `https://` proxy can be used")?;
        Ok(Self { proxy: Some(Arc::new((proxy, Self::direct(&url, &[], tls)?))), ..self })
    }

    /// What each request must carry for the proxy. Under HTTPS it goes with `CONNECT` instead.
    pub(super) fn proxy_authorization(&self) -> Option<HeaderValue> {
        self.proxy.as_ref().filter(|_| self.tls.is_none())?.0.basic_auth().cloned()
    }

    fn direct(url: &Url, addresses: &[SocketAddr], tls: &Tls) -> Result<Self, BoxError> {
        let mut tcp = HttpConnector::new_with_resolver(Resolver(addresses.to_vec()));
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // This is shared out among the addresses, so that one which is silent leaves time for the next.
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE));
        tcp.set_keepalive_retries(Some(3));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(2 * KEEPALIVE));
        // Loading the system's certificates takes time and memory, and fails where there are none.
        let tls = if url.scheme() == "https" { Some(tls.handshaker(url)?) } else { None };
        Ok(Self { tcp, tls, proxy: None })
    }

    async fn connect(mut self, target: Uri) -> Result<Stream, BoxError> {
        let mut io: Box<dyn Io> = match self.proxy.as_deref().cloned() {
            None => Box::new(self.tcp.call(target).await?.into_inner()),
            Some((proxy, mut to_proxy)) if self.tls.is_none() => {
                return Ok(Stream { is_proxy: true, ..to_proxy.call(proxy.uri().clone()).await? });
            }
            Some((proxy, to_proxy)) => {
                // Some proxies admit clients by this header.
                let headers = HeaderMap::from_iter([(USER_AGENT, HeaderValue::from_static(AGENT))]);
                let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy).with_headers(headers);
                if let Some(authorization) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(authorization.clone());
                }
                tunnel.call(target).await?.io.into_inner()
            }
        };
        if let Some(tls) = &self.tls {
            io = tls.secure(io).await?;
        }
        Ok(Stream { io: TokioIo::new(io), is_proxy: false })
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Stream, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let connecting = timeout(CONNECT_TIMEOUT, self.clone().connect(target));
        Box::pin(async { connecting.await.map_err(|_| "operation timed out")? })
    }
}

impl Service<Name> for Resolver {
    type Response = vec::IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let mut addresses = self.0.clone();
        Box::pin(async move {
            if addresses.is_empty() {
                addresses.extend(tokio::net::lookup_host((name.as_str(), 0)).await?);
            }
            Ok(addresses.into_iter())
        })
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_proxy)
    }
}

impl Read for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(task, buffer)
    }
}

impl Write for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(task, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(task, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(task)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn addresses_that_are_given_replace_the_lookup() {
        let listener = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
        let address = listener.local_addr().unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://localhost:{}", address.port());
        let connector = Connector::new(&url.parse().unwrap(), &[address], &Tls::default());
        let _stream = connector.unwrap().call(url.parse().unwrap()).await.unwrap();
        listener.accept().unwrap();
    }

    #[cfg(feature = "tls")]
    #[tokio::test]
    async fn a_proxy_is_told_who_asks_for_a_tunnel() {
        use tokio::io::AsyncReadExt;

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (url, tls) = (format!("https://{address}"), Tls::default());
        let proxies = Matcher::builder().all(format!("http://ada:pw@{address}")).build();
        let proxy = proxies.intercept(&url.parse().unwrap()).unwrap();
        let connector = Connector::direct(&url.parse().unwrap(), &[], &tls).unwrap();
        let connecting = connector.through(proxy, &tls).unwrap().call(url.parse().unwrap());
        let (_, head) = tokio::join!(connecting, async {
            let (mut socket, mut head) = (listener.accept().await.unwrap().0, String::new());
            while !head.ends_with("\r\n\r\n") {
                head.push(socket.read_u8().await.unwrap().into());
            }
            head
        });
        assert!(head.starts_with(&format!("CONNECT {address} ")), "{head}");
        assert!(head.contains("proxy-authorization: Basic YWRhOnB3\r\n"), "{head}");
        assert!(head.contains("user-agent: housekey-mcp-client/"), "{head}");
    }
}
