//! Watches autoscalers and their targets.

use std::sync::Arc;

use paddock_api::{HorizontalRunnerAutoscaler, PoolStatus, RunnerDeployment, RunnerReplicaSet, RunnerSet};
use paddock_engine::sweep::recent_sequences;
use paddock_kube::{Key, Object, Store};
use paddock_service::Service;

/// A pool's status may be this many runners behind.
const UNREPORTED_RUNNERS: u64 = 500;

pub(crate) struct Caches {
    pub autoscalers: Arc<Store<HorizontalRunnerAutoscaler>>,
    pub deployments: Arc<Store<RunnerDeployment>>,
    pub replica_sets: Arc<Store<RunnerReplicaSet>>,
    pub sets: Arc<Store<RunnerSet>>,
}

impl Caches {
    pub(crate) fn start(service: &Service) -> Self {
        Self {
            autoscalers: watched(service),
            deployments: watched(service),
            replica_sets: watched(service),
            sets: watched(service),
        }
    }

    pub(crate) async fn filled(&self) {
        self.autoscalers.filled().await;
        self.deployments.filled().await;
        self.replica_sets.filled().await;
        self.sets.filled().await;
    }

    /// The namespace and the name of the user's pool, if the runner's name shows that one here has made it.
    pub(crate) fn pool_of(&self, runner: &str) -> Option<Key> {
        let of_deployment = self.replica_sets.filter(|it| has_made(it, it.status.as_ref(), runner));
        let of_set = self.sets.filter(|it| has_made(it, it.status.as_ref(), runner));
        of_deployment.iter().find_map(|it| it.owner_key()).or(of_set.first().map(|it| it.key()))
    }
}

fn has_made(pool: &impl Object, status: Option<&PoolStatus>, runner: &str) -> bool {
    let made = status.map_or(0, |it| it.runners_created).saturating_add(UNREPORTED_RUNNERS);
    runner.starts_with(pool.name_str()) && !recent_sequences(runner, pool.uid_str(), made).is_empty()
}

fn watched<K: Object>(service: &Service) -> Arc<Store<K>> {
    let store = Arc::new(Store::new(&service.client(), service.watched_namespaces()));
    let watching = Arc::clone(&store);
    tokio::spawn(async move { watching.watch("", |_| ()).await });
    store
}
