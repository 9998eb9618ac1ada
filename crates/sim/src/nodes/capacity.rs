//! What is on nodes of a limited size: the CPUs that their pods request, and the images that they have pulled.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::NodeOptions;

#[derive(Default)]
pub(super) struct Capacity {
    /// By UID, the pods that have not ended. Empty where nodes have no limit.
    pods: Mutex<BTreeMap<Option<String>, Tenant>>,
    /// By node and image, when it is there.
    images: Mutex<HashMap<(String, String), Instant>>,
}

struct Tenant {
    pod: Arc<Pod>,
    is_rejected: bool,
}

impl Capacity {
    /// A kubelet judges each pod once, in the order in which it hears of them.
    pub fn observe(&self, pod: &Arc<Pod>, options: &NodeOptions) {
        let Some(cpus) = options.cpu else { return };
        let mut pods = self.pods.lock();
        let judged = pods.remove(&pod.uid()).filter(|it| node_of(&it.pod).is_some());
        let neighbours = pods.values().filter(|it| !it.is_rejected && node_of(&it.pod) == node_of(pod));
        let is_full =
            || neighbours.map(|it| millicpus(&it.pod)).sum::<u64>() + millicpus(pod) > u64::from(cpus) * 1000;
        let is_rejected = judged.map_or_else(|| node_of(pod).is_some() && is_full(), |it| it.is_rejected);
        if !matches!(pod.status.as_ref().and_then(|it| it.phase.as_deref()), Some("Succeeded" | "Failed")) {
            pods.insert(pod.uid(), Tenant { pod: Arc::clone(pod), is_rejected });
        }
    }

    pub fn retain(&self, exists: impl Fn(&Option<String>) -> bool) {
        self.pods.lock().retain(|uid, _| exists(uid));
    }

    pub fn rejects(&self, pod: &Pod) -> bool {
        self.pods.lock().get(&pod.uid()).is_some_and(|it| it.is_rejected)
    }

    pub fn pods(&self) -> Vec<Arc<Pod>> {
        self.pods.lock().values().map(|it| Arc::clone(&it.pod)).collect()
    }

    /// Begins to pull what the pod's node lacks, and returns how long that takes.
    pub fn pull(&self, pod: &Pod, each: Duration) -> Duration {
        let (mut images, now) = (self.images.lock(), Instant::now());
        let key = |it: &Container| {
            (node_of(pod).unwrap_or_default().to_owned(), it.image.clone().unwrap_or_default())
        };
        let all = pod.spec.iter().flat_map(|it| it.init_containers.iter().flatten().chain(&it.containers));
        all.map(|it| *images.entry(key(it)).or_insert(now + each))
            .max()
            .unwrap_or(now)
            .saturating_duration_since(now)
    }
}

pub(super) fn node_of(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

/// What the pod requests. The API server has put each quantity into thousandths or whole CPUs.
pub(super) fn millicpus(pod: &Pod) -> u64 {
    let of = |container: &Container| {
        let text = &container.resources.as_ref()?.requests.as_ref()?.get("cpu")?.0;
        text.strip_suffix('m').map_or_else(|| Some(text.parse::<u64>().ok()? * 1000), |it| it.parse().ok())
    };
    let Some(spec) = &pod.spec else { return 0 };
    let (sidecars, one_off): (Vec<_>, Vec<_>) =
        spec.init_containers.iter().flatten().partition(|it| it.restart_policy.is_some());
    one_off
        .into_iter()
        .filter_map(of)
        .fold(spec.containers.iter().chain(sidecars).filter_map(of).sum(), u64::max)
}
