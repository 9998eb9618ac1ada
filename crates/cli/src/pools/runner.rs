//! One runner, and its job.

use jiff::Timestamp;
use kube::ResourceExt;
use paddock_api::{CompletedRunners, EphemeralRunner, JobRecord, Reason, RunnerPhase, runner_phase};
use paddock_engine::naming::workflow_file;
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Runner {
    /// Its pod's too.
    pub name: String,
    pub state: State,
    /// In a burst the controller puts off its first status, so it may be further along than `state` says.
    pub has_phase: bool,
    pub created: Timestamp,
    /// Set from the start of its job until GitHub has reported the end.
    pub job: Option<Job>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Starting,
    Idle,
    Busy,
    /// It has ended, or is being removed.
    Leaving,
}

/// What is known of a job. Of a classic runner's, that may be nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub repository: Option<String>,
    pub workflow: Option<String>,
    pub name: Option<String>,
    pub run_id: Option<i64>,
}

impl Runner {
    pub(super) fn of_scale_set(runner: &EphemeralRunner, completed: &CompletedRunners) -> Self {
        let status = runner.status.clone().unwrap_or_default();
        let is_done = status.runner_id.is_some_and(|id| completed.contains(id));
        let state = match status.phase {
            Some(RunnerPhase::Succeeded | RunnerPhase::Failed | RunnerPhase::Outdated) => State::Leaving,
            _ if is_done => State::Leaving,
            _ if status.has_job() => State::Busy,
            _ if runner.metadata.deletion_timestamp.is_some() => State::Leaving,
            Some(RunnerPhase::Running) if !is_offline(&status.reason) => State::Idle,
            _ => State::Starting,
        };
        let job = (status.has_job() && !is_done).then(|| Job {
            repository: given(&status.job_repository_name),
            workflow: given(workflow_file(&status.job_workflow_ref)),
            name: given(&status.job_display_name),
            run_id: Some(status.workflow_run_id).filter(|id| *id > 0),
        });
        Self {
            name: runner.name_any(),
            state,
            has_phase: status.phase.is_some(),
            created: created(runner),
            job,
        }
    }

    /// `announced` is what a webhook said of its job.
    pub(super) fn of_classic(runner: &paddock_api::Runner, announced: Option<&JobRecord>) -> Self {
        let status = runner.status.clone().unwrap_or_default();
        let hook = status.hook.as_ref().map(|hook| hook.phase.as_str());
        let state = match status.phase.as_str() {
            runner_phase::SUCCEEDED | runner_phase::FAILED => State::Leaving,
            _ if status.busy || hook == Some(runner_phase::RUNNING) || announced.is_some() => State::Busy,
            _ if runner.metadata.deletion_timestamp.is_some() => State::Leaving,
            _ if status.is_registered() && !is_offline(&status.reason) => State::Idle,
            _ => State::Starting,
        };
        let workflow = status.workflow.unwrap_or_default();
        let job = (state == State::Busy).then(|| Job {
            repository: given(&workflow.repository).or_else(|| given(&announced?.repository)),
            workflow: given(&workflow.name),
            name: given(&workflow.job),
            run_id: workflow.run_id.parse().ok(),
        });
        Self {
            name: runner.name_any(),
            state,
            has_phase: !status.phase.is_empty(),
            created: created(runner),
            job,
        }
    }
}

fn is_offline(reason: &str) -> bool {
    reason == Reason::RunnerOffline.as_str()
}

fn created(runner: &impl ResourceExt) -> Timestamp {
    runner.creation_timestamp().map(|time| time.0).unwrap_or_default()
}

fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
