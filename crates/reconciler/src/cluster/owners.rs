//! Finds the pool that a user has created from anything inside it, and the policy that governs that pool.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use paddock_engine::runner::Deadlines;
use paddock_kube::{Object, Store};
use paddock_pod::RunnerPod;

use super::Cluster;
use crate::policy::Policy;
use crate::top_level_pool::TopLevelPool;

impl Cluster {
    /// The object itself, or what owns it at one or two removes.
    pub fn top_level_pool_of<K: Object>(&self, object: &K) -> Option<TopLevelPool> {
        let classic = &self.classic;
        match &*K::kind(&()) {
            "AutoscalingRunnerSet" => self.scale_sets.get(&object.key()).map(TopLevelPool::ScaleSet),
            "RunnerDeployment" => classic.deployments.get(&object.key()).map(TopLevelPool::Deployment),
            "RunnerSet" => classic.runner_sets.get(&object.key()).map(TopLevelPool::RunnerSet),
            _ => match object.owner()?.kind.as_str() {
                "AutoscalingRunnerSet" => self.scale_sets.owner_of(object).map(TopLevelPool::ScaleSet),
                "RunnerDeployment" => classic.deployments.owner_of(object).map(TopLevelPool::Deployment),
                "RunnerSet" => classic.runner_sets.owner_of(object).map(TopLevelPool::RunnerSet),
                "EphemeralRunnerSet" => {
                    self.scale_sets.owner_of(&*self.pools.owner_of(object)?).map(TopLevelPool::ScaleSet)
                }
                _ => classic
                    .deployments
                    .owner_of(&*classic.replica_sets.owner_of(object)?)
                    .map(TopLevelPool::Deployment),
            },
        }
    }

    /// The object that the user created, where Events about this runner belong.
    pub fn top_level_owner_of(&self, runner: &impl Object) -> ObjectReference {
        let lone_replica_set = || Some(self.classic.replica_sets.owner_of(runner)?.object_ref(&()));
        let pool = self.top_level_pool_of(runner).map(|it| it.object_ref());
        pool.or_else(lone_replica_set).unwrap_or_else(|| runner.object_ref(&()))
    }

    /// Those in the namespaces that `is_in` accepts.
    pub fn top_level_pools(&self, is_in: impl Fn(&str) -> bool) -> impl Iterator<Item = TopLevelPool> {
        let scale_sets = self.scale_sets.filter(|it| is_in(it.namespace_str()));
        let deployments = self.classic.deployments.filter(|it| is_in(it.namespace_str()));
        let runner_sets = self.classic.runner_sets.filter(|it| is_in(it.namespace_str()));
        (scale_sets.into_iter().map(TopLevelPool::ScaleSet))
            .chain(deployments.into_iter().map(TopLevelPool::Deployment))
            .chain(runner_sets.into_iter().map(TopLevelPool::RunnerSet))
    }

    /// The policy that governs a pool, or the pool that a runner or an inner pool belongs to. Else the default.
    pub fn policy_of(&self, object: &impl Object) -> Arc<Policy> {
        let selecting = self.top_level_pool_of(object).map(|pool| self.policies.selecting(&pool));
        selecting.and_then(|it| it.first().cloned()).unwrap_or_default()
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
