//! Simulated nodes of a limited size, under a real kube-scheduler, so that priority and preemption are real.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::Scenario;
use crate::checkout;
use crate::cluster::kinds::NODES;
use crate::cluster::{Api, Object};
use crate::process::Process;

const GROUP: &str = "sim.paddock.run/group";

/// It outlasts the scenario's steps, since only a node can finish the deletion of its pods.
pub(super) struct NodeGroup {
    name: String,
    api: Api,
    processes: Vec<Process>,
}

impl Scenario {
    /// `flags` are those of `paddock-sim nodes`. Returns the part of a pod's spec that sends it there.
    pub fn add_node_group(&self, flags: &[&str]) -> Result<Value> {
        let name = self.api.namespace();
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.cluster.kubeconfig(), "qps": 200, "burst": 400},
            "leaderElection": {"leaderElect": false},
            "profiles": [{"schedulerName": name}],
        });
        let file = self.folder.join("scheduler.json");
        fs::write(&file, config.to_string())?;
        let mut scheduler = self.cluster.command("kube-scheduler");
        scheduler.arg("--secure-port=0").arg("--config").arg(file);
        let mut nodes = self.cluster.command(checkout::binaries()?.join("paddock-sim"));
        nodes.args(["nodes", "--no-bind", "--group", name]).args(flags).env("TMPDIR", &self.folder);
        let processes = vec![
            Process::start(&self.folder, "scheduler", &mut scheduler)?,
            Process::start(&self.folder, "nodes", &mut nodes)?,
        ];
        *self.node_group.lock() =
            Some(NodeGroup { name: name.into(), api: self.cluster.api.clone(), processes });
        Ok(json!({"schedulerName": name, "nodeSelector": {GROUP: name}}))
    }

    pub fn nodes_of_group(&self) -> Result<Vec<Object>> {
        nodes_of(&self.cluster.api, self.api.namespace())
    }
}

fn nodes_of(api: &Api, group: &str) -> Result<Vec<Object>> {
    let mut nodes = api.list(NODES)?;
    nodes.retain(|it| it.label(GROUP) == group);
    Ok(nodes)
}

impl Drop for NodeGroup {
    fn drop(&mut self) {
        self.processes.clear();
        for node in nodes_of(&self.api, &self.name).unwrap_or_default() {
            self.api.delete(NODES, node.name()).ok();
        }
    }
}
