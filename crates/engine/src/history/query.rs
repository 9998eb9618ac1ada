//! What the command asks the history service, and what it is told.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Record;

/// Names are compared without regard to case.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub namespace: Option<String>,
    pub pool: Option<String>,
    pub pool_kind: Option<String>,
    pub repository: Option<String>,
    pub workflow: Option<String>,
    /// Only jobs that the cluster ended.
    pub lost: bool,
    /// List the records without a job instead of those with one.
    pub idle: bool,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// Ended jobs, newest first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Listing {
    pub records: Vec<Record>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct RunAnswer {
    pub records: Vec<Record>,
    pub coverage: Coverage,
}

/// What the database holds, which says why a run is not in it.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub retention_days: u16,
    pub oldest_at: Option<Timestamp>,
    /// Of the run's repository. GitHub's run IDs only grow.
    pub oldest_run_id: Option<i64>,
    /// Whether some jobs are recorded without their run.
    pub has_unnamed_jobs: bool,
}

/// For one hour of a CPU, of a GiB and of a GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Prices {
    pub cpu: f64,
    pub memory: f64,
    pub gpu: f64,
}

impl Filter {
    /// By its names alone.
    pub fn admits(&self, record: &Record) -> bool {
        let is = |wanted: &Option<String>, found: Option<&String>| {
            wanted
                .as_ref()
                .is_none_or(|it| found.is_some_and(|found| found.to_lowercase() == it.to_lowercase()))
        };
        is(&self.namespace, Some(&record.namespace))
            && is(&self.pool, record.pool.as_ref())
            && is(&self.pool_kind, record.pool_kind.as_ref())
            && is(&self.repository, record.repository.as_ref())
            && is(&self.workflow, record.workflow.as_ref())
    }

    pub fn lists(&self, record: &Record) -> bool {
        let has_ended =
            record.ended_at.is_some_and(|at| self.since <= at && self.until.is_none_or(|it| at < it));
        let is_lost = record.ending.is_some_and(super::Ending::is_loss);
        has_ended && record.has_job != self.idle && (is_lost || !self.lost) && self.admits(record)
    }
}
