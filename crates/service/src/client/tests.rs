//! The client against a server with TLS, on loopback.

use std::future::pending;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use axum::Router;
use axum::extract::Path;
use axum::routing::{get, post};
use futures::{AsyncReadExt, StreamExt, stream};
use http::{HeaderMap, header};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::*;

/// What a Kubernetes API server allows on one connection.
const MAX_STREAMS: u32 = 100;
/// Of calls that are all alike.
const MAX_IN_FLIGHT: usize = 40;

async fn serve(routes: Router) -> kube::Config {
    let identity = rcgen::generate_simple_self_signed(["kubernetes".into()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der()).into();
    let certificate = identity.cert.der().clone();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut config =
        kube::Config::new(format!("https://{}", listener.local_addr().unwrap()).parse().unwrap());
    config.root_cert = Some(vec![certificate.to_vec()]);
    config.tls_server_name = Some("kubernetes".into());

    let tls = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap();
    let mut tls = tls.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
    tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let tls = TlsAcceptor::from(Arc::new(tls));
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (handshake, routes) = (tls.accept(stream), TowerToHyperService::new(routes.clone()));
            tokio::spawn(async move {
                let stream = TokioIo::new(handshake.await?);
                let mut http = auto::Builder::new(TokioExecutor::new());
                http.http2().max_concurrent_streams(MAX_STREAMS);
                http.serve_connection(stream, routes).await
            });
        }
    });
    config
}

fn client(config: &kube::Config, deadline: Duration) -> kube::Client {
    new(config, "test", deadline, &Metrics::new("test").unwrap()).unwrap()
}

fn request(method: &str, path: &str) -> Request<Vec<u8>> {
    Request::builder().method(method).uri(path).body(b"sent".into()).unwrap()
}

fn endless_body() -> axum::body::Body {
    axum::body::Body::from_stream(stream::pending::<Result<Bytes, BoxError>>())
}

/// A port that is taken and not listened on.
fn closed_port() -> (TcpSocket, http::Uri) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url.parse().unwrap())
}

#[tokio::test]
async fn calls_carry_our_name_and_token_and_pass_no_proxy() {
    let echo = async |headers: HeaderMap| {
        [header::USER_AGENT, header::AUTHORIZATION].map(|name| headers[name].to_str().unwrap()).join(", ")
    };
    let mut config = serve(Router::new().route("/", post(echo))).await;
    let (_port, proxy) = closed_port();
    config.proxy_url = Some(proxy);
    config.auth_info.token = Some("t0ken".into());

    let reply = client(&config, CALL_DEADLINE).request_text(request("POST", "/")).await.unwrap();
    assert_eq!(reply, concat!("paddock-test/", env!("CARGO_PKG_VERSION"), ", Bearer t0ken"));
}

#[tokio::test]
async fn only_a_429_with_a_short_wait_is_retried() {
    let attempts = Arc::new(AtomicUsize::new(0));
    let counter = attempts.clone();
    let refuse = async move |Path((code, wait)): Path<(u16, String)>, body: String| {
        assert_eq!(body, "sent");
        counter.fetch_add(1, SeqCst);
        (StatusCode::from_u16(code).unwrap(), [(RETRY_AFTER, wait)])
    };
    let client = client(&serve(Router::new().route("/{code}/{wait}", post(refuse))).await, CALL_DEADLINE);

    for (code, wait, expected) in [(429, 0, 4), (429, 60, 1), (503, 0, 1), (504, 0, 1)] {
        let error = client.request_text(request("POST", &format!("/{code}/{wait}"))).await.unwrap_err();
        assert!(matches!(&error, kube::Error::Api(status) if status.code == code), "{error}");
        assert_eq!(attempts.swap(0, SeqCst), expected, "{code} with Retry-After: {wait}");
    }
}

