//! ARC's listener metrics. Dashboards and alerts depend on these names.

use super::labels::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Metric {
    AssignedJobs,
    RunningJobs,
    RegisteredRunners,
    BusyRunners,
    IdleRunners,
    MinRunners,
    MaxRunners,
    DesiredRunners,
    StartedJobs,
    CompletedJobs,
    StartupDuration,
    ExecutionDuration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Gauge,
    Counter,
    Histogram,
}

pub(super) struct Definition {
    pub(super) metric: Metric,
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) kind: Kind,
    pub(super) default_labels: &'static [Label],
}

const SET: &[Label] = &[Label::Enterprise, Label::Organization, Label::Repository];
const JOB: &[Label] =
    &[Label::Enterprise, Label::Organization, Label::Repository, Label::JobName, Label::EventName];
const RESULT: &[Label] = &[
    Label::Enterprise,
    Label::Organization,
    Label::Repository,
    Label::JobName,
    Label::EventName,
    Label::JobResult,
];

const fn gauge(metric: Metric, name: &'static str, help: &'static str) -> Definition {
    Definition { metric, name, help, kind: Kind::Gauge, default_labels: SET }
}

pub(super) const DEFINITIONS: [Definition; 12] = [
    gauge(Metric::AssignedJobs, "gha_assigned_jobs", "Jobs that wait for a runner or run on one."),
    gauge(Metric::RunningJobs, "gha_running_jobs", "Jobs that run on a runner."),
    gauge(Metric::RegisteredRunners, "gha_registered_runners", "Runners that GitHub knows of."),
    gauge(Metric::BusyRunners, "gha_busy_runners", "Runners that have a job."),
    gauge(Metric::IdleRunners, "gha_idle_runners", "Runners that wait for a job."),
    gauge(Metric::MinRunners, "gha_min_runners", "The scale set's minRunners."),
    gauge(Metric::MaxRunners, "gha_max_runners", "The scale set's maxRunners."),
    gauge(Metric::DesiredRunners, "gha_desired_runners", "Runners that the listener asks for."),
    Definition {
        metric: Metric::StartedJobs,
        name: "gha_started_jobs_total",
        help: "Jobs that a runner took.",
        kind: Kind::Counter,
        default_labels: JOB,
    },
    Definition {
        metric: Metric::CompletedJobs,
        name: "gha_completed_jobs_total",
        help: "Jobs that ended on a runner.",
        kind: Kind::Counter,
        default_labels: RESULT,
    },
    Definition {
        metric: Metric::StartupDuration,
        name: "gha_job_startup_duration_seconds",
        help: "Time from a job's assignment to the scale set until a runner took it.",
        kind: Kind::Histogram,
        default_labels: JOB,
    },
    Definition {
        metric: Metric::ExecutionDuration,
        name: "gha_job_execution_duration_seconds",
        help: "Time that a job spent on its runner.",
        kind: Kind::Histogram,
        default_labels: RESULT,
    },
];

pub(super) const DEFAULT_BUCKETS: [f64; 45] = [
    0.01, 0.05, 0.1, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0, 15.0, 18.0, 20.0, 25.0,
    30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 100.0, 110.0, 120.0, 150.0, 180.0, 210.0, 240.0, 300.0, 360.0,
    420.0, 480.0, 540.0, 600.0, 900.0, 1200.0, 1800.0, 2400.0, 3000.0, 3600.0,
];
