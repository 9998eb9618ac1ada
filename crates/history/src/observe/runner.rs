//! Reads a runner's status into the engine's terms, whether Paddock or ARC wrote it.

use jiff::Timestamp;
use paddock_api::{EphemeralRunner, Runner, RunnerPhase, runner_phase as phase};
use paddock_engine::history::{JobFacts, Sighting, text};
use paddock_engine::naming::workflow_file;

pub(super) fn of_scale_set(runner: &EphemeralRunner, now: Timestamp) -> Sighting {
    let status = runner.status.clone().unwrap_or_default();
    // ARC sets the phase from the pod's, and sets no time.
    let verdict = status.phase.filter(|_| status.ended_at.is_some());
    let hook = status.hook.clone().unwrap_or_default();
    let has_failed = matches!(status.phase, Some(RunnerPhase::Failed | RunnerPhase::Outdated));
    Sighting {
        at: now,
        is_busy: status.has_job() || verdict == Some(RunnerPhase::Succeeded),
        is_persistent: false,
        job: JobFacts {
            id: JobFacts::id_from(&status.job_id, status.job_request_id),
            repository: text(&status.job_repository_name),
            workflow: text(workflow_file(&status.job_workflow_ref)),
            name: text(&status.job_display_name),
            run_id: Some(status.workflow_run_id).filter(|id| *id > 0),
            started_at: hook.job_started_at,
            finished_at: hook.job_completed_at,
            ..JobFacts::default()
        },
        // The message may quote the runner's log.
        failure: text(&status.reason).filter(|_| has_failed),
    }
}

pub(super) fn of_classic(runner: &Runner, now: Timestamp) -> Sighting {
    let status = runner.status.clone().unwrap_or_default();
    let (workflow, is_persistent) = (status.workflow.unwrap_or_default(), !runner.config().is_ephemeral());
    let reported =
        |phase| status.hook.as_ref().filter(|it| it.had_job && it.phase == phase).map(|it| it.reported_at);
    let (started_at, finished_at) = (reported(phase::RUNNING), reported(phase::IDLE));
    // ARC's hook writes the phase and the workflow, and nothing else.
    let names_a_job = !workflow.repository.is_empty();
    let is_busy = match &status.hook {
        Some(_) if is_persistent => started_at.is_some(),
        None if is_persistent => status.busy || names_a_job && status.phase == phase::RUNNING,
        _ => {
            let has_worked = status.ended_at.is_some() && status.phase == phase::SUCCEEDED;
            status.busy || names_a_job || has_worked || started_at.or(finished_at).is_some()
        }
    };
    let job = JobFacts {
        repository: text(&workflow.repository),
        workflow: text(&workflow.name),
        name: text(&workflow.job),
        run_id: workflow.run_id.parse().ok(),
        started_at,
        finished_at,
        ..JobFacts::default()
    };
    let failure = text(&status.reason).filter(|_| status.phase == phase::FAILED);
    Sighting { at: now, is_busy, is_persistent, job, failure }
}
