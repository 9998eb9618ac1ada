//! Which change wakes which policy, and which pools a policy wakes.

use std::collections::HashMap;

use kube::ResourceExt;
use paddock_api::{RunnerPolicy, suspension};
use paddock_kube::{Key, Object};
use parking_lot::Mutex;

use super::protection_changed;
use crate::cluster::Cluster;
use crate::pool::digest;
use crate::top_level_pool::TopLevelPool;

pub async fn watch(cluster: &Cluster) {
    let policies = &cluster.policies;
    policies.until_served().await;
    policies.objects.watch("", |policy| policy_changed(cluster, policy)).await;
}

fn policy_changed(cluster: &Cluster, policy: &RunnerPolicy) {
    let (selections, namespace) = (cluster.policies.refresh(&policy.key()), policy.namespace_str());
    cluster.queues.policies.wake(policy.key());
    cluster.queues.reruns.wake(policy.key());
    if selections.is_empty() {
        return;
    }
    for pool in cluster
        .top_level_pools(|it| it == namespace)
        .filter(|pool| selections.iter().any(|it| it.covers(pool)))
    {
        cluster.wake_top_level_pool(&pool);
        wake_selecting(cluster, namespace, &pool);
    }
    wake_pods(cluster, namespace);
}

/// By each pool's UID, a digest of what decides which policy governs it, and whether it is suspended.
#[derive(Default)]
pub struct PoolDigests(Mutex<HashMap<String, String>>);

impl PoolDigests {
    /// For every change of a pool that a user has created. Most are to its counts, and concern no runner.
    pub fn pool_changed(&self, cluster: &Cluster, object: &impl Object) {
        let (namespace, uid) = (object.namespace_str(), object.uid_str());
        let Some(pool) = cluster.top_level_pool_of(object).filter(|it| it.meta().uid == object.meta().uid)
        else {
            self.0.lock().remove(uid);
            cluster.policies.forget_pool(object);
            return wake_policies(cluster, namespace);
        };
        let present = digest(&(object.labels(), suspension(object.meta())));
        let former = self.0.lock().insert(uid.to_owned(), present.clone());
        if former.is_some_and(|former| former != present) {
            cluster.wake_top_level_pool(&pool);
            wake_policies(cluster, namespace);
            wake_pods(cluster, namespace);
        } else {
            wake_selecting(cluster, namespace, &pool);
        }
    }
}

fn wake_selecting(cluster: &Cluster, namespace: &str, pool: &TopLevelPool) {
    for policy in &*cluster.policies.selecting(pool) {
        cluster.queues.policies.wake(Key::new(namespace, &policy.name));
    }
}

fn wake_policies(cluster: &Cluster, namespace: &str) {
    let policies = cluster.policies.objects.keys().into_iter().filter(|it| it.namespace == namespace);
    policies.for_each(|it| cluster.queues.policies.wake(it));
}

/// A policy decides whether a pod is protected from evictions.
fn wake_pods(cluster: &Cluster, namespace: &str) {
    for pod in cluster.pod_stores().map(|pods| pods.all_in(namespace)).concat() {
        protection_changed(cluster, pod.key());
    }
}
