//! Simulated nodes: they play the kubelet and the scheduler for a control plane that has neither.

mod autoscaler;
mod capacity;
mod container;
mod fate;
mod inputs;
mod logs;
mod node;
mod pod;
mod port_forward;
mod scheduler;
mod status;

use std::collections::{BTreeMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use tempfile::TempDir;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

use self::capacity::Capacity;
use self::logs::Logs;
use self::node::SimulatedNode;
use self::scheduler::Rooms;
use crate::InProcess;
use crate::api_server::ApiServer;

/// The client has a connection per request in flight, so a burst must not open one per pod.
const MAX_IN_FLIGHT: usize = 32;
const REQUEST_DEADLINE: Duration = Duration::from_secs(30);
const RETRY_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, clap::Parser)]
pub struct NodeOptions {
    /// How many Linux nodes to register
    #[arg(long, default_value = "1")]
    pub count: u16,
    /// How many Windows nodes to register; only pods that select that system land on them
    #[arg(long, default_value = "0")]
    pub windows_count: u16,
    /// Leave the binding of pods to a real scheduler
    #[arg(long)]
    pub no_bind: bool,
    /// Name the nodes after this group, and give them the label sim.paddock.run/group
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,
    /// Each node's CPUs. A node rejects a pod that requests more than is left [default: no limit]
    #[arg(long, requires = "no_bind")]
    pub cpu: Option<u16>,
    /// Each node's memory
    #[arg(long, value_name = "QUANTITY", default_value = "1Pi", requires = "no_bind")]
    pub memory: String,
    /// How long a node takes to pull an image that it lacks
    #[arg(long, value_name = "SECONDS", default_value = "0")]
    pub pull_seconds: u16,
    /// Add nodes for pods that find no room, up to this many in all
    #[arg(long, value_name = "COUNT", requires = "cpu")]
    pub max_count: Option<u16>,
    /// How long an added node takes to be ready
    #[arg(long, value_name = "SECONDS", default_value = "45")]
    pub boot_seconds: u16,
    /// How long an added node stays without a pod
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    pub empty_seconds: u16,
}

impl Default for NodeOptions {
    fn default() -> Self {
        clap::Parser::parse_from(["nodes"])
    }
}

/// Simulated nodes in this process. Dropping them is like cutting their power.
pub struct Nodes {
    logs: Logs,
    _tasks: JoinSet<()>,
}

impl Nodes {
    /// Returns once the nodes are registered. The client needs an administrator's rights.
    pub async fn start(client: Client, options: NodeOptions) -> Result<Self> {
        crate::install_crypto();
        let (logs, mut tasks) = (Logs::default(), JoinSet::new());
        let port = logs.serve(client.clone(), &mut tasks).await?;
        for node in SimulatedNode::all(&options) {
            node.register(&client, port, false).await?;
            tasks.spawn(node.keep_alive(client.clone(), port));
        }
        let cluster = Cluster::new(client, &options, logs.clone(), None)?;
        if options.max_count.is_some() {
            tasks.spawn(autoscaler::run(Arc::clone(&cluster), port));
        }
        tasks.spawn(watch_pods(cluster));
        Ok(Self { logs, _tasks: tasks })
    }

    /// Nodes for a simulation, which have no Node objects. Their runners reach only `github`.
    pub fn in_process(server: &ApiServer, github: InProcess, options: &NodeOptions) -> Result<Self> {
        let (logs, mut tasks) = (Logs::default(), JoinSet::new());
        let kept = logs.clone();
        server.serve_logs(move |pod, container, timestamps| {
            kept.text(&(pod.namespace.clone(), pod.name.clone(), container.into()), timestamps)
        });
        tasks.spawn(watch_pods(Cluster::new(server.client("kubelet"), options, logs.clone(), Some(github))?));
        Ok(Self { logs, _tasks: tasks })
    }

    /// Every container's log loses what it holds, and goes on with `line`.
    pub fn rotate_logs(&self, line: &str) {
        self.logs.rotate(line);
    }
}

/// What every pod's task shares.
struct Cluster {
    client: Client,
    nodes: Vec<SimulatedNode>,
    options: NodeOptions,
    capacity: Capacity,
    logs: Logs,
    in_flight: Semaphore,
    rooms: Rooms,
    /// Holds a directory for each claim, named by its UID.
    claims: TempDir,
    github: Option<InProcess>,
}

impl Cluster {
    fn new(
        client: Client,
        options: &NodeOptions,
        logs: Logs,
        github: Option<InProcess>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            client,
            nodes: SimulatedNode::all(options),
            options: options.clone(),
            capacity: Capacity::default(),
            logs,
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            rooms: Rooms::default(),
            claims: TempDir::with_prefix("paddock-claims-")?,
            github,
        }))
    }

    /// Whether a node of this name is, or could be, one of these.
    fn has_node(&self, name: &str) -> bool {
        self.nodes.iter().any(|it| it.name == name) || SimulatedNode::is_added(name, &self.options)
    }

    /// Repeats a request until the API server answers it. A refusal is an answer.
    async fn call<T, F: Future<Output = kube::Result<T>>>(&self, request: impl Fn() -> F) -> kube::Result<T> {
        loop {
            let permit = self.in_flight.acquire().await;
            match tokio::time::timeout(REQUEST_DEADLINE, request()).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(kube::Error::Api(status))) if status.code < 500 && status.code != 429 => {
                    return Err(kube::Error::Api(status));
                }
                Ok(Err(error)) => tracing::warn!(%error, "a request to the API server failed; retrying"),
                Err(_) => tracing::warn!("a request to the API server timed out; retrying"),
            }
            drop(permit);
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }
}

/// Gives each pod a task and keeps it informed. Dropping a pod's sender tells its task that the pod is gone.
async fn watch_pods(cluster: Arc<Cluster>) {
    let api = Api::<Pod>::all(cluster.client.clone());
    let events = watcher(api, watcher::Config::default()).modify(|pod| pod.metadata.managed_fields = None);
    let mut events = pin!(events.default_backoff());
    let mut pods: BTreeMap<Option<String>, watch::Sender<Arc<Pod>>> = BTreeMap::new();
    let (mut listed, mut tasks) = (HashSet::new(), JoinSet::new());
    while let Some(event) = events.next().await {
        if let Ok(watcher::Event::InitApply(pod)) = &event {
            listed.insert(pod.uid());
        }
        match event {
            Ok(watcher::Event::Apply(pod) | watcher::Event::InitApply(pod)) => {
                let pod = Arc::new(pod);
                cluster.capacity.observe(&pod, &cluster.options);
                let known = pods.entry(pod.uid()).and_modify(|sender| _ = sender.send_replace(pod.clone()));
                known.or_insert_with(|| {
                    let (sender, updates) = watch::channel(pod);
                    tasks.spawn(pod::live(cluster.clone(), updates));
                    sender
                });
            }
            Ok(watcher::Event::Delete(pod)) => _ = pods.remove(&pod.uid()),
            Ok(watcher::Event::Init) => listed.clear(),
            Ok(watcher::Event::InitDone) => pods.retain(|uid, _| listed.contains(uid)),
            Err(error) => tracing::warn!(%error, "cannot watch pods; retrying"),
        }
        cluster.capacity.retain(|uid| pods.contains_key(uid));
        while tasks.try_join_next().is_some() {}
    }
}
