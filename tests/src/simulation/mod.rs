//! Paddock's own controller and listener on a virtual clock, between an API server in memory and the simulator.
//!
//! Everything runs on the thread that starts it, and only while that thread waits for something. Nothing else has a
//! say in the order of events, so one seed gives one trace.

mod service;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use paddock_service::logs::{self, Format, Level};
use paddock_sim::api_server::{ApiServer, Fate, Key};
use paddock_sim::{InProcess, NodeOptions, Nodes, Settings, Simulator};
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tracing::subscriber::DefaultGuard;

pub use self::service::Replica;

/// A Wednesday morning in 2030.
const EPOCH: Timestamp = Timestamp::constant(1_899_021_600, 0);
const TOKEN: &str = "ghp_OfTheSimulatorInMemory0123456789abcd";

static CRDS: LazyLock<Vec<CustomResourceDefinition>> = LazyLock::new(paddock_api::crds);

thread_local! {
    static CURRENT: RefCell<Option<Rc<Simulation>>> = const { RefCell::new(None) };
}

pub struct Simulation {
    pub api: ApiServer,
    pub github: Arc<Simulator>,
    network: InProcess,
    log: Log,

    pub nodes: Nodes,
    runtime: Runtime,
}

/// The simulation that this thread is in, if any.
pub fn current() -> Option<Rc<Simulation>> {
    CURRENT.with_borrow(Clone::clone)
}

impl Simulation {
    /// Runs `steps` on a thread of their own, whose clocks are the simulation's.
    pub fn run<T: Send>(
        seed: u64,
        settings: Settings,
        steps: impl FnOnce(&Self) -> Result<T> + Send,
    ) -> Result<T> {
        let simulate = || {
            let runtime = Builder::new_current_thread().enable_time().start_paused(true).build()?;
            let handle = runtime.handle().clone();
            let _entered = handle.enter();
            let simulation = Rc::new(Self::new(seed, settings, runtime)?);
            CURRENT.set(Some(simulation.clone()));
            let _leave = Leave;
            steps(&simulation)
        };
        let outcome = std::thread::scope(|scope| scope.spawn(simulate).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn new(seed: u64, settings: Settings, runtime: Runtime) -> Result<Self> {
        paddock_clock::simulate(EPOCH, seed);
        let api = ApiServer::new(&CRDS, seed, EPOCH);
        api.on_request(|_| usual_fate());
        let (github, network) = Simulator::in_process(TOKEN, settings)?;
        let nodes = NodeOptions { windows_count: 1, ..NodeOptions::default() };
        let nodes = Nodes::in_process(&api, network.clone(), &nodes)?;

        Ok(Self { api, github: github.into(), network, log: Log::default(), nodes, runtime })
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// With the ServiceAccount that Kubernetes would give it.
    pub fn create_namespace(&self, name: &str) -> Result<()> {
        self.api.create(&Key::new("namespaces", "", name), &json!({}))?;
        self.api.create(&Key::new("serviceaccounts", name, "default"), &json!({}))?;
        Ok(())
    }

    /// Keeps what the services log, until the value is dropped.
    pub fn keep_log(&self) -> DefaultGuard {
        let log = self.log.clone();
        tracing::subscriber::set_default(logs::subscriber(Level::Debug, Format::Text, false, move || {
            log.clone()
        }))
    }

    pub fn log(&self) -> String {
        self.log.0.lock().clone()
    }

    /// Sends a request to the API server. Its bearer token is the name of the user.
    pub(crate) fn send(&self, request: reqwest::Request) -> Result<(http::StatusCode, String)> {
        let authorization =
            request.headers().get(http::header::AUTHORIZATION).and_then(|it| it.to_str().ok());
        let client = self.api.client(authorization.unwrap_or_default().trim_start_matches("Bearer "));
        let request =
            http::Request::try_from(request)?.map(|body| body.as_bytes().unwrap_or_default().to_vec().into());
        self.block_on(async {
            let (head, body) = client.send(request).await?.into_parts();
            Ok((head.status, String::from_utf8(body.collect_bytes().await?.into())?))
        })
    }
}

/// A request takes some milliseconds, before or after it has had its effect.
pub fn usual_fate() -> Fate {
    let latency = Duration::from_millis(fastrand::u64(1..10));
    if fastrand::bool() { Fate::Delay(latency) } else { Fate::DelayAnswer(latency) }
}

/// Ends the thread's simulation while its runtime is still entered, also after a panic.
struct Leave;

impl Drop for Leave {
    fn drop(&mut self) {
        CURRENT.set(None);
    }
}

/// Each line begins with the virtual time.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl std::io::Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        let text = String::from_utf8_lossy(line);
        let seconds = paddock_clock::now().duration_since(EPOCH).as_secs_f64();
        let without_real_time = text.split_once(' ').map_or(&*text, |(_, rest)| rest);
        self.0.lock().extend([format!("{seconds:9.3} "), without_real_time.to_owned()]);
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
