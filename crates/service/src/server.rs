//! An HTTP server that slow or greedy clients cannot exhaust.

mod certificate;

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::certificate::Certificate;

/// Well under the 1,024 open files that some container runtimes allow a process.
const MAX_CONNECTIONS: usize = 512;
const MAX_BUFFERED_BYTES: u32 = 64 * 1024;
const MAX_STREAMS: u32 = 8;
/// A connection takes requests for this long, and then has as long again to finish them. One limit thus
/// covers clients that are slow to send headers, to send a body or to read the answer.
const CONNECTION_TERM: Duration = Duration::from_secs(5);

/// A listening socket that serves HTTP/1.1 and unencrypted HTTP/2.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    certificate: Option<Arc<Certificate>>,
}

impl Server {
    /// Listens on `address`. `0.0.0.0` includes IPv6 where the host has it, and port 0 picks a free port.
    pub fn bind(address: SocketAddr) -> anyhow::Result<Self> {
        let listener = if address.ip().is_unspecified() {
            listen((Ipv6Addr::UNSPECIFIED, address.port()).into()).or_else(|_| listen(address))
        } else {
            listen(address)
        };
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        let address = SocketAddr::new(address.ip(), listener.local_addr()?.port());
        Ok(Self { listener, address, certificate: None })
    }

