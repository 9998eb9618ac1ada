//! Simulated nodes: they play the kubelet and the scheduler for a control plane that has neither.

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
            node.register(&client, port).await?;
            tasks.spawn(node.keep_alive(client.clone(), port));
        }
        tasks.spawn(watch_pods(Cluster::new(client, &options, logs.clone(), None)?));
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
    binds: bool,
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
            binds: !options.no_bind,
            logs,
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            rooms: Rooms::default(),
            claims: TempDir::with_prefix("paddock-claims-")?,
            github,
        }))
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
        while tasks.try_join_next().is_some() {}
    }
}
