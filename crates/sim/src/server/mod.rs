//! The simulator's HTTP side: it checks each request's form, and leaves the decisions to the world.

mod actions;
mod auth;
mod broker;
mod connection;
mod control;
mod courier;
mod gate;
mod jit;
mod long_poll;
mod proxy;
mod queue;
mod registration;
mod request;
mod rest;
mod results;
mod run_service;
mod vault;

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{Router, routing::get};
pub(crate) use connection::{accept_forever, serve_http, tls_acceptor};
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinSet};

use self::connection::Site;
use crate::{Control, Settings, Tls, Webhook, keys::RunnerKey, world::World};

const TICK: Duration = Duration::from_millis(50);

/// How to start a simulator. The default is plain HTTP on a free loopback port, with a random token.
#[derive(Clone)]
pub struct Options {
    pub listen: SocketAddr,
    /// A second listener, with the same state.
    pub https: Option<(SocketAddr, Tls)>,
    /// A forward proxy that leads to this simulator, whatever host is asked for.
    pub proxy: Option<SocketAddr>,
    /// `USER:PASSWORD`, if the proxy should demand it.
    pub proxy_login: Option<String>,
    /// A personal access token, and the key to the control API.
    pub token: String,
    /// Where `workflow_job` events go.
    pub webhook: Option<Webhook>,
    pub settings: Settings,
}

impl Options {
    /// A free port on loopback.
    pub const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: Self::ANY_PORT,
            https: None,
            proxy: None,
            proxy_login: None,
            token: format!("ghp_{}", uuid::Uuid::new_v4().simple()),
            webhook: None,
            settings: Settings::default(),
        }
    }
}

struct Server {
    world: Mutex<World>,
    control_token: String,
    runner_key: &'static RunnerKey,
}

type Shared = Arc<Server>;

/// A simulator in this process. Dropping it closes its listeners and connections.
pub struct Simulator {
    url: String,
    https_url: Option<String>,
    proxy_url: Option<String>,
    token: String,
    control: Control,
    _tasks: JoinSet<()>,
}

impl Simulator {
    pub async fn start(options: Options) -> Result<Self> {
        crate::install_crypto();
        let runner_key = tokio::task::spawn_blocking(RunnerKey::shared).await??;
        let mut world = World::default();
        world.settings = options.settings;
        world.credentials.add_token(&options.token);
        let (listener, url) = bind("http", options.listen)?;
        world.webhooks.origin.clone_from(&url);
        world.webhooks.aim(options.webhook)?;
        let server =
            Arc::new(Server { world: Mutex::new(world), control_token: options.token.clone(), runner_key });
        let tls = options.https.as_ref().map(|(_, tls)| tls_acceptor(tls)).transpose()?;
        let site = Site::new(server.clone(), routes(&server), tls);

        let mut tasks = JoinSet::new();
        tasks.spawn(courier::deliver_forever(server.clone(), courier::client()?));
        tasks.spawn(keep_time(server));
        tasks.spawn(site.clone().listen(listener, false));
        let (mut https_url, mut proxy_url) = (None, None);
        if let Some((address, _)) = options.https {
            let (listener, url) = bind("https", address)?;
            tasks.spawn(site.clone().listen(listener, true));
            https_url = Some(url);
        }
        if let Some(address) = options.proxy {
            let (listener, url) = bind("http", address)?;
            tasks.spawn(proxy::listen(listener, site, options.proxy_login));
            proxy_url = Some(url);
        }
        let control = Control::new(&url, &options.token)?;
        Ok(Self { url, https_url, proxy_url, token: options.token, control, _tasks: tasks })
    }

    /// `http://ADDRESS`, without a trailing slash. It is also the URL of the vault and of its login host.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn https_url(&self) -> Option<&str> {
        self.https_url.as_deref()
    }

    pub fn proxy_url(&self) -> Option<&str> {
        self.proxy_url.as_deref()
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn control(&self) -> &Control {
        &self.control
    }
}

fn routes(server: &Shared) -> Router {
    let groups = [
        auth::routes,
        actions::routes,
        queue::routes,
        broker::routes,
        run_service::routes,
        results::routes,
        vault::routes,
        rest::routes,
        registration::routes,
    ];
    let routes = groups.into_iter().fold(gate::Routes::new(server), |routes, add| add(routes));
    routes
        .finish()
        .route(crate::control::PATH, axum::routing::post(control::handle))
        .route("/healthz", get(|| async { "ok\n" }))
        .fallback(gate::unknown_route)
        .method_not_allowed_fallback(gate::unknown_route)
        .with_state(server.clone())
}

fn bind(scheme: &str, address: SocketAddr) -> Result<(TcpListener, String)> {
    let listener = connection::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    let url = format!("{scheme}://{}", listener.local_addr()?);
    Ok((listener, url))
}

async fn keep_time(server: Shared) {
    loop {
        tokio::time::sleep(TICK).await;
        server.world.lock().tick();
    }
}
