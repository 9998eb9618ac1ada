//! Retires ARC's listeners, whose pods outlive its controller and hold the message sessions.
//!
//! The garbage collector stops the pod of a deleted AutoscalingListener gracefully, and takes its Secrets and
//! ServiceAccount. Where ARC's namespace is out of reach, the pod ends once it finds its Role gone.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use kube::ResourceExt;
use kube::api::DeleteParams;
use paddock_api::names::{finalizer, label};
use paddock_api::{AutoscalingListener, AutoscalingRunnerSet, Problem, Reason};
use paddock_engine::naming;
use paddock_kube::{Object, OrProblem, each};
use serde_json::json;

use crate::adoption::inherit::spare_neighbours;
use crate::cluster::Cluster;

/// Whether ARC made it, for a namespace that we serve. Ours have no pod, and so no image.
pub fn is_arcs(cluster: &Cluster, listener: &AutoscalingListener) -> bool {
    !listener.spec.image.is_empty()
        && cluster.scale_sets.covers(&listener.spec.autoscaling_runner_set_namespace)
        && (!listener.is_deleted()
            || listener.finalizers().iter().any(|it| it == finalizer::AUTOSCALING_LISTENER))
}

pub async fn retire(
    cluster: &Cluster,
    namespace: &str,
    sets: &[Arc<AutoscalingRunnerSet>],
) -> Result<(), Problem> {
    let store = &cluster.arc.listeners;
    let listeners =
        store.filter(|it| is_arcs(cluster, it) && it.spec.autoscaling_runner_set_namespace == namespace);

    let mut names: BTreeSet<_> = listeners.iter().map(|listener| listener.name_any()).collect();
    names.extend(sets.iter().flat_map(|set| usual_names(set)));
    let deleted = each(names.iter().map(|name| delete_rights(cluster, namespace, name))).await;
    match deleted.or_problem("delete the Role of ARC's listener") {
        // The scale set will name the rights that are missing.
        Err(problem) if problem.reason == Reason::MissingRight => {
            tracing::warn!(namespace, "{}", problem.message);
        }
        outcome => outcome?,
    }

    for listener in listeners {
        let others: Vec<_> =
            listener.finalizers().iter().filter(|it| *it != finalizer::AUTOSCALING_LISTENER).collect();
        let delete = async {
            store.patch(&listener, json!({ "metadata": { "finalizers": others } })).await?;
            store.delete(&listener).await
        };
        spare_neighbours(cluster, &*listener, delete.await)?;
    }
    Ok(())
}

/// Since ARC 0.13.1, and before it.
fn usual_names(set: &AutoscalingRunnerSet) -> [String; 2] {
    let (name, namespace) = (set.name_str(), set.namespace_str());
    [
        naming::listener(name, namespace, &set.spec.runner_group, &set.spec.github.github_config_url),
        naming::older_listener(name, namespace),
    ]
}

/// They have no owner, being in another namespace than their listener.
async fn delete_rights(cluster: &Cluster, namespace: &str, name: &str) -> kube::Result<()> {
    delete_if_arcs::<RoleBinding>(cluster, namespace, name).await?;
    delete_if_arcs::<Role>(cluster, namespace, name).await
}

async fn delete_if_arcs<K: Object>(cluster: &Cluster, namespace: &str, name: &str) -> kube::Result<()> {
    let api = cluster.api::<K>(namespace);
    if api.get_metadata_opt(name).await?.is_some_and(|it| it.labels().contains_key(label::ARC_LISTENER_NAME))
    {
        api.delete_opt(name, &DeleteParams::default()).await?;
    }
    Ok(())
}
