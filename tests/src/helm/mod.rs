//! Helm releases.

mod simulated;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::process::Run;
use crate::simulation;
use crate::wait::PATIENCE;

#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub chart: PathBuf,
}

impl Release {
    /// Installs or upgrades it.
    pub fn apply(&self, cluster: &Cluster, values: &Value, wait: bool) -> Result<()> {
        if let Some(simulation) = simulation::current() {
            return simulated::apply(&simulation.api, &cluster.api, self, values);
        }
        let mut helm = cluster.command("helm");
        helm.args(["upgrade", "--install", "--values=-", "--namespace", &self.namespace, &self.name]);
        helm.arg(&self.chart).args(wait_flags(wait)).run_with_input(&values.to_string()).map(drop)
    }

    pub fn uninstall(&self, cluster: &Cluster, wait: bool) -> Result<()> {
        if let Some(simulation) = simulation::current() {
            return simulated::uninstall(&simulation.api, self, wait);
        }
        let mut helm = cluster.command("helm");
        helm.args(["uninstall", "--ignore-not-found", "--namespace", &self.namespace, &self.name]);
        helm.args(wait_flags(wait)).run().map(drop)
    }
}

/// Makes Helm wait until the release's objects are ready, or gone.
fn wait_flags(wait: bool) -> Vec<String> {
    if wait { vec!["--wait".to_owned(), format!("--timeout={}s", PATIENCE.as_secs())] } else { Vec::new() }
}

/// `changes` laid over `base`, as Helm lays values over defaults: maps merge, `null` removes, the rest
/// replaces. Unlike a merge patch, it keeps a `null` in a map that `base` lacks, which is for Helm to act on.
pub fn merged(base: &Value, changes: &Value) -> Value {
    let (Some(base), Some(changes)) = (base.as_object(), changes.as_object()) else { return changes.clone() };
    let mut result = base.clone();
    for (key, change) in changes {
        let before = result.remove(key).unwrap_or_default();
        if !change.is_null() {
            result.insert(key.clone(), merged(&before, change));
        }
    }
    result.into()
}
