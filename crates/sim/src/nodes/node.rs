//! The Node objects, their heartbeat, and which pods fit them.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Node, PodSpec};
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use paddock_clock as clock;
use serde_json::json;

use super::NodeOptions;
use super::scheduler::ROOM;
use super::status::now;

pub(super) const ADDRESS: &str = "127.0.0.1";
const OS_LABEL: &str = "kubernetes.io/os";
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct SimulatedNode {
    pub name: String,
    os: &'static str,
}

impl SimulatedNode {
    pub fn all(options: &NodeOptions) -> Vec<Self> {
        let of = |os, count| (1..=count).map(move |number| Self { name: format!("sim-{os}-{number}"), os });
        of("linux", options.count).chain(of("windows", options.windows_count)).collect()
    }

    /// Only the node selector counts. A pod that names no system wants Linux.
    pub fn fits(&self, pod: &PodSpec) -> bool {
        let (labels, selector) = (self.labels(), pod.node_selector.clone().unwrap_or_default());
        (self.os == "linux" || selector.contains_key(OS_LABEL))
            && selector
                .iter()
                .all(|(key, value)| key == ROOM || labels.get(key.as_str()) == Some(&value.as_str()))
    }

    pub async fn register(&self, client: &Client, kubelet_port: u16) -> Result<()> {
        let api = Api::<Node>::all(client.clone());
        let node = json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": self.name, "labels": self.labels() } });
        let applied = api.patch(&self.name, &apply(), &Patch::Apply(node)).await;
        let node = applied.with_context(|| format!("cannot register node {}", self.name))?;
        self.report_ready(client, kubelet_port).await?;
        // Admission taints a new node as not ready, and there may be no controller to lift that.
        let mut taints = node.spec.and_then(|spec| spec.taints).unwrap_or_default();
        taints.retain(|taint| !taint.key.starts_with("node.kubernetes.io/"));
        api.patch(
            &self.name,
            &PatchParams::default(),
            &Patch::Merge(json!({ "spec": { "taints": taints } })),
        )
        .await?;
        Ok(())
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
        let capacity = json!({ "cpu": "100k", "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": "100k" });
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
        [(OS_LABEL, self.os), ("kubernetes.io/arch", "amd64"), ("kubernetes.io/hostname", &self.name)].into()
    }
}

fn apply() -> PatchParams {
    PatchParams::apply("paddock-sim").force()
}
