//! What can befall a pod that is running.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

const ANNOTATION: &str = "sim.paddock.run/fate";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// The runner stops talking to GitHub, and its container stays up.
    Frozen,
    OutOfMemory,
    /// By the kubelet, which leaves the pod's object.
    Evicted,
    /// By the scheduler, which deletes the pod.
    Preempted,
    /// Nothing more is heard of the pod, and its deletion is never confirmed.
    NodeLost,
    DeadlineExceeded,
}

impl Fate {
    pub fn of(pod: &Pod) -> Option<Self> {
        if pod.spec.as_ref()?.active_deadline_seconds == Some(1) {
            return Some(Self::DeadlineExceeded);
        }
        match pod.annotations().get(ANNOTATION)?.as_str() {
            "frozen" => Some(Self::Frozen),
            "out-of-memory" => Some(Self::OutOfMemory),
            "evicted" => Some(Self::Evicted),
            "preempted" => Some(Self::Preempted),
            "node-lost" => Some(Self::NodeLost),
            _ => None,
        }
    }
}
