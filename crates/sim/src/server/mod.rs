//! The simulator's HTTP side: it checks each request's form, and leaves the decisions to the world.

mod actions;
mod auth;
mod broker;
mod connection;
mod control;
mod courier;
mod gate;
mod in_process;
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

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::routing::get;
pub(crate) use connection::{accept_forever, serve_http, tls_acceptor};
pub use in_process::InProcess;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::connection::Site;
use crate::keys::RunnerKey;
use crate::world::World;
use crate::{Control, Settings, Tls, Webhook};

const TICK: Duration = Duration::from_millis(50);
/// A simulation runs for hours, in which ticks would be most of its work.
const TICK_IN_PROCESS: Duration = Duration::from_millis(500);
/// No name server knows this domain.
const URL_IN_PROCESS: &str = "http://github.test";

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

impl Server {
    fn new(url: &str, token: &str, settings: Settings) -> Result<Shared> {
        let mut world = World::default();
        world.settings = settings;
        world.credentials.add_token(token);
        url.clone_into(&mut world.webhooks.origin);
        let (world, runner_key) = (Mutex::new(world), RunnerKey::shared()?);
        Ok(Arc::new(Self { world, control_token: token.to_owned(), runner_key }))
    }
}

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
        tokio::task::spawn_blocking(RunnerKey::shared).await??;
        let (listener, url) = bind("http", options.listen)?;
        let server = Server::new(&url, &options.token, options.settings)?;
        server.world.lock().webhooks.aim(options.webhook)?;

        let tls = options.https.as_ref().map(|(_, tls)| tls_acceptor(tls)).transpose()?;
        let site = Site::new(server.clone(), routes(&server), tls);

        let mut tasks = JoinSet::new();
        tasks.spawn(courier::deliver_forever(server.clone(), courier::client()?));
        tasks.spawn(keep_time(server, TICK));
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

    /// A simulator that listens nowhere and sends no webhooks. Only the second value reaches it.
    pub fn in_process(token: &str, settings: Settings) -> Result<(Self, InProcess)> {
        crate::install_crypto();
        let server = Server::new(URL_IN_PROCESS, token, settings)?;
        let (site, mut tasks) = (Site::new(server.clone(), routes(&server), None), JoinSet::new());
        tasks.spawn(keep_time(server.clone(), TICK_IN_PROCESS));
        let control = Control::direct(move |command| control::obey(&server, command));
        let (url, token) = (URL_IN_PROCESS.to_owned(), token.to_owned());
        Ok((Self { url, https_url: None, proxy_url: None, token, control, _tasks: tasks }, InProcess(site)))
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

async fn keep_time(server: Shared, tick: Duration) {
    loop {
        tokio::time::sleep(tick).await;
        server.world.lock().tick();
    }
}
