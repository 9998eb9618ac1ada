//! Takes classic pools over from ARC, and gives them back.

mod pods;
mod replica_sets;
mod runners;
mod stateful_sets;
mod volumes;

use paddock_api::Problem;
use paddock_api::names::{annotation, label};
use paddock_kube::{Key, Object};
use serde_json::json;
pub use stateful_sets::finish_replacing_stateful_sets;

use crate::adoption::inherit::{spare_neighbours, unmark_all};
use crate::adoption::probe::{self, Reply};
use crate::adoption::standby::Notice;
use crate::adoption::{Unadopted, search};
use crate::cluster::Cluster;
use crate::ownership::is_unadopted;

pub fn unadopted_objects(cluster: &Cluster, key: Option<&Key>) -> Vec<Unadopted> {
    let classic = &cluster.classic;
    let sets = search(&classic.replica_sets, key, is_unadopted);
    let runners = search(&classic.fleet.runners, key, |it| is_unadopted(it) || runners::holds_token(it));
    let pods = search(&classic.fleet.pods, key, |it| pods::is_held(it) || stateful_sets::is_theirs(it));
    sets.into_iter().chain(runners).chain(pods).collect()
}

pub async fn probe(cluster: &Cluster, namespace: &str) -> Result<Reply, Problem> {
    let spec = json!({
        "replicas": 0,
        "selector": { "matchLabels": { label::PROBE: "true" } },
        "template": { "spec": { "organization": "paddock-probe" } },
    });
    probe::ask(cluster, &cluster.classic.replica_sets, namespace, spec).await
}

pub async fn announce(cluster: &Cluster, notice: &mut Notice<'_>) -> Result<(), Problem> {
    let classic = &cluster.classic;
    notice.post(cluster, &classic.deployments).await?;
    notice.post(cluster, &classic.replica_sets).await?;
    notice.post(cluster, &classic.runner_sets).await?;
    notice.post(cluster, &classic.fleet.runners).await?;
    notice.post(cluster, &classic.autoscalers.store).await
}

pub async fn give_way(cluster: &Cluster, namespace: &str) -> Result<(), Problem> {
    unmark_all(cluster, &cluster.classic.replica_sets, namespace, annotation::ADOPTED).await
}

/// The pods' finalizers go only when each pod has a Runner that does their work.
pub async fn adopt(cluster: &Cluster, namespace: &str) -> Result<(), Problem> {
    let classic = &cluster.classic;
    for deployment in classic.deployments.all_in(namespace) {
        spare_neighbours(cluster, &*deployment, replica_sets::adopt_all_of(cluster, &deployment).await)?;
    }
    for set in classic.replica_sets.all_in(namespace) {
        spare_neighbours(cluster, &*set, replica_sets::gather(cluster, &set, &set).await)?;
    }
    for set in classic.runner_sets.filter_in(namespace, |it| !it.is_deleted()) {
        spare_neighbours(cluster, &*set, stateful_sets::replace_stateful_sets(cluster, &set).await)?;
    }
    for runner in classic.fleet.runners.filter_in(namespace, runners::holds_token) {
        spare_neighbours(cluster, &*runner, runners::import_status(cluster, &runner).await)?;
    }
    pods::release_all(cluster, namespace).await
}
