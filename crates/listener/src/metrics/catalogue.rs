//! ARC's listener metrics, with their default labels. Dashboards and alerts depend on these names.

use paddock_service::metrics::Definition;

const SET: &[&str] = &["namespace", "name", "enterprise", "organization", "repository"];
const JOB: &[&str] =
    &["namespace", "name", "enterprise", "organization", "repository", "job_name", "event_name"];
const RESULT: &[&str] = &[
    "namespace",
    "name",
    "enterprise",
    "organization",
    "repository",
    "job_name",
    "event_name",
    "job_result",
];

pub(super) const ASSIGNED_JOBS: Definition =
    Definition::gauge("gha_assigned_jobs", SET, "Jobs that wait for a runner or run on one.");
pub(super) const RUNNING_JOBS: Definition =
    Definition::gauge("gha_running_jobs", SET, "Jobs that run on a runner.");
pub(super) const REGISTERED_RUNNERS: Definition =
    Definition::gauge("gha_registered_runners", SET, "Runners that GitHub knows of.");
pub(super) const BUSY_RUNNERS: Definition =
    Definition::gauge("gha_busy_runners", SET, "Runners that have a job.");
pub(super) const IDLE_RUNNERS: Definition =
    Definition::gauge("gha_idle_runners", SET, "Runners that wait for a job.");
pub(super) const MIN_RUNNERS: Definition =
    Definition::gauge("gha_min_runners", SET, "The scale set's minRunners.");
pub(super) const MAX_RUNNERS: Definition =
    Definition::gauge("gha_max_runners", SET, "The scale set's maxRunners.");
pub(super) const DESIRED_RUNNERS: Definition =
    Definition::gauge("gha_desired_runners", SET, "The minimum plus the assigned jobs, up to the maximum.");
pub(super) const STARTED_JOBS: Definition =
    Definition::counter("gha_started_jobs_total", JOB, "Jobs that a runner took.");
pub(super) const COMPLETED_JOBS: Definition =
    Definition::counter("gha_completed_jobs_total", RESULT, "Jobs that ended on a runner.");
pub(super) const STARTUP_DURATION: Definition = Definition::histogram(
    "gha_job_startup_duration_seconds",
    JOB,
    "Time from a job's assignment to the scale set until a runner took it.",
);
pub(super) const EXECUTION_DURATION: Definition = Definition::histogram(
    "gha_job_execution_duration_seconds",
    RESULT,
    "Time that a job spent on its runner.",
);

/// Those that only repeat what GitHub last said.
pub(super) const REPORTED_BY_GITHUB: [Definition; 5] =
    [ASSIGNED_JOBS, RUNNING_JOBS, REGISTERED_RUNNERS, BUSY_RUNNERS, IDLE_RUNNERS];

pub(super) const DEFINITIONS: [Definition; 12] = [
    ASSIGNED_JOBS,
    RUNNING_JOBS,
    REGISTERED_RUNNERS,
    BUSY_RUNNERS,
    IDLE_RUNNERS,
    MIN_RUNNERS,
    MAX_RUNNERS,
    DESIRED_RUNNERS,
    STARTED_JOBS,
    COMPLETED_JOBS,
    STARTUP_DURATION,
    EXECUTION_DURATION,
];
