//! Start-up: everything that a service needs before its own work begins.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use anyhow::Context;
use paddock_clock as clock;
use prometheus::Registry;
use prometheus::proto::MetricFamily;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::election::{self, Election};
use crate::metrics::Metrics;
use crate::probes::Probes;
use crate::{Options, Server, client, logs};

/// Makes a Kubernetes client whose calls have this deadline.
type Connect = Box<dyn Fn(Duration) -> anyhow::Result<kube::Client> + Send + Sync>;

/// A running service's surroundings.
pub struct Service {
    installation: String,
    connect: Connect,
    client: kube::Client,
    election: Election,
    probes: Probes,
    identity: String,
    namespace: String,
    watched_namespaces: Vec<String>,
}

impl Service {
    /// Sets up TLS, the log, signal handling and the Kubernetes client, and starts serving probes and
    /// metrics. It makes no API call, so a service can start while the API server is away.
    pub async fn start(component: &'static str, options: Options) -> anyhow::Result<Self> {
        // This fails only if a provider is installed already, and the build holds no other.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        logs::init(options.log_level, options.log_format)?;
        let probes =
            Probes::new(Metrics::new(component)?, cancel_on_signal().context("cannot listen for signals")?);
        let config = kube::Config::infer().await.context(
            "cannot find a cluster: run in a pod that mounts its ServiceAccount token, or set KUBECONFIG",
        )?;
        let metrics = probes.metrics.clone();
        let connect = Box::new(move |deadline| client::new(&config, component, deadline, &metrics));
        let service = Self::new(component, &options, identity(), probes, connect)?;

        let (Self { identity, namespace, probes, .. }, server) = (&service, Server::bind(options.http_addr)?);
        let version = env!("CARGO_PKG_VERSION");
        tracing::info!(%component, %version, %identity, %namespace, http_addr = %server.address(), "starting");
        let routes = probes.router().merge(options.metrics.serve(probes.metrics.clone())?);
        // Probes are answered to the very end, so that a slow stop is not taken for a hang.
        tokio::spawn(server.serve(routes, CancellationToken::new()));
        Ok(service)
    }

    /// A service in a simulation, which opens no socket and leaves the log and the signals to its process.
    pub fn in_process(
        component: &str,
        options: &Options,
        identity: String,
        client: kube::Client,
    ) -> anyhow::Result<Self> {
        let probes = Probes::new(Metrics::new(component)?, CancellationToken::new());
        Self::new(component, options, identity, probes, Box::new(move |_| Ok(client.clone())))
    }

    fn new(
        component: &str,
        options: &Options,
        identity: String,
        probes: Probes,
        connect: Connect,
    ) -> anyhow::Result<Self> {
        let client = connect(client::CALL_DEADLINE)?;
        let namespace = options.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
        // With a client of its own, a renewal never queues behind a burst of other calls here. The chart's
        // FlowSchema sees to the same at the API server.
        let lease = lease_name(&options.installation, component);
        let election = Election::new(connect(election::CALL_DEADLINE)?, &namespace, lease, identity.clone());
        let watched_namespaces = BTreeSet::from_iter(options.watch_namespace.clone()).into_iter().collect();
        let (installation, client) = (options.installation.clone(), election.fenced(client));
        Ok(Self { installation, connect, client, election, probes, identity, namespace, watched_namespaces })
    }

    /// The Kubernetes client. Calls other than watches have a deadline and wait their turn when many are in
    /// flight. Only a 429 is retried, briefly.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// Another client, for calls that must not queue behind a burst and that any replica may make.
    pub fn separate_client(&self) -> anyhow::Result<kube::Client> {
        (self.connect)(client::CALL_DEADLINE)
    }

    /// The namespace that Paddock is installed in.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The namespaces to serve, each once. None means all.
    pub fn watched_namespaces(&self) -> &[String] {
        &self.watched_namespaces
    }

    /// What tells this replica from the others: its pod's name.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// The Lease that the leader of another of this installation's services holds.
    pub fn lease_of(&self, component: &str) -> String {
        lease_name(&self.installation, component)
    }

    /// What `/metrics` shows.
    pub fn registry(&self) -> &Registry {
        &self.probes.metrics.registry
    }

    /// Also shows whatever `gather` returns at each scrape, for families whose labels a registry would not
    /// accept side by side.
    pub fn add_metrics(&self, gather: impl Fn() -> Vec<MetricFamily> + Send + Sync + 'static) {
        self.probes.metrics.add_source(Box::new(gather));
    }

    pub fn metrics_page(&self) -> prometheus::Result<String> {
        self.probes.metrics.render()
    }

    /// Cancelled on SIGTERM or SIGINT.
    pub fn shutdown(&self) -> CancellationToken {
        self.probes.shutdown.clone()
    }

    /// Makes `/readyz` pass until shutdown. A standby must call this too, or a rollout would never finish.
    pub fn mark_ready(&self) {
        self.probes.mark_ready();
    }

    /// Waits for the Lease and then runs `work`, which should return on [`shutdown`](Self::shutdown). The
    /// Lease is then released, so that a standby takes over at once. Call this once.
    ///
    /// If the Lease cannot be renewed in time, `work` is dropped and an error is returned. The caller must
    /// then exit, since tasks that `work` spawned would go on writing.
    pub async fn while_leading(&self, work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
        let leader = self.probes.metrics.register_leader()?;
        let work = async {
            leader.set(1);
            work.await
        };
        let result = self.election.lead(&self.probes.shutdown, work).await;
        leader.set(0);
        result.inspect_err(|error| tracing::error!("stopping: {error:#}"))
    }
}

pub(crate) fn identity() -> String {
    std::env::var("POD_NAME").ok().filter(|name| !name.is_empty()).unwrap_or_else(|| {
        let host = hostname::get().unwrap_or_default();
        format!("{}-{:08x}", host.to_string_lossy(), clock::random())
    })
}

fn cancel_on_signal() -> io::Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let shutdown = CancellationToken::new();
    let trigger = shutdown.clone();
    tokio::spawn(async move {
        let signal = tokio::select! {
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
        };
        tracing::info!(%signal, "stopping");
        trigger.cancel();
    });
    Ok(shutdown)
}

fn lease_name(installation: &str, component: &str) -> String {
    format!("{installation}-{component}")
}
