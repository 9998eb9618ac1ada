//! Authenticated connections to the API server: HTTP/2 where it serves best, and never through a proxy.

use std::time::Duration;

use http::header::USER_AGENT;
use http::{HeaderValue, Request, Response};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder};

pub(super) type Transport = BoxCloneSyncService<Request<Body>, Response<Incoming>, BoxError>;

#[derive(Clone, Copy)]
pub(super) enum Sharing {
    OneConnection,
    /// For watches. hyper never opens a second HTTP/2 connection, so on a shared one they would use up the
    /// server's allowance of streams, and one that is not being read would use up the flow-control window.
    ConnectionEach,
    /// For busy watches. A loaded API server sends HTTP/2 one frame at a time between its other work, until the watch
    /// is so far behind that it is closed. HTTP/1.1 keeps up, but has no pings.
    Http1,
}

/// A connection that stays silent for `patience`, pings included, is given up.
pub(super) fn new(
    config: &kube::Config,
    component: &str,
    sharing: Sharing,
    patience: Duration,
) -> anyhow::Result<Transport> {
    let http = Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(match sharing {
            Sharing::OneConnection | Sharing::Http1 => usize::MAX,
            Sharing::ConnectionEach => 0,
        })
        .http2_keep_alive_interval(patience / 2)
        .http2_keep_alive_timeout(patience / 2)
        .http2_keep_alive_while_idle(true)
        .build(connector(config, sharing, patience)?);

    // The API server names the manager of the fields that we write after this.
    let agent = HeaderValue::try_from(format!("paddock-{component}/{}", env!("CARGO_PKG_VERSION")))?;
    let mut config = config.clone();
    config.headers.push((USER_AGENT, agent));

    Ok(Transport::new(
        ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .map_err(BoxError::from)
            .service(http),
    ))
}

fn connector(
    config: &kube::Config,
    sharing: Sharing,
    patience: Duration,
) -> anyhow::Result<HttpsConnector<HttpConnector>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(patience));
    // HTTP/1.1 has no pings.
    tcp.set_keepalive(Some(patience));
    tcp.set_keepalive_interval(Some(Duration::from_secs(5)));
    tcp.set_keepalive_retries(Some(3));

    let mut tls =
        HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    if let Some(name) = &config.tls_server_name {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
    }
    Ok(match sharing {
        Sharing::Http1 => tls.enable_http1().wrap_connector(tcp),
        Sharing::OneConnection | Sharing::ConnectionEach => tls.enable_all_versions().wrap_connector(tcp),
    })
}
