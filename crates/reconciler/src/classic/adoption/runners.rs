//! Moves what ARC knew about a runner from its pod's annotations to where Paddock keeps it.

use std::sync::Arc;

use paddock_api::Runner;
use paddock_api::names::{annotation, label};
use paddock_clock as clock;
use paddock_kube::{Key, Object};
use paddock_pod::RunnerPod;
use serde_json::json;

use crate::cluster::Cluster;

/// ARC keeps the registration token in the status, for anyone to read.
pub fn holds_token(runner: &Runner) -> bool {
    runner.status.as_ref().is_some_and(|status| status.registration.is_some())
}

pub async fn import_status(cluster: &Cluster, runner: &Runner) -> kube::Result<()> {
    let Some(pod) = find_pod(cluster, &runner.key(), |pod| pod.is_owned_by(runner)).await? else {
        let patch = json!({ "status": { "registration": null } });
        return cluster.classic.fleet.runners.merge_status(runner, patch).await;
    };
    note_pod(cluster, runner, &pod).await?;
    // ARC was giving it up, and may have deregistered it already.
    if runner.owner().is_some() && pod.annotation(annotation::ARC_DRAIN_REQUESTED).is_some() {
        cluster.classic.fleet.runners.delete(runner).await?;
    }
    Ok(())
}

/// A runner that ARC has identified counts as up at once, so that a rollout does not take it for a slow starter.
pub async fn note_pod(cluster: &Cluster, runner: &Runner, pod: &RunnerPod) -> kube::Result<()> {
    let id = pod.annotation(annotation::ARC_RUNNER_ID).and_then(|id| id.parse::<i64>().ok());
    let status = json!({
        "registration": null,
        "podUID": pod.uid_str(),
        "runnerId": id,
        "lastRegistrationCheckTime": id.map(|_| clock::now()),
    });
    cluster.classic.fleet.runners.merge_status(runner, json!({ "status": status })).await
}

/// Older versions of ARC did not set the label by which pods are cached, so a pod that `is_ours` gets it.
pub async fn find_pod(
    cluster: &Cluster,
    key: &Key,
    is_ours: impl Fn(&RunnerPod) -> bool,
) -> kube::Result<Option<Arc<RunnerPod>>> {
    let pods = &cluster.classic.fleet.pods;
    if let Some(pod) = pods.get(key) {
        return Ok(is_ours(&pod).then_some(pod));
    }
    let api = cluster.api::<RunnerPod>(&key.namespace);
    let Some(pod) = api.get_opt(&key.name).await?.filter(is_ours) else { return Ok(None) };
    pods.patch(&pod, json!({ "metadata": { "labels": { label::CLASSIC_RUNNER: "" } } })).await
}
