//! The nodes that are cordoned. Their idle runners leave before a drain has to ask.

use std::collections::HashSet;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Node;
use kube::api::PartialObjectMeta;
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use paddock_api::names::annotation;
use paddock_api::{EphemeralRunner, Runner};
use paddock_clock as clock;
use paddock_kube::Object;

use crate::cluster::Cluster;
use crate::runner::RunnerKind;

pub async fn watch(cluster: &Cluster) {
    let nodes = Api::<PartialObjectMeta<Node>>::all(cluster.client.clone());
    let cordoned = watcher::Config::default().fields("spec.unschedulable=true");
    let mut events = watcher(nodes, cordoned).default_backoff().boxed();
    let mut listed = HashSet::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(node) | Event::Apply(node)) => {
                add(cluster, &node.name_any());
                listed.insert(node.name_any());
            }
            Ok(Event::InitDone) => cluster.evictions.cordons.write().retain(|node, _| listed.contains(node)),
            Ok(Event::Delete(node)) => {
                cluster.evictions.cordons.write().remove(&node.name_any());
                listed.remove(&node.name_any());
            }
            Err(error) => tracing::warn!(kind = "Node", "the watch failed and will resume: {error}"),
        }
    }
}

fn add(cluster: &Cluster, node: &str) {
    fn wake_runners<K: RunnerKind>(cluster: &Cluster, node: &str) {
        let fleet = K::fleet(cluster);
        fleet
            .pods
            .filter(|pod| [pod.node(), pod.annotation(annotation::JOB_NODE)].contains(&Some(node)))
            .iter()
            .for_each(|pod| fleet.wake(pod.key()));
    }
    if !cluster.evictions.cordons.read().contains_key(node) {
        cluster.evictions.cordons.write().insert(node.to_owned(), clock::now());
        wake_runners::<EphemeralRunner>(cluster, node);
        wake_runners::<Runner>(cluster, node);
    }
}
