//! The controller's part of a runner's status. Each write costs every job, so there are as few as can be.

use jiff::Timestamp;
use paddock_api::{EphemeralRunner, EphemeralRunnerStatus, Health, Problem, Reason, RunnerPhase};
use paddock_engine::pod::{State, Verdict};
use paddock_engine::runner::Runner;

use super::observe::pod_of;
use crate::cluster::{Object, OrProblem};
use crate::context::Context;

pub async fn update(
    context: &Context,
    runner: &EphemeralRunner,
    seen: &Runner,
    runner_id: Option<i64>,
    obstacle: Option<&Problem>,
) -> Result<(), Problem> {
    let pod = pod_of(context, runner);
    let starting = || Problem::new(Reason::Starting, "");
    let (phase, health) = match (obstacle, seen.pod.map(|pod| pod.state)) {
        (Some(obstacle), _) if runner.is_deleted() => (None, Health::NotReady(obstacle.clone())),
        _ if runner.is_deleted() || seen.verdict.is_some() => return Ok(()),
        (_, Some(State::Ended(_))) => return Ok(()),
        (_, Some(State::Running { .. })) => (Some(RunnerPhase::Running), Health::Ready(Reason::Serving)),
        (_, Some(_)) => {
            let problem = pod.as_ref().and_then(|pod| pod.obstacle()).unwrap_or_else(starting);
            (Some(RunnerPhase::Pending), Health::NotReady(problem))
        }
        (_, None) => {
            (Some(RunnerPhase::Pending), Health::NotReady(obstacle.cloned().unwrap_or_else(starting)))
        }
    };

    let mut status = saying(runner, &health, Timestamp::now());
    status.phase = phase.or(status.phase);
    status.ready = pod.as_ref().is_some_and(|pod| pod.is_ready());
    if let Some(pod) = pod {
        pod.uid_str().clone_into(&mut status.pod_uid);
    }
    if runner_id.is_some() {
        status.runner_id = runner_id;
        runner.name_str().clone_into(&mut status.runner_name);
    }
    // Exclusive, so that a view from before the runner ended cannot overwrite its verdict.
    let written = context.runners.patch_status(runner, runner.status.as_ref(), &status, true);
    written.await.or_problem("update a runner's status")
}

/// Records how a runner without a known job ended, for its pool to act on.
pub async fn record_end(
    context: &Context,
    runner: &EphemeralRunner,
    verdict: Verdict,
    explanation: Problem,
    exit_code: Option<i32>,
    now: Timestamp,
) -> Result<(), Problem> {
    let phase = match verdict {
        Verdict::Worked => RunnerPhase::Succeeded,
        Verdict::Failed => RunnerPhase::Failed,
        Verdict::Outdated => RunnerPhase::Outdated,
    };
    let status = EphemeralRunnerStatus {
        phase: Some(phase),
        ready: false,
        ended_at: Some(now),
        exit_code,
        ..saying(runner, &Health::NotReady(explanation), now)
    };
    let written = context.runners.patch_status(runner, runner.status.as_ref(), &status, false);
    written.await.or_problem("record a runner's end")
}

/// The present status with `health` in its conditions, and in ARC's `reason` and `message`.
fn saying(runner: &EphemeralRunner, health: &Health, now: Timestamp) -> EphemeralRunnerStatus {
    let before = runner.status.clone().unwrap_or_default();
    let (reason, message) = match health {
        Health::NotReady(problem) if !problem.message.is_empty() => {
            (problem.reason.to_string(), problem.message.clone())
        }
        _ => Default::default(),
    };
    EphemeralRunnerStatus {
        observed_generation: runner.metadata.generation,
        conditions: before.conditions.updated(health, None, runner.metadata.generation, now),
        reason,
        message,
        ..before
    }
}
