//! Ports, and HTTP as plain blocking calls, so that scenarios read from top to bottom.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use crate::simulation;

/// An address on which nothing listens.
///
/// Its port is below those that the kernel gives to outgoing connections, so none of them takes it before our
/// program binds it. Counting from a random start keeps two test runs apart.
pub fn free_address(ip: IpAddr) -> Result<SocketAddr> {
    const FIRST: u16 = 12_000;
    const COUNT: u16 = 18_000;
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(..COUNT).into());
    (0..COUNT)
        .map(|_| SocketAddr::new(ip, FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT))
        .find(|address| TcpListener::bind(address).is_ok())
        .with_context(|| format!("no port is free on {ip}"))
}

/// Made on first use, so that its threads start in the network namespace that the caller has joined by then.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    RUNTIME.get_or_init(Runtime::new).as_ref().map_err(|error| anyhow::anyhow!("no runtime: {error}"))
}

/// A client that trusts only the given authorities.
pub fn client(authorities: &str) -> Result<Client> {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let roots = Certificate::from_pem_bundle(authorities.as_bytes())?;
    Ok(Client::builder().no_proxy().tls_certs_only(roots).build()?)
}

pub fn get(url: &str) -> Result<String> {
    send(client("")?.get(url))?.text()
}

pub struct Reply {
    pub status: StatusCode,
    pub body: String,
}

/// In a simulation, every request goes to its API server.
pub fn send(request: RequestBuilder) -> Result<Reply> {
    if let Some(simulation) = simulation::current() {
        return simulation.send(request.build()?).map(|(status, body)| Reply { status, body });
    }
    runtime()?.block_on(async {
        let response = request.timeout(Duration::from_mins(1)).send().await?;
        Ok(Reply { status: response.status(), body: response.text().await? })
    })
}

impl Reply {
    /// The body of a successful reply.
    pub fn text(self) -> Result<String> {
        ensure!(self.status.is_success(), "{}: {}", self.status, self.body.trim());
        Ok(self.body)
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        Ok(serde_json::from_str(&self.text()?)?)
    }
}
