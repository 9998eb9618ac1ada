//! How a job or a runner ended, and whose doing that was.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::PodFacts;
use super::jobs::{CLOCK_SKEW, Job, WINDING_UP};
use crate::time::after;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Ending {
    /// The job ran to its end, whatever its result.
    Completed,
    Cancelled,
    Evicted,
    Preempted,
    OutOfMemory,
    NodeLost,
    /// Somebody deleted the pod.
    Deleted,
    RunnerFailed,
    /// The runner was no longer needed.
    Idle,
    Unknown,
}

/// What the cluster did to a pod.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Interruption {
    pub ending: Ending,
    pub at: Timestamp,
    pub detail: Option<String>,
}

type Explained = (Ending, Option<String>);

impl Ending {
    /// From the reason of a pod's `DisruptionTarget` condition, if that holds, and the reason in the pod's status.
    pub fn of_disruption(target: Option<&str>, of_pod: &str) -> Option<Self> {
        match (target, of_pod) {
            (Some("PreemptionByScheduler"), _) | (_, "Preempting") => Some(Self::Preempted),
            (Some("DeletionByTaintManager" | "DeletionByPodGC"), _)
            | (_, "Terminated" | "NodeShutdown" | "NodeLost") => Some(Self::NodeLost),
            (Some(_), _) => Some(Self::Evicted),
            (None, _) => None,
        }
    }

    /// Whether a job that ended so was lost to the cluster.
    pub fn is_loss(self) -> bool {
        matches!(self, Self::Evicted | Self::Preempted | Self::OutOfMemory | Self::NodeLost | Self::Deleted)
    }
}

/// For a job that is over. `pod` is its runner's, unless that went on to another job.
pub(super) fn of_job(job: &Job, pod: Option<&PodFacts>, job_pods: &[&PodFacts]) -> Explained {
    let (result, finished_at) = (job.facts.result.as_deref(), job.finished_at());
    if result.is_some_and(|it| it.starts_with("succeeded")) {
        return (Ending::Completed, None);
    }
    let came_in_time = |it: &&Interruption| {
        // The kernel may kill only a step, which the container shows when it ends. And a sidecar's old kill stays on show.
        let is_kill = it.ending == Ending::OutOfMemory;
        let is_stale = is_kill && job.facts.started_at.is_some_and(|start| after(it.at, CLOCK_SKEW) < start);
        !is_stale
            && finished_at
                .is_none_or(|end| it.at <= after(end, if is_kill { WINDING_UP } else { CLOCK_SKEW }))
    };
    let interruptions = pod.iter().chain(job_pods).filter_map(|pod| pod.interruption.as_ref());
    if let Some(first) = interruptions.filter(came_in_time).min_by_key(|it| it.at) {
        return (first.ending, first.detail.clone());
    }
    let was_deleted =
        pod.and_then(|it| it.deleted_at).is_some_and(|at| finished_at.is_none_or(|end| at <= end));
    match (result, pod.and_then(|it| it.exit_code)) {
        _ if was_deleted && !job.may_be_over => (Ending::Deleted, None),
        (Some("canceled"), _) => (Ending::Cancelled, None),
        (_, Some(code)) if code != 0 && pod.is_some_and(|it| it.deleted_at.is_none()) => exited(code),
        (Some(_), _) | (_, Some(0)) => (Ending::Completed, None),
        _ if finished_at.is_some() => (Ending::Completed, None),
        _ => (Ending::Unknown, None),
    }
}

/// For a pod that has ended without a job.
pub(super) fn of_runner(pod: &PodFacts, failure: Option<&String>) -> Explained {
    match (&pod.interruption, pod.exit_code) {
        (Some(interruption), _) => (interruption.ending, interruption.detail.clone()),
        _ if failure.is_some() => (Ending::RunnerFailed, failure.cloned()),
        (_, Some(code)) if code != 0 && pod.deleted_at.is_none() && !pod.gets_verdict => exited(code),
        (_, None) if pod.deleted_at.is_none() => (Ending::Unknown, None),
        _ => (Ending::Idle, None),
    }
}

fn exited(code: i32) -> Explained {
    (Ending::RunnerFailed, Some(format!("The runner's container ended with exit code {code}.")))
}
