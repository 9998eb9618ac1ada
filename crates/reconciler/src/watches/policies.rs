//! Which change wakes which policy, and which pools a policy wakes.

use std::collections::HashMap;

use kube::ResourceExt;
use paddock_api::{RunnerPolicy, suspension};
use paddock_kube::{Key, Object};
use parking_lot::Mutex;

use super::protection_changed;
use crate::cluster::Cluster;
use crate::pool::digest;
use crate::users_pool::UsersPool;

pub async fn watch(cluster: &Cluster) {
    let policies = &cluster.policies;
    policies.until_served().await;
    policies.objects.watch("", |policy| policy_changed(cluster, policy)).await;
}

fn policy_changed(cluster: &Cluster, policy: &RunnerPolicy) {
    let (claims, namespace) = (cluster.policies.refresh(&policy.key()), policy.namespace_str());
    cluster.queues.policies.wake(policy.key());
    if claims.is_empty() {
        return;
    }
    for pool in
        cluster.users_pools(|it| it == namespace).filter(|pool| claims.iter().any(|it| it.covers(pool)))
    {
        cluster.wake_users_pool(&pool);
        wake_claimants(cluster, namespace, &pool);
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
        let Some(pool) = cluster.users_pool_of(object).filter(|it| it.meta().uid == object.meta().uid) else {
            self.0.lock().remove(uid);
            cluster.policies.forget_pool(object);
            return wake_policies(cluster, namespace);
        };
        let present = digest(&(object.labels(), suspension(object.meta())));
        let former = self.0.lock().insert(uid.to_owned(), present.clone());
        if former.is_some_and(|former| former != present) {
            cluster.wake_users_pool(&pool);
            wake_policies(cluster, namespace);
            wake_pods(cluster, namespace);
        } else {
            wake_claimants(cluster, namespace, &pool);
        }
    }
}

fn wake_claimants(cluster: &Cluster, namespace: &str, pool: &UsersPool) {
    for policy in &*cluster.policies.claimants(pool) {
        cluster.queues.policies.wake(Key::new(namespace, &policy.name));
    }
}

fn wake_policies(cluster: &Cluster, namespace: &str) {
    let policies = cluster.policies.objects.keys().into_iter().filter(|it| it.namespace == namespace);
    policies.for_each(|it| cluster.queues.policies.wake(it));
}

/// A policy decides whether a pod is protected from evictions.
fn wake_pods(cluster: &Cluster, namespace: &str) {
    for pod in cluster.pod_stores().map(|pods| pods.filter(|it| it.namespace_str() == namespace)).concat() {
        protection_changed(cluster, pod.key());
    }
}
