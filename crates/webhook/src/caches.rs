//! Watches autoscalers and their targets.

use std::sync::Arc;

use paddock_api::{HorizontalRunnerAutoscaler, RunnerDeployment, RunnerReplicaSet, RunnerSet};
use paddock_kube::{Object, Store};
use paddock_service::Service;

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
}

fn watched<K: Object>(service: &Service) -> Arc<Store<K>> {
    let store = Arc::new(Store::new(&service.client(), service.watched_namespaces()));
    let watching = Arc::clone(&store);
    tokio::spawn(async move { watching.watch("", |_| ()).await });
    store
}
