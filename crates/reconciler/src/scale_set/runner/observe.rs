//! Reads a runner, its pod and its pool into the engine's terms.

use paddock_api::{EphemeralRunner, EphemeralRunnerSet, EphemeralRunnerStatus, RunnerPhase};
use paddock_engine::pod::Verdict;
use paddock_engine::runner::{Job, Runner};
use paddock_kube::Object;

use super::runner_id;
use crate::cluster::Cluster;
use crate::runner::finishing_since;

/// `is_completed` says by a runner's ID whether its pool has it among its [`paddock_api::CompletedRunners`].
pub fn observe(
    cluster: &Cluster,
    runner: &EphemeralRunner,
    pool: Option<&EphemeralRunnerSet>,
    is_completed: impl Fn(i64) -> bool,
) -> Runner {
    let status = runner.status.as_ref();
    let pod = cluster.fleet.pod_of(runner).map(|pod| pod.observe());
    let job = if runner_id(cluster, runner).is_some_and(is_completed) {
        Job::Completed
    } else if status.is_some_and(EphemeralRunnerStatus::has_job) {
        Job::Taken
    } else {
        Job::None
    };
    let recorded_pod =
        |it: &EphemeralRunnerStatus| !it.pod_uid.is_empty() || it.phase == Some(RunnerPhase::Running);
    Runner {
        deleted_at: runner.metadata.deletion_timestamp.as_ref().map(|time| time.0),
        pod,
        had_pod: pod.is_some() || job != Job::None || status.is_some_and(recorded_pod),
        job,
        verdict: status.and_then(|status| verdict(status.phase?)),
        replaceable: pool.is_some_and(|pool| !pool.is_deleted()),
        finishing_since: status.and_then(|status| finishing_since(runner, &status.reason)),
        ..Runner::default()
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
