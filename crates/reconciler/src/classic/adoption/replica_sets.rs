//! Gathers the runners of all of a deployment's RunnerReplicaSets in the newest, where they count.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use paddock_api::names::label;
use paddock_api::{Runner, RunnerDeployment, RunnerReplicaSet, RunnerSpec, RunnerTemplate};
use paddock_engine::naming::label_value;
use paddock_kube::{Object, each, update};
use serde_json::json;

use super::runners::import_status;
use crate::adoption::alike;
use crate::adoption::inherit::{add_to_pool, mark};
use crate::classic::deployment;
use crate::cluster::Cluster;
use crate::ownership::is_unadopted;

pub async fn adopt_all_of(cluster: &Cluster, deployment: &RunnerDeployment) -> kube::Result<()> {
    let sets = &cluster.classic.replica_sets;
    let Some(newest) = deployment::replica_set(cluster, deployment) else { return Ok(()) };
    let Some(newest) = normalize_template(cluster, deployment, newest).await? else { return Ok(()) };
    for older in sets.owned_by(deployment).iter().filter(|set| set.uid_str() != newest.uid_str()) {
        gather(cluster, older, &newest).await?;
        sets.delete(older).await?;
    }
    Ok(())
}

/// Words the set's template as we would, if it means the same, so that no later edit rolls its runners.
async fn normalize_template(
    cluster: &Cluster,
    deployment: &RunnerDeployment,
    set: Arc<RunnerReplicaSet>,
) -> kube::Result<Option<Arc<RunnerReplicaSet>>> {
    let mut wanted = deployment::manifest(deployment, Some(&set));
    let (stored, template) = (&set.spec.template, &wanted.spec.template);
    let same = alike::same(&json!(stored.metadata), &json!(template.metadata))
        && means_the_same(cluster, &stored.spec, &template.spec);
    if !same {
        // The deployment passes the edit on when it has checked it. The size is due now, as the pools merge.
        wanted.spec.template = stored.clone();
    }
    match update(&*set, &wanted, "spec", |it| json!(it.spec)) {
        Some(patch) => cluster.classic.replica_sets.patch(&set, patch).await,
        None => Ok(Some(set)),
    }
}

/// Makes the runners of `set` members of `home`, which may be the same.
pub async fn gather(cluster: &Cluster, set: &RunnerReplicaSet, home: &RunnerReplicaSet) -> kube::Result<()> {
    let mut runners = cluster.classic.fleet.runners.owned_by(set);
    runners.retain(|runner| is_unadopted(&**runner) || !runner.is_owned_by(home));
    each(runners.iter().map(|runner| adopt_runner(cluster, runner, home))).await?;
    mark(&cluster.classic.replica_sets, set).await
}

async fn adopt_runner(cluster: &Cluster, runner: &Runner, set: &RunnerReplicaSet) -> kube::Result<()> {
    if is_unadopted(runner) {
        import_status(cluster, runner).await?;
    }
    let mut labels = BTreeMap::from([(label::REPLICA_SET_NAME, label_value(set.name_str()))]);
    // By this ARC would find it in its new set.
    let hash = set.spec.template.metadata.labels.get(label::RUNNER_TEMPLATE_HASH);
    labels.extend(hash.map(|hash| (label::RUNNER_TEMPLATE_HASH, hash.clone())));
    let current = is_made_from(cluster, runner, &set.spec.template);
    add_to_pool(&cluster.classic.fleet.runners, runner, set, current, json!(labels)).await
}

fn is_made_from(cluster: &Cluster, runner: &Runner, template: &RunnerTemplate) -> bool {
    let mut labels = template.metadata.labels.clone();
    labels.remove(label::RUNNER_TEMPLATE_HASH);
    alike::includes(&json!(runner.labels()), &json!(labels))
        && alike::includes(&json!(runner.annotations()), &json!(template.metadata.annotations))
        && means_the_same(cluster, &runner.spec, &template.spec)
}

/// ARC writes the labels that all runners get into the spec, and Paddock adds them to the pod.
fn means_the_same(cluster: &Cluster, arcs: &RunnerSpec, ours: &RunnerSpec) -> bool {
    let own_part = |spec: &RunnerSpec| {
        let mut spec = spec.clone();
        spec.config.labels.retain(|it| !cluster.settings.classic.pods.common_labels.contains(it));
        json!(spec)
    };
    alike::same(&own_part(arcs), &own_part(ours))
}
