//! Whether a drain is waiting for a runner's pod.

use paddock_api::names::annotation;
use paddock_engine::runner::Drain;
use paddock_kube::Object;
use paddock_pod::RunnerPod;

use super::RunnerKind;
use crate::cluster::Cluster;
use crate::ownership::is_unadopted;

/// Why a runner's pod is to leave its node, if it is.
pub fn drain(cluster: &Cluster, runner: &impl RunnerKind, pod: &RunnerPod) -> Option<Drain> {
    let evicting = pod.annotation(annotation::EVICTION_REQUESTED).map(|_| Drain::Evicting);
    let drain = evicting.or_else(|| cluster.evictions.is_cordoned_off(pod).then_some(Drain::Cordoned));
    drain.filter(|_| is_protected(cluster, runner))
}

/// Until it is adopted, a runner is ARC's business.
pub fn is_protected(cluster: &Cluster, runner: &impl RunnerKind) -> bool {
    !cluster.policy_of(runner).allow_evictions && !is_unadopted(runner)
}
