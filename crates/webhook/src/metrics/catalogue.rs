//! What the webhook server exports. The `github_workflow_*` names are those of ARC's actions metrics server.

use paddock_service::metrics::Definition;
use paddock_service::metrics::pool::QUEUE_TIME;

/// The labels that every job has, in the order of [`super::series::Labels`], and then `$more`.
macro_rules! of_job {
    ($($more:literal),*) => {
        &[
            "runs_on", "organization", "repository", "repository_full_name", "owner", "workflow_name",
            "job_name", "head_branch", $($more),*
        ]
    };
}

pub(super) const DELIVERIES: Definition =
    Definition::counter("paddock_webhook_deliveries_total", &["code"], "Deliveries, by the answer's status.");
pub(super) const QUEUED: Definition =
    Definition::counter("github_workflow_jobs_queued_total", of_job!(), "Jobs that were queued.");
pub(super) const STARTED: Definition =
    Definition::counter("github_workflow_jobs_started_total", of_job!(), "Jobs that a runner took.");
pub(super) const COMPLETED: Definition =
    Definition::counter("github_workflow_jobs_completed_total", of_job!(), "Jobs that ended.");
pub(super) const CONCLUSIONS: Definition = Definition::counter(
    "github_workflow_job_conclusions_total",
    of_job!("job_conclusion"),
    "Jobs, by how they ended.",
);
pub(super) const FAILURES: Definition = Definition::counter(
    "github_workflow_job_failures_total",
    of_job!("failed_step", "exit_code"),
    "Failed jobs, by the index of the first failed step (at most 99, or `null`). No log is read, so the exit \
     code is `na` or `timed_out`.",
);
pub(super) const QUEUE_SECONDS: Definition = Definition::histogram(
    "github_workflow_job_queue_duration_seconds",
    of_job!(),
    "From a job's `created_at` to its `started_at`.",
);
pub(super) const RUN_SECONDS: Definition = Definition::histogram(
    "github_workflow_job_run_duration_seconds",
    of_job!("job_conclusion"),
    "From `started_at` to `completed_at`, for jobs that had a runner.",
);

pub fn metric_definitions() -> Vec<Definition> {
    vec![
        QUEUE_TIME,
        DELIVERIES,
        QUEUED,
        STARTED,
        COMPLETED,
        CONCLUSIONS,
        FAILURES,
        QUEUE_SECONDS,
        RUN_SECONDS,
    ]
}
