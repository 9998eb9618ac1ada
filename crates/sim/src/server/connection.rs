//! Listeners and connections.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::{Bytes, HttpBody};
use axum::response::Response;
use axum::{BoxError, Router};
use http::header::HOST;
use http::{Request, Uri};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use super::Shared;
use super::gate::NoReply;
use crate::Tls;
use crate::world::Refusal;

/// A burst of runners all connect at once.
const BACKLOG: u32 = 8192;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// How the caller reached us. Every URL that we hand out leads back the same way.
#[derive(Clone)]
pub(super) struct Origin {
    /// `SCHEME://HOST`.
    pub url: String,
    pub proxied: bool,
}

/// The simulator's routes, ready to be served on any connection.
#[derive(Clone)]
pub(super) struct Site {
    server: Shared,
    router: Router,
    tls: Option<TlsAcceptor>,
}

impl Site {
    pub fn new(server: Shared, router: Router, tls: Option<TlsAcceptor>) -> Self {
        Self { server, router, tls }
    }

    pub async fn listen(self, listener: TcpListener, secure: bool) {
        accept_forever(listener, move |stream| self.clone().serve(stream, secure, false)).await;
    }

    pub async fn serve(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        secure: bool,
        proxied: bool,
    ) {
        let tls = self.tls.clone();
        let answer = move |request| self.clone().answer(request, secure, proxied);
        if !secure {
            serve_http(stream, answer).await;
        } else if let Some(tls) = tls
            && let Ok(stream) = tls.accept(stream).await
        {
            serve_http(stream, answer).await;
        }
    }

    /// An error closes the connection without a reply.
    pub async fn answer(
        self,
        mut request: Request<impl HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static>,
        secure: bool,
        proxied: bool,
    ) -> io::Result<Response> {
        let host = request.headers().get(HOST).and_then(|host| host.to_str().ok());
        let host = request
            .uri()
            .authority()
            .map(http::uri::Authority::as_str)
            .or(host)
            .unwrap_or_default()
            .to_owned();
        let (method, uri) =
            (request.method().clone(), canonical(request.uri(), &host).map_err(io::Error::other)?);
        *request.uri_mut() = uri.clone();
        let scheme = if secure { "https" } else { "http" };
        request.extensions_mut().insert(Origin { url: format!("{scheme}://{host}"), proxied });

        let Ok(response) = self.router.oneshot(request).await;
        if let Some(violation) =
            response.extensions().get::<Refusal>().and_then(|refusal| refusal.violation.as_ref())
        {
            self.server.world.lock().traffic.note_violation(format!("{method} {}: {violation}", uri.path()));
        }
        if response.extensions().get::<NoReply>().is_some() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(response)
    }
}

/// Reads `//` as `/`, and moves the REST API of an `api.` host to where a GitHub Enterprise Server has it.
fn canonical(uri: &Uri, host: &str) -> Result<Uri, http::uri::InvalidUri> {
    const REST_ROOTS: [&str; 6] = ["/app/", "/orgs/", "/repos/", "/enterprises/", "/actions/", "/rate_limit"];
    let mut path = uri.path().to_owned();
    while path.contains("//") {
        path = path.replace("//", "/");
    }
    if host.starts_with("api.") && REST_ROOTS.iter().any(|root| path.starts_with(root)) {
        path.insert_str(0, "/api/v3");
    }
    uri.query().map_or_else(|| path.parse(), |query| format!("{path}?{query}").parse())
}

pub(super) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(crate) fn tls_acceptor(tls: &Tls) -> Result<TlsAcceptor> {
    let chain = CertificateDer::pem_slice_iter(tls.certificate.as_bytes()).collect::<Result<_, _>>()?;
    let key =
        PrivateKeyDer::from_pem_slice(tls.key.as_bytes()).context("the TLS key is not a PEM private key")?;
    let config =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key);
    let mut config = config.context("the TLS certificate does not fit the key")?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// Serves each connection in a task of its own. Dropping the future ends them all.
pub(crate) async fn accept_forever<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                connections.spawn(serve(stream));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
        while connections.try_join_next().is_some() {}
    }
}

pub(crate) async fn serve_http<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request<Incoming>) -> F + Send + 'static,
) where
    F: Future<Output = io::Result<Response>> + Send + 'static,
{
    let builder = auto::Builder::new(TokioExecutor::new());
    if let Err(error) = builder.serve_connection_with_upgrades(TokioIo::new(stream), service_fn(answer)).await
    {
        tracing::debug!(%error, "a connection ended early");
    }
}
