//! What a handover needs from each of the two APIs.

use std::collections::BTreeSet;

use paddock_api::Problem;
use paddock_kube::{Key, Object};

use super::Takeover;
use crate::adoption::Unadopted;
use crate::adoption::probe::{self, Reply};
use crate::adoption::standby::Notice;
use crate::classic::adoption as classic;
use crate::cluster::{ClassicObjects, Cluster};
use crate::scale_set::adoption as scale_sets;

/// One process of ARC serves one of these, so each is taken over by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ApiGroup {
    ScaleSets,
    Classic,
}

impl ApiGroup {
    pub(super) const ALL: [Self; 2] = [Self::ScaleSets, Self::Classic];

    pub(super) fn group(self) -> &'static str {
        match self {
            Self::ScaleSets => "actions.github.com",
            Self::Classic => "actions.summerwind.dev",
        }
    }

    pub(super) fn of_group(group: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|api| api.group() == group)
    }

    pub fn of<K: Object>() -> Self {
        Self::of_group(&K::group(&())).unwrap_or(Self::ScaleSets)
    }

    /// Those that have an object of this API.
    pub(super) fn namespaces(self, cluster: &Cluster) -> BTreeSet<String> {
        let ClassicObjects { deployments, replica_sets, runner_sets, fleet, autoscalers } = &cluster.classic;
        let keys = match self {
            Self::ScaleSets => {
                [cluster.scale_sets.keys(), cluster.pools.keys(), cluster.fleet.runners.keys()].concat()
            }
            Self::Classic => [
                deployments.keys(),
                replica_sets.keys(),
                runner_sets.keys(),
                fleet.runners.keys(),
                autoscalers.store.keys(),
            ]
            .concat(),
        };
        keys.into_iter().map(|key| key.namespace).collect()
    }

    pub async fn filled(self, cluster: &Cluster) {
        match self {
            Self::ScaleSets => cluster.caches_filled().await,
            Self::Classic => cluster.classic_caches_filled().await,
        }
    }

    /// All of them, or only those under `key`.
    pub(super) fn unadopted_objects(self, cluster: &Cluster, key: Option<&Key>) -> Vec<Unadopted> {
        match self {
            Self::ScaleSets => scale_sets::unadopted_objects(cluster, key),
            Self::Classic => classic::unadopted_objects(cluster, key),
        }
    }

    /// Whether some other controller acts on this API here.
    pub(super) async fn probe(self, cluster: &Cluster, namespace: &str) -> Result<Reply, Problem> {
        match self {
            Self::ScaleSets => scale_sets::probe(cluster, namespace).await,
            Self::Classic => classic::probe(cluster, namespace).await,
        }
    }

    pub(super) fn is_probe(self, cluster: &Cluster, key: &Key) -> bool {
        match self {
            Self::ScaleSets => cluster.pools.get(key).is_some_and(|it| probe::is_probe(&*it)),
            Self::Classic => cluster.classic.replica_sets.get(key).is_some_and(|it| probe::is_probe(&*it)),
        }
    }

    pub(super) async fn withdraw_probes(self, cluster: &Cluster, namespace: &str) -> Result<(), Problem> {
        match self {
            Self::ScaleSets => probe::withdraw(&cluster.pools, namespace).await,
            Self::Classic => probe::withdraw(&cluster.classic.replica_sets, namespace).await,
        }
    }

    /// Says on the users' objects why Paddock is not serving them.
    pub(super) async fn announce(self, cluster: &Cluster, notice: &mut Notice<'_>) -> Result<(), Problem> {
        match self {
            Self::ScaleSets => scale_sets::announce(cluster, notice).await,
            Self::Classic => classic::announce(cluster, notice).await,
        }
    }

    /// Leaves everything as a running ARC needs it.
    pub(super) async fn give_way(self, context: &Takeover, namespace: &str) -> Result<(), Problem> {
        match self {
            Self::ScaleSets => scale_sets::give_way(&context.scale_sets, namespace).await,
            Self::Classic => classic::give_way(&context.cluster, namespace).await,
        }
    }

    /// Safe to repeat, from any point.
    pub(super) async fn adopt(self, context: &Takeover, namespace: &str) -> Result<(), Problem> {
        match self {
            Self::ScaleSets => scale_sets::adopt(&context.scale_sets, namespace).await,
            Self::Classic => classic::adopt(&context.cluster, namespace).await,
        }
    }
}
