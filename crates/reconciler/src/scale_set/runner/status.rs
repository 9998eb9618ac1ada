//! The controller's part of a runner's status. Each write costs every job, so there are as few as can be.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{EphemeralRunner, EphemeralRunnerStatus, Health, Problem, RunnerPhase};
use paddock_clock as clock;
use paddock_engine::pod::State;
use paddock_engine::runner::{Runner, first_status_may_wait_since};
use paddock_engine::time::{after, until};
use paddock_kube::{Object, OrProblem, Precondition};

use crate::cluster::Cluster;
use crate::runner::{health, reason_and_message};

const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// Returns when to try again, if the write was put off.
pub async fn update(
    cluster: &Cluster,
    runner: &EphemeralRunner,
    seen: &Runner,
    runner_id: Option<i64>,
    obstacle: Option<&Problem>,
) -> Result<Option<Timestamp>, Problem> {
    let pod = cluster.fleet.pod_of(runner);
    // The pod may have changed while it was being labelled. That change wakes the runner again.
    if pod.as_ref().map(|pod| pod.observe().state) != seen.pod.map(|pod| pod.state) {
        return Ok(None);
    }
    let Some(health) = health(seen, pod.as_deref(), obstacle) else { return Ok(None) };
    let permit = cluster.fleet.status_permit();
    if let Some(later) = defer(runner, seen, &health, permit.is_some()) {
        return Ok(Some(later));
    }

    let mut status = with_conditions(runner, &health);
    if !runner.is_deleted() {
        status.phase = Some(if seen.pod.is_some_and(|pod| matches!(pod.state, State::Running { .. })) {
            RunnerPhase::Running
        } else {
            RunnerPhase::Pending
        });
    }
    status.ready = pod.as_ref().is_some_and(|pod| pod.is_ready());
    if let Some(pod) = pod {
        pod.uid_str().clone_into(&mut status.pod_uid);
    }
    if runner_id.is_some() {
        status.runner_id = runner_id;
        runner.name_str().clone_into(&mut status.runner_name);
    }
    // A view from before the runner ended must not overwrite its verdict.
    let written = cluster.fleet.runners.patch_status(
        runner,
        runner.status.as_ref(),
        &status,
        Precondition::UnchangedInCache,
    );
    written.await.or_problem("update a runner's status").map(|()| None)
}

/// Only the first report waits, and only while nothing is the matter. The pool counts from the pods meanwhile.
fn defer(runner: &EphemeralRunner, seen: &Runner, health: &Health, has_turn: bool) -> Option<Timestamp> {
    let is_first = runner.status.as_ref().is_none_or(|status| status.phase.is_none());
    if !is_first || !reason_and_message(health).0.is_empty() {
        return None;
    }
    let now = clock::now();
    first_status_may_wait_since(seen, !has_turn, now).map(|since| after(now, pause(until(now, since))))
}

/// Thousands may be waiting, so they look ever less often, and not in step.
fn pause(waited: Duration) -> Duration {
    clock::jitter(LOOK_AGAIN_AFTER.max(waited / 8), 0.5..1.5)
}

pub fn with_conditions(runner: &EphemeralRunner, health: &Health) -> EphemeralRunnerStatus {
    let (before, generation) = (runner.status.clone().unwrap_or_default(), runner.metadata.generation);
    let (reason, message) = reason_and_message(health);
    let conditions = before.conditions.updated(health, None, generation, clock::now());
    EphemeralRunnerStatus { observed_generation: generation, conditions, reason, message, ..before }
}
