//! Follows the pods' use of CPU and memory, where the cluster has the metrics API.

use std::collections::HashMap;
use std::time::Duration;

use kube::api::{ListParams, ObjectList, ObjectMeta};
use kube::core::Request;
use paddock_api::parse_quantity;
use paddock_clock as clock;
use paddock_engine::history::{Peak, PodFacts};
use paddock_kube::Object;
use serde::Deserialize;

use super::Observer;
use super::pod::ObservedPod;

/// The usual resolution of metrics-server.
const POLL_EVERY: Duration = Duration::from_secs(15);

#[derive(Clone, Deserialize)]
struct PodMetrics {
    metadata: ObjectMeta,
    #[serde(default)]
    containers: Vec<ContainerMetrics>,
}

#[derive(Clone, Deserialize)]
struct ContainerMetrics {
    name: String,
    usage: HashMap<String, String>,
}

impl Observer {
    pub(super) async fn follow_peaks(&self) {
        let mut peaks = HashMap::<String, Peak>::new();
        loop {
            let known = std::mem::take(&mut peaks);
            for metrics in self.pod_metrics().await {
                let ObjectMeta { namespace: Some(namespace), name: Some(name), .. } = &metrics.metadata
                else {
                    continue;
                };
                let Some((pod, usage)) =
                    self.pod(namespace, name).and_then(|pod| metrics.usage(&pod).map(|it| (pod, it)))
                else {
                    continue;
                };
                let before = known.get(pod.uid_str()).copied();
                let peak = before.map_or(usage, |it| it.max(usage));
                if before != Some(peak) {
                    self.tell(&pod, PodFacts { peak: Some(peak), ..pod.facts(true, clock::now()) });
                }
                peaks.insert(pod.uid_str().to_owned(), peak);
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    /// It asks only about kinds of pod that there are.
    async fn pod_metrics(&self) -> Vec<PodMetrics> {
        let scopes = self
            .namespaces
            .iter()
            .map(|it| format!("namespaces/{it}/"))
            .chain(self.namespaces.is_empty().then(String::new));
        let mut all = Vec::new();
        for scope in scopes {
            for (label, _) in self.pods.iter().filter(|(_, store)| !store.keys().is_empty()) {
                let pods = Request::new(format!("/apis/metrics.k8s.io/v1beta1/{scope}pods"));
                let Ok(request) = pods.list(&ListParams::default().labels(label)) else { continue };
                match self.client.request::<ObjectList<PodMetrics>>(request).await {
                    Ok(listed) => all.extend(listed.items),
                    Err(error) => tracing::debug!("the pods' use is unknown: {error}"),
                }
            }
        }
        all
    }
}

impl PodMetrics {
    fn usage(&self, pod: &ObservedPod) -> Option<Peak> {
        let used = |container: &ContainerMetrics, resource| parse_quantity(container.usage.get(resource)?);
        let total =
            |resource| self.containers.iter().filter_map(|it| used(it, resource)).reduce(|a, b| a + b);
        let share = |it: &ContainerMetrics| {
            Some(
                used(it, "memory")?
                    / parse_quantity(pod.memory_limit(&it.name)?).filter(|limit| *limit > 0.0)?,
            )
        };
        let share_of_memory_limit = self.containers.iter().filter_map(share).reduce(f64::max);
        Some(Peak { cpu: total("cpu")?, memory_bytes: total("memory")?, share_of_memory_limit })
    }
}
