//! Finds the pool that a user has created from anything inside it, and the policy that governs that pool.

use std::sync::Arc;

use paddock_engine::runner::Deadlines;
use paddock_kube::{Object, Store};
use paddock_pod::RunnerPod;

use super::Cluster;
use crate::policy::Policy;
use crate::users_pool::UsersPool;

impl Cluster {
    /// The object itself, or what owns it at one or two removes.
    pub fn users_pool_of<K: Object>(&self, object: &K) -> Option<UsersPool> {
        let classic = &self.classic;
        match &*K::kind(&()) {
            "AutoscalingRunnerSet" => self.scale_sets.get(&object.key()).map(UsersPool::ScaleSet),
            "RunnerDeployment" => classic.deployments.get(&object.key()).map(UsersPool::Deployment),
            "RunnerSet" => classic.runner_sets.get(&object.key()).map(UsersPool::RunnerSet),
            _ => match object.owner()?.kind.as_str() {
                "AutoscalingRunnerSet" => self.scale_sets.owner_of(object).map(UsersPool::ScaleSet),
                "RunnerDeployment" => classic.deployments.owner_of(object).map(UsersPool::Deployment),
                "RunnerSet" => classic.runner_sets.owner_of(object).map(UsersPool::RunnerSet),
                "EphemeralRunnerSet" => {
                    self.scale_sets.owner_of(&*self.pools.owner_of(object)?).map(UsersPool::ScaleSet)
                }
                _ => classic
                    .deployments
                    .owner_of(&*classic.replica_sets.owner_of(object)?)
                    .map(UsersPool::Deployment),
            },
        }
    }

    /// Those in the namespaces that `is_in` accepts.
    pub fn users_pools(&self, is_in: impl Fn(&str) -> bool) -> impl Iterator<Item = UsersPool> {
        let scale_sets = self.scale_sets.filter(|it| is_in(it.namespace_str()));
        let deployments = self.classic.deployments.filter(|it| is_in(it.namespace_str()));
        let runner_sets = self.classic.runner_sets.filter(|it| is_in(it.namespace_str()));
        (scale_sets.into_iter().map(UsersPool::ScaleSet))
            .chain(deployments.into_iter().map(UsersPool::Deployment))
            .chain(runner_sets.into_iter().map(UsersPool::RunnerSet))
    }

    /// The policy that governs a pool, or the pool that a runner or an inner pool belongs to. Else the default.
    pub fn policy_of(&self, object: &impl Object) -> Arc<Policy> {
        let claimants = self.users_pool_of(object).map(|pool| self.policies.claimants(&pool));
        claimants.and_then(|it| it.first().cloned()).unwrap_or_default()
    }

    /// The deadlines that hold for a runner.
    pub fn deadlines(&self, runner: &impl Object) -> Deadlines {
        self.policy_of(runner).deadlines(self.settings.deadlines())
    }

    /// Runners' pods of both APIs, and job pods.
    pub fn pod_stores(&self) -> [&Store<RunnerPod>; 3] {
        [&self.fleet.pods, &self.classic.fleet.pods, &self.evictions.job_pods]
    }
}
