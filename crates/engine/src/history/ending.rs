//! How a job or a runner ended, and whose doing that was.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::PodFacts;
use super::jobs::Job;
use crate::time::after;

/// The cluster's times are whole seconds, by another clock than GitHub's.
pub(super) const CLOCK_SKEW: Duration = Duration::from_secs(2);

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
    // The kernel may kill only a step, and the container shows that only when it ends, after the job.
    let came_in_time = |it: &&Interruption| {
        it.ending == Ending::OutOfMemory || finished_at.is_none_or(|end| it.at <= after(end, CLOCK_SKEW))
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