    /// Makes it serve HTTPS only.
    pub fn with_tls(self, certificate: Certificate) -> Self {
        Self { certificate: Some(Arc::new(certificate)), ..self }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Like [`Self::serve`], but goes on taking requests for `linger` after `shutdown`.
    pub async fn serve_until(self, router: Router, shutdown: CancellationToken, linger: Duration) {
        let stop = CancellationToken::new();
        tokio::join!(self.serve(router, stop.clone()), async {
            shutdown.cancelled().await;
            sleep(linger).await;
            stop.cancel();
        });
    }

    /// Serves until `stop` is cancelled, then lets the requests under way finish.
    pub async fn serve(self, router: Router, stop: CancellationToken) {
        let tasks = TaskTracker::new();
        let mut connections = Connections::default();
        while let Some(accepted) = stop.run_until_cancelled(self.listener.accept()).await {
            match accepted {
                Ok((stream, peer)) => {
                    let task =
                        tasks.spawn(greet(stream, self.certificate.clone(), router.clone(), stop.clone()));
                    connections.admit(peer.ip(), task.abort_handle());
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(self.listener);
        tasks.close();
        tasks.wait().await;
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
    if address.is_ipv6() {
        SockRef::from(&socket).set_only_v6(false)?;
    }
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(1024)
}

async fn greet(stream: TcpStream, tls: Option<Arc<Certificate>>, router: Router, stop: CancellationToken) {
    let Some(certificate) = tls else { return converse(stream, router, stop).await };
    // Boxed, or every plain connection would carry the room for this too.
    let secured = Box::pin(async {
        if let Ok(Ok(stream)) = timeout(CONNECTION_TERM, certificate.acceptor().accept(stream)).await {
            converse(stream, router, stop).await;
        }
    });
    secured.await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    router: Router,
    stop: CancellationToken,
) {
    let mut http = auto::Builder::new(TokioExecutor::new());
    // A load balancer would keep an idle connection for longer than its term, and lose the request that crosses
    // its closing. HTTP/2 announces that.
    http.http1().keep_alive(false).max_buf_size(MAX_BUFFERED_BYTES as usize);
    http.http2().max_concurrent_streams(MAX_STREAMS).initial_connection_window_size(MAX_BUFFERED_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));

    // How a connection ends is the client's business, so its result is dropped.
    let term = timeout(CONNECTION_TERM, stop.cancelled());
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = term => connection.as_mut().graceful_shutdown(),
    }
    let _ = timeout(CONNECTION_TERM, connection).await;
}

/// The open connections, oldest first.
#[derive(Default)]
struct Connections(Vec<(IpAddr, AbortHandle)>);

impl Connections {
    /// Past the limit, whoever holds the most connections loses their oldest. Refusing the newcomer instead
    /// would let one client shut out the rest.
    fn admit(&mut self, peer: IpAddr, task: AbortHandle) {
        self.0.retain(|(_, task)| !task.is_finished());
        self.0.push((peer, task));
        if self.0.len() > MAX_CONNECTIONS
            && let Some(index) = self.oldest_of_greediest()
        {
            self.0.remove(index).1.abort();
        }
    }

    fn oldest_of_greediest(&self) -> Option<usize> {
        let mut held = HashMap::<IpAddr, usize>::new();
        for (peer, _) in &self.0 {
            *held.entry(*peer).or_default() += 1;
        }
        let most = held.values().max()?;
        self.0.iter().position(|(peer, _)| held.get(peer) == Some(most))
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::net::Ipv4Addr;

    use axum::routing::post;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::sync::Barrier;

    use super::*;

    fn server() -> Server {
        Server::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap()
    }

    /// Sends `request`, and returns whatever arrives until the server hangs up.
    async fn exchange(address: SocketAddr, request: &str) -> String {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut reply = String::new();
        timeout(Duration::from_mins(1), stream.read_to_string(&mut reply)).await.unwrap().unwrap();
        reply
    }

    #[tokio::test]
    async fn clients_that_stall_are_dropped() {
        let server = server();
        let address = server.address();
        let echo = Router::new().route("/", post(async |body: String| body));
        tokio::spawn(server.serve(echo, CancellationToken::new()));

        let secured = self::server().with_tls(Certificate::self_signed().unwrap());
        let secured_address = secured.address();
        tokio::spawn(secured.serve(Router::new(), CancellationToken::new()));

        let replies = tokio::join!(
            exchange(secured_address, ""),
            exchange(address, ""),
            exchange(address, "POST / HTTP/1.1\r\nHost"),
            exchange(address, "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"),
        );
        assert_eq!(<[String; 4]>::from(replies), [""; 4]);
    }

    #[tokio::test]
    async fn every_answer_tells_a_load_balancer_not_to_keep_the_connection() {
        let server = server();
        let address = server.address();
        tokio::spawn(server.serve(Router::new(), CancellationToken::new()));
        for header in ["", "Connection: keep-alive\r\n"] {
            let reply = exchange(address, &format!("POST / HTTP/1.1\r\n{header}\r\n")).await;
            assert!(reply.contains("\r\nconnection: close\r\n"), "{reply}");
        }
    }

    #[tokio::test]
    async fn a_request_under_way_outlives_the_stop() {
        let (server, stop, gate) = (server(), CancellationToken::new(), Arc::new(Barrier::new(2)));
        let (address, handler_gate) = (server.address(), gate.clone());
        let slow = post(async move || {
            handler_gate.wait().await;
            handler_gate.wait().await;
            "done"
        });
        let serving = tokio::spawn(server.serve(Router::new().route("/", slow), stop.clone()));
        let reply = tokio::spawn(exchange(address, "POST / HTTP/1.1\r\n\r\n"));

        gate.wait().await;
        stop.cancel();
        while TcpStream::connect(address).await.is_ok() {}
        assert!(!serving.is_finished());
        gate.wait().await;

        assert!(reply.await.unwrap().ends_with("\r\n\r\ndone"));
        serving.await.unwrap();
    }

    #[tokio::test]
    async fn a_greedy_client_displaces_only_itself() {
        let (modest, greedy) = (IpAddr::from([127, 0, 0, 1]), IpAddr::from([127, 0, 0, 2]));
        let mut connections = Connections::default();
        let mut open = |peer| {
            let task = tokio::spawn(pending::<()>());
            connections.admit(peer, task.abort_handle());
            task
        };
        let (first, second) = (open(modest), open(greedy));
        for _ in 0..2 * MAX_CONNECTIONS {
            open(greedy);
        }

        assert!(second.await.unwrap_err().is_cancelled());
        assert!(!first.is_finished());
        assert_eq!(connections.0.len(), MAX_CONNECTIONS);
    }

    #[tokio::test]
    async fn headers_end_at_64_kib() {
        let server = server();
        let address = server.address();
        tokio::spawn(server.serve(Router::new(), CancellationToken::new()));
        let unfinished = |length: usize| {
            let start = "GET / HTTP/1.1\r\nConnection: close\r\nPadding: ";
            format!("{start}{}", "a".repeat(length - start.len()))
        };

        let reply = exchange(address, &format!("{}\r\n\r\n", unfinished(60 * 1024))).await;
        assert!(reply.starts_with("HTTP/1.1 404"), "{reply}");
        // No more than the server reads, or its hanging up would reset the connection and lose the reply.
        let reply = exchange(address, &unfinished(64 * 1024)).await;
        assert!(reply.starts_with("HTTP/1.1 431"), "{reply}");
    }

    #[tokio::test]
    async fn a_connection_is_offered_eight_streams() {
        const MAX_CONCURRENT_STREAMS: u8 = 3;
        let server = server();
        let mut stream = TcpStream::connect(server.address()).await.unwrap();
        tokio::spawn(server.serve(Router::new(), CancellationToken::new()));
        stream.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await.unwrap();

        // A server's first frame holds its settings.
        let mut header = [0_u8; 9];
        stream.read_exact(&mut header).await.unwrap();
        let mut settings = vec![0_u8; usize::from(header[2])];
        stream.read_exact(&mut settings).await.unwrap();
        assert!(settings.chunks(6).any(|it| it == [0, MAX_CONCURRENT_STREAMS, 0, 0, 0, 8]), "{settings:?}");
    }
}
