//! Reads a runner, its pod and its pool into the engine's terms.

use std::sync::Arc;

use paddock_api::{
    CompletedRunners, EphemeralRunner, EphemeralRunnerSet, EphemeralRunnerStatus, RunnerPhase,
};
use paddock_engine::pod::Verdict;
use paddock_engine::runner::{Job, Runner};

use crate::cluster::Object;
use crate::context::Context;
use crate::pod::RunnerPod;

pub fn observe(context: &Context, runner: &EphemeralRunner) -> Runner {
    Observer::new(context, context.pools.owner_of(runner).as_deref()).observe(runner)
}

pub fn pod_of(context: &Context, runner: &EphemeralRunner) -> Option<Arc<RunnerPod>> {
    context.pods.get(&runner.key()).filter(|pod| pod.is_owned_by(runner))
}

/// Observes the runners of one pool.
pub struct Observer<'a> {
    context: &'a Context,
    completed: CompletedRunners,
    replaces_runners: bool,
}

impl<'a> Observer<'a> {
    pub fn new(context: &'a Context, pool: Option<&EphemeralRunnerSet>) -> Self {
        Self {
            context,
            completed: pool.map(CompletedRunners::of).unwrap_or_default(),
            replaces_runners: pool.is_some_and(|pool| !pool.is_deleted()),
        }
    }

    pub fn pod(&self, runner: &EphemeralRunner) -> Option<Arc<RunnerPod>> {
        pod_of(self.context, runner)
    }

    pub fn observe(&self, runner: &EphemeralRunner) -> Runner {
        let status = runner.status.as_ref();
        let pod = self.pod(runner).map(|pod| pod.observe());
        let job = status.map(|status| self.job(status)).unwrap_or_default();
        let recorded_pod =
            |it: &EphemeralRunnerStatus| !it.pod_uid.is_empty() || it.phase == Some(RunnerPhase::Running);
        Runner {
            deleted_at: runner.metadata.deletion_timestamp.as_ref().map(|time| time.0),
            pod,
            had_pod: pod.is_some() || job != Job::None || status.is_some_and(recorded_pod),
            job,
            verdict: status.and_then(|status| verdict(status.phase?)),
            replaceable: self.replaces_runners,
            ..Runner::default()
        }
    }

    fn job(&self, status: &EphemeralRunnerStatus) -> Job {
        match status.runner_id {
            Some(id) if self.completed.contains(id) => Job::Completed,
            _ if status.has_job() => Job::Taken,
            _ => Job::None,
        }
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