#[tokio::test]
async fn the_deadline_covers_the_head_and_the_body() {
    let routes =
        Router::new().route("/head", get(pending::<()>)).route("/body", get(async || endless_body()));
    let client = client(&serve(routes).await, Duration::from_secs(2));
    let fail = async |path| client.request_text(request("GET", path)).await.unwrap_err().to_string();

    for error in <[String; 3]>::from(tokio::join!(fail("/head"), fail("/body"), fail("/head?watch=true"))) {
        assert!(error.ends_with("the Kubernetes API server did not answer within 2s"), "{error}");
    }
}

#[tokio::test]
async fn a_failure_to_connect_names_its_cause() {
    let (_port, url) = closed_port();
    let client = client(&kube::Config::new(url), CALL_DEADLINE);
    let error = client.request_text(request("GET", "/")).await.unwrap_err().to_string();
    assert!(error.contains("cannot reach the Kubernetes API server: Connection refused"), "{error}");
}

#[tokio::test]
async fn calls_wait_their_turn_and_watches_take_none() {
    let (arrival, mut arrivals) = mpsc::unbounded_channel();
    let answers = Arc::new(Semaphore::new(0));
    let permits = answers.clone();
    let held = async move || {
        arrival.send(()).unwrap();
        drop(permits.acquire().await);
    };
    let routes = Router::new().route("/", post(held).get(async || endless_body()));
    let client = client(&serve(routes).await, Duration::from_mins(2));

    let mut calls = JoinSet::new();
    for client in vec![client.clone(); MAX_IN_FLIGHT + 5] {
        calls.spawn(async move { client.request_text(request("POST", "/")).await.unwrap() });
    }
    for _ in 0..MAX_IN_FLIGHT {
        arrivals.recv().await.unwrap();
    }
    let mut watches = Vec::new();
    for _ in 0..=MAX_STREAMS {
        watches.push(client.request_stream(request("GET", "/?&watch=true")).await.unwrap());
    }
    assert!(arrivals.is_empty());

    answers.add_permits(1);
    assert_eq!(calls.join_all().await.len(), MAX_IN_FLIGHT + 5);
}

#[tokio::test]
async fn only_a_watch_that_soon_ends_by_itself_does_without_pings() {
    let version = async |request: axum::extract::Request| format!("{:?}", request.version());
    let client = client(&serve(Router::new().route("/", get(version))).await, CALL_DEADLINE);
    for (query, expected) in [
        ("watch=true&timeoutSeconds=25", "HTTP/1.1"),
        ("watch=true&timeoutSeconds=290", "HTTP/2.0"),
        ("watch=true&timeoutSeconds=0", "HTTP/2.0"),
        ("watch=true", "HTTP/2.0"),
        ("timeoutSeconds=25", "HTTP/2.0"),
    ] {
        let used = client.request_text(request("GET", &format!("/?{query}"))).await.unwrap();
        assert_eq!(used, expected, "{query}");
    }
}

#[tokio::test]
async fn a_quiet_watch_outlives_the_deadline_but_not_its_connection() {
    const DEADLINE: Duration = Duration::from_secs(8);
    let late_event = async || {
        let event = stream::once(sleep(DEADLINE + Duration::from_secs(1))).map(|()| anyhow::Ok("!"));
        axum::body::Body::from_stream(event.chain(stream::pending()))
    };
    let mut config = serve(Router::new().route("/", get(late_event))).await;
    let mut server = TcpStream::connect(config.cluster_url.authority().unwrap().as_str()).await.unwrap();
    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    config.cluster_url = format!("https://{}", relay.local_addr().unwrap()).parse().unwrap();
    let (freeze, frozen) = oneshot::channel();
    tokio::spawn(async move {
        let (mut caller, _) = relay.accept().await.unwrap();
        tokio::select! {
            _ = copy_bidirectional(&mut caller, &mut server) => {}
            _ = frozen => {}
        }
        pending::<()>().await;
    });

    let client = client(&config, DEADLINE);
    let mut watch = Box::pin(client.request_stream(request("GET", "/?watch=true")).await.unwrap());
    assert_eq!(watch.read(&mut [0]).await.unwrap(), 1);
    freeze.send(()).unwrap();
    timeout(Duration::from_mins(1), watch.read(&mut [0])).await.unwrap().unwrap_err();
}
