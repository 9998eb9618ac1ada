//! The reconcilers' queues, and the ways to wake groups of them. `watches` says which change wakes which.

use paddock_api::ScaleTargetKind;
use paddock_kube::{Key, Object, Queue};

use super::{Cluster, Fleet, TargetKey};
use crate::top_level_pool::TopLevelPool;

/// Those of runners are in their [`Fleet`].
#[derive(Default)]
pub struct Queues {
    pub scale_sets: Queue,
    pub pools: Queue,
    pub deployments: Queue,
    pub replica_sets: Queue,
    pub runner_sets: Queue,
    pub autoscalers: Queue,
    pub policies: Queue,
    /// By policy.
    pub reruns: Queue,
    /// The liveness checks of `pools`, `replica_sets` and `runner_sets`.
    pub pool_checks: Queue,
    pub replica_set_checks: Queue,
    pub runner_set_checks: Queue,
    pub budgets: Queue,
    pub job_pods: Queue,
}

impl Cluster {
    pub fn wake_pools_in(&self, namespace: &str) {
        let sets = self.scale_sets.keys().into_iter().filter(|it| it.namespace == namespace);
        sets.for_each(|it| self.queues.scale_sets.wake(it));
        self.wake_classic_pools(|it| it.namespace == namespace);
    }

    /// Wakes the RunnerDeployments, RunnerReplicaSets and RunnerSets whose key `matches`.
    pub fn wake_classic_pools(&self, matches: impl Fn(&Key) -> bool) {
        let wake =
            |queue: &Queue, keys: Vec<Key>| keys.into_iter().filter(&matches).for_each(|key| queue.wake(key));
        wake(&self.queues.deployments, self.classic.deployments.keys());
        wake(&self.queues.replica_sets, self.classic.replica_sets.keys());
        wake(&self.queues.runner_sets, self.classic.runner_sets.keys());
    }

    /// Wakes all that reads a pool's policy: the pool itself, its inner pools, its runners and its autoscaler.
    pub fn wake_top_level_pool(&self, pool: &TopLevelPool) {
        fn wake<K: Object>(queue: &Queue, fleet: &Fleet<K>, pool: &impl Object) {
            queue.wake(pool.key());
            for runner in fleet.runners.owned_by(pool) {
                fleet.wake(runner.key());
                fleet.reaper.wake(runner.key());
            }
        }
        let (queues, classic) = (&self.queues, &self.classic);
        match pool {
            TopLevelPool::ScaleSet(set) => {
                queues.scale_sets.wake(set.key());
                self.pools.owned_by(&**set).iter().for_each(|it| wake(&queues.pools, &self.fleet, &**it));
            }
            TopLevelPool::Deployment(deployment) => {
                queues.deployments.wake(deployment.key());
                for set in classic.replica_sets.owned_by(&**deployment) {
                    wake(&queues.replica_sets, &classic.fleet, &*set);
                }
            }
            TopLevelPool::RunnerSet(set) => wake(&queues.runner_sets, &classic.fleet, &**set),
        }
        if let Some((kind, key)) = pool.as_scale_target() {
            self.wake_autoscalers_of(kind, key);
        }
    }

    pub fn wake_autoscalers_of(&self, kind: ScaleTargetKind, key: Key) {
        for autoscaler in self.classic.autoscalers.aimed_at(&TargetKey { kind, key }) {
            self.queues.autoscalers.wake(autoscaler.key());
        }
    }

    /// For every change of a runner, of its pod, or of its job's pod.
    pub fn wake_budget(&self, pod: Key) {
        if self.evictions.needs_budgets() == Some(true) {
            self.queues.budgets.wake(pod);
        }
    }
}
