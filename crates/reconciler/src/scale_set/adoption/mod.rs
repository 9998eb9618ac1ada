//! Takes scale sets over from ARC, and gives them back.

mod listeners;
mod pools;

pub use listeners::is_arcs;
use paddock_api::Problem;
use paddock_api::names::annotation;
use paddock_kube::{Key, Object};
use serde_json::json;

use super::listener;
use crate::adoption::inherit::{spare_neighbours, unmark_all};
use crate::adoption::probe::{self, Reply};
use crate::adoption::standby::Notice;
use crate::adoption::{Unadopted, is_believed, search};
use crate::cluster::Cluster;
use crate::ownership::is_unadopted;
use crate::scale_set::ScaleSets;

pub fn unadopted_objects(cluster: &Cluster, key: Option<&Key>) -> Vec<Unadopted> {
    let mut unadopted_objects = search(&cluster.pools, key, is_unadopted);
    unadopted_objects.extend(search(&cluster.fleet.runners, key, is_unadopted));
    if key.is_none() {
        let believed = cluster.arc.listeners.filter(|it| is_arcs(cluster, it) && is_believed(cluster, it));
        unadopted_objects.extend(believed.iter().map(|listener| Unadopted {
            namespace: listener.spec.autoscaling_runner_set_namespace.clone(),
            uid: listener.uid_str().to_owned(),
        }));
    }
    unadopted_objects
}

pub async fn probe(cluster: &Cluster, namespace: &str) -> Result<Reply, Problem> {
    probe::ask(cluster, &cluster.pools, namespace, json!({ "patchID": 0 })).await
}

pub async fn announce(cluster: &Cluster, notice: &mut Notice<'_>) -> Result<(), Problem> {
    notice.post(cluster, &cluster.scale_sets).await
}

/// Without its AutoscalingListeners our listener lets go of the sessions, which ARC's listeners need.
pub async fn give_way(context: &ScaleSets, namespace: &str) -> Result<(), Problem> {
    let cluster = &*context.cluster;
    for ours in listener::serving(cluster, |set_namespace, _| set_namespace == namespace) {
        listener::remove(context, &ours).await?;
    }
    for set in cluster.scale_sets.all_in(namespace) {
        context.github.release(&set.key(), &[]);
        context.inputs.forget(&set.key());
        spare_neighbours(cluster, &*set, pools::use_arcs_finalizer(cluster, &set).await)?;
    }
    // An admission policy reads this count, which ARC would never update.
    unmark_all(cluster, &cluster.pools, namespace, annotation::JOBS).await?;
    unmark_all(cluster, &cluster.pools, namespace, annotation::ADOPTED).await
}

/// The listeners go first: the sooner their sessions close, the shorter jobs wait.
pub async fn adopt(context: &ScaleSets, namespace: &str) -> Result<(), Problem> {
    let cluster = &*context.cluster;
    let sets = cluster.scale_sets.all_in(namespace);
    listeners::retire(cluster, namespace, &sets).await?;
    for set in sets {
        spare_neighbours(cluster, &*set, pools::adopt(cluster, &set).await)?;
    }
    Ok(())
}
