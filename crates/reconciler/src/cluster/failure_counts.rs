//! Failures, counted as they happen, for the metrics.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::core::v1::ObjectReference;
use paddock_kube::{Object, Store};
use parking_lot::Mutex;

use super::{ClassicObjects, Cluster};

/// The values of the labels `namespace`, `kind` and `name`.
pub type Subject = [String; 3];

#[derive(Default)]
pub struct FailureCounts {
    pub of_runners: CountsByPool,
    pub reruns: CountsByPool,
    pub of_steps: Mutex<Counts>,
}

/// By the value of a label.
type Counts = HashMap<String, i64>;

#[derive(Default)]
pub struct CountsByPool(Mutex<HashMap<Subject, Counts>>);

impl CountsByPool {
    /// `pool` is the object that the user wrote.
    pub fn count(&self, cluster: &Cluster, pool: ObjectReference, label: impl Into<String>) {
        let subject = [pool.namespace, pool.kind, pool.name].map(Option::unwrap_or_default);
        let mut all = self.0.lock();
        // Without this, the counts of deleted pools would pile up where nothing scrapes.
        if !all.contains_key(&subject) {
            follow_pools(cluster, &mut all);
        }
        if let Some(counts) = all.get_mut(&subject) {
            *counts.entry(label.into()).or_default() += 1;
        }
    }

    /// For every pool that a user has written.
    pub fn all(&self, cluster: &Cluster) -> HashMap<Subject, Counts> {
        let mut all = self.0.lock();
        follow_pools(cluster, &mut all);
        all.clone()
    }
}

/// Leaves an entry for each pool that a user has written, and no other.
fn follow_pools(cluster: &Cluster, counts: &mut HashMap<Subject, Counts>) {
    fn of<K: Object>(store: &Store<K>) -> Vec<Subject> {
        store.filter(is_users).iter().map(|it| subject(&**it)).collect()
    }
    let ClassicObjects { deployments, replica_sets, runner_sets, .. } = &cluster.classic;
    let pools = [of(&cluster.scale_sets), of(deployments), of(replica_sets), of(runner_sets)];
    let pools = HashSet::<_>::from_iter(pools.concat());
    counts.retain(|pool, _| pools.contains(pool));
    for pool in pools {
        counts.entry(pool).or_default();
    }
}

pub fn subject<K: Object>(object: &K) -> Subject {
    [object.namespace_str().into(), K::kind(&()).into(), object.name_str().into()]
}

/// Whether Paddock did not make it for a pool. Some other operator may well own it.
pub fn is_users(object: &impl Object) -> bool {
    object.owner().is_none_or(|owner| !owner.api_version.starts_with("actions.summerwind.dev/"))
}
