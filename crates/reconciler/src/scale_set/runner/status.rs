//! The controller's part of a runner's status. Each write costs every job, so there are as few as can be.

use jiff::Timestamp;
use paddock_api::{EphemeralRunner, EphemeralRunnerStatus, Health, Problem, RunnerPhase};
use paddock_clock as clock;
use paddock_engine::pod::State;
use paddock_engine::runner::{Report, Runner};
use paddock_kube::{Object, OrProblem, Precondition};

use super::id;
use crate::cluster::Cluster;
use crate::runner::{health, reason_and_message};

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
    let health = health(seen, pod.as_deref(), obstacle);
    // A deleted runner's job may go on, and after a rollback ARC looks for that runner's ID only in its status.
    let is_stopping = runner.is_deleted() && seen.pod.is_some_and(|pod| pod.is_live());
    let is_id_due = is_stopping && runner_id.is_some() && id::in_status(runner).is_none();
    if health.is_none() && !is_id_due {
        return Ok(None);
    }
    // The pool counts from the pods meanwhile.
    let is_first = runner.status.as_ref().is_none_or(|status| status.phase.is_none());
    let may_wait = is_first && health.as_ref().is_some_and(|it| reason_and_message(it).0.is_empty());
    let turn = may_wait.then(|| cluster.fleet.turns.report(Report::FirstStatus, runner, seen));
    if let Some(Err(time)) = turn {
        return Ok(Some(time));
    }

    let mut status = match &health {
        Some(health) => with_conditions(runner, health),
        None => runner.status.clone().unwrap_or_default(),
    };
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

pub fn with_conditions(runner: &EphemeralRunner, health: &Health) -> EphemeralRunnerStatus {
    let (before, generation) = (runner.status.clone().unwrap_or_default(), runner.metadata.generation);
    let (reason, message) = reason_and_message(health);
    let conditions = before.conditions.updated(health, None, generation, clock::now());
    EphemeralRunnerStatus { observed_generation: generation, conditions, reason, message, ..before }
}
