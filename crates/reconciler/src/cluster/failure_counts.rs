//! Failures, counted as they happen, for the metrics.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::core::v1::ObjectReference;
use paddock_api::Reason;
use paddock_kube::{Object, Store};
use parking_lot::Mutex;

use super::{ClassicObjects, Cluster};

/// The values of the labels `namespace`, `kind` and `name`.
pub type Subject = [String; 3];

pub type Counts = HashMap<Reason, i64>;

#[derive(Default)]
pub struct FailureCounts {
    of_runners: Mutex<HashMap<Subject, Counts>>,
    pub of_steps: Mutex<Counts>,
}

impl FailureCounts {
    /// `pool` is the object that the user wrote.
    pub fn count_runner(&self, cluster: &Cluster, pool: ObjectReference, reason: Reason) {
        let subject = [pool.namespace, pool.kind, pool.name].map(Option::unwrap_or_default);
        let mut of_runners = self.of_runners.lock();
        // Without this, the counts of deleted pools would pile up where nothing scrapes.
        if !of_runners.contains_key(&subject) {
            follow_pools(cluster, &mut of_runners);
        }
        if let Some(counts) = of_runners.get_mut(&subject) {
            *counts.entry(reason).or_default() += 1;
        }
    }

    /// For every pool that a user has written.
    pub fn of_runners(&self, cluster: &Cluster) -> HashMap<Subject, Counts> {
        let mut of_runners = self.of_runners.lock();
        follow_pools(cluster, &mut of_runners);
        of_runners.clone()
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
