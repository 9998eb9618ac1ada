//! Reads a runner, its pod and its pool into the engine's terms.

use paddock_api::{
    CompletedRunners, EphemeralRunner, EphemeralRunnerSet, EphemeralRunnerStatus, RunnerPhase,
};
use paddock_engine::pod::Verdict;
use paddock_engine::runner::{Job, Runner};
use paddock_kube::Object;

use crate::cluster::Cluster;
use crate::runner::finishing_since;

/// Observes the runners of one pool.
pub fn observer<'a>(
    cluster: &'a Cluster,
    pool: Option<&EphemeralRunnerSet>,
) -> impl Fn(&EphemeralRunner) -> Runner + use<'a> {
    let completed = pool.map(CompletedRunners::of).unwrap_or_default();
    let replaceable = pool.is_some_and(|pool| !pool.is_deleted());
    move |runner| {
        let status = runner.status.as_ref();
        let pod = cluster.fleet.pod_of(runner).map(|pod| pod.observe());
        let job = status.map(|status| job(status, &completed)).unwrap_or_default();
        let recorded_pod =
            |it: &EphemeralRunnerStatus| !it.pod_uid.is_empty() || it.phase == Some(RunnerPhase::Running);
        Runner {
            deleted_at: runner.metadata.deletion_timestamp.as_ref().map(|time| time.0),
            pod,
            had_pod: pod.is_some() || job != Job::None || status.is_some_and(recorded_pod),
            job,
            verdict: status.and_then(|status| verdict(status.phase?)),
            replaceable,
            finishing_since: status.and_then(|status| finishing_since(runner, &status.reason)),
            ..Runner::default()
        }
    }
}

fn job(status: &EphemeralRunnerStatus, completed: &CompletedRunners) -> Job {
    match status.runner_id {
        Some(id) if completed.contains(id) => Job::Completed,
        _ if status.has_job() => Job::Taken,
        _ => Job::None,
    }
}

fn verdict(phase: RunnerPhase) -> Option<Verdict> {
    match phase {
        RunnerPhase::Pending | RunnerPhase::Running => None,
        RunnerPhase::Succeeded => Some(Verdict::Worked),
        RunnerPhase::Failed => Some(Verdict::Failed),
        RunnerPhase::Outdated => Some(Verdict::Outdated),
    }
}
