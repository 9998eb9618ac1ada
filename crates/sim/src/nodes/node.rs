//! The Node objects, their heartbeat, and which pods fit them.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Node, PodSpec, Taint};
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use paddock_clock as clock;
use serde_json::json;

use super::NodeOptions;
use super::scheduler::ROOM;
use super::status::now;

pub(super) const ADDRESS: &str = "127.0.0.1";
const OS_LABEL: &str = "kubernetes.io/os";
const GROUP_LABEL: &str = "sim.paddock.run/group";
/// On a node that is booting, or about to be removed.
const UNAVAILABLE: &str = "sim.paddock.run/unavailable";
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct SimulatedNode {
    pub name: String,
    os: &'static str,
    options: NodeOptions,
}

impl SimulatedNode {
    pub fn all(options: &NodeOptions) -> Vec<Self> {
        let of = |os, count| (1..=count).map(move |number| Self::new(os, &number.to_string(), options));
        of("linux", options.count).chain(of("windows", options.windows_count)).collect()
    }

    /// By the autoscaler.
    pub fn added(number: u32, options: &NodeOptions) -> Self {
        Self::new("linux", &format!("added-{number}"), options)
    }

    pub fn is_added(name: &str, options: &NodeOptions) -> bool {
        options.max_count.is_some() && name.starts_with(&Self::new("linux", "added-", options).name)
    }

    fn new(os: &'static str, end: &str, options: &NodeOptions) -> Self {
        let group = options.group.as_ref().map(|it| format!("{it}-")).unwrap_or_default();
        Self { name: format!("sim-{group}{os}-{end}"), os, options: options.clone() }
    }

    /// Only the node selector counts. A pod that names no system wants Linux.
    pub fn fits(&self, pod: &PodSpec) -> bool {
        let (labels, selector) = (self.labels(), pod.node_selector.clone().unwrap_or_default());
        (self.os == "linux" || selector.contains_key(OS_LABEL))
            && selector
                .iter()
                .all(|(key, value)| key == ROOM || labels.get(key.as_str()) == Some(&value.as_str()))
    }

    pub async fn register(&self, client: &Client, kubelet_port: u16, is_booting: bool) -> Result<()> {
        let api = Api::<Node>::all(client.clone());
        let node = json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": self.name, "labels": self.labels() } });
        let applied = api.patch(&self.name, &apply(), &Patch::Apply(node)).await;
        applied.with_context(|| format!("cannot register node {}", self.name))?;
        self.set_taint(client, is_booting).await?;
        Ok(self.report_ready(client, kubelet_port).await?)
    }

    /// Admission taints a new node as not ready, and there may be no controller to lift that.
    pub async fn set_taint(&self, client: &Client, is_unavailable: bool) -> Result<()> {
        let api = Api::<Node>::all(client.clone());
        let mut taints = api.get(&self.name).await?.spec.and_then(|spec| spec.taints).unwrap_or_default();
        taints.retain(|taint| !taint.key.starts_with("node.kubernetes.io/") && taint.key != UNAVAILABLE);
        taints.extend(is_unavailable.then(|| Taint {
            key: UNAVAILABLE.into(),
            effect: "NoSchedule".into(),
            ..Taint::default()
        }));
        let patch = Patch::Merge(json!({ "spec": { "taints": taints } }));
        Ok(api.patch(&self.name, &PatchParams::default(), &patch).await.map(drop)?)
    }

    /// Renews the node's Lease. After a gap, in which the node may have been marked down, it also reports ready.
    pub async fn keep_alive(self, client: Client, kubelet_port: u16) {
        let leases = Api::<Lease>::namespaced(client.clone(), "kube-node-lease");
        let mut renewed = tokio::time::Instant::now();
        loop {
            let lease = json!({
                "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": { "name": self.name },
                "spec": {
                    "holderIdentity": self.name, "leaseDurationSeconds": 40,
                    "renewTime": format!("{:.6}", clock::now()),
                },
            });
            let mut outcome = leases.patch(&self.name, &apply(), &Patch::Apply(lease)).await.map(drop);
            if outcome.is_ok() && renewed.elapsed() > 3 * HEARTBEAT {
                outcome = self.report_ready(&client, kubelet_port).await;
            }
            match outcome {
                Ok(()) => renewed = tokio::time::Instant::now(),
                Err(error) => tracing::warn!(%error, node = self.name, "cannot send a heartbeat"),
            }
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    async fn report_ready(&self, client: &Client, kubelet_port: u16) -> kube::Result<()> {
        let cpu = self.options.cpu.map_or("100k".into(), |it| it.to_string());
        let capacity =
            json!({ "cpu": cpu, "memory": self.options.memory, "ephemeral-storage": "1Pi", "pods": "100k" });
        let status = json!({ "status": {
            "capacity": capacity, "allocatable": capacity,
            "addresses": [{ "type": "InternalIP", "address": ADDRESS }, { "type": "Hostname", "address": ADDRESS }],
            "daemonEndpoints": { "kubeletEndpoint": { "Port": kubelet_port } },
            "nodeInfo": { "operatingSystem": self.os, "architecture": "amd64", "kubeletVersion": "simulated" },
            "conditions": [{
                "type": "Ready", "status": "True", "reason": "KubeletReady",
                "lastHeartbeatTime": now(), "lastTransitionTime": now(),
            }],
        } });
        let api = Api::<Node>::all(client.clone());
        api.patch_status(&self.name, &PatchParams::default(), &Patch::Merge(status)).await.map(drop)
    }

    fn labels(&self) -> BTreeMap<&str, &str> {
        let usual =
            [(OS_LABEL, self.os), ("kubernetes.io/arch", "amd64"), ("kubernetes.io/hostname", &self.name)];
        usual.into_iter().chain(self.options.group.as_deref().map(|it| (GROUP_LABEL, it))).collect()
    }
}

fn apply() -> PatchParams {
    PatchParams::apply("paddock-sim").force()
}
