use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PoolRef;
use crate::{Conditions, is_default};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunnerPolicyStatus {
    pub observed_generation: Option<i64>,
    pub conditions: Conditions,
    /// The pools that this policy claims and that exist.
    pub pools: Vec<ClaimedPool>,
    /// How many of them it governs.
    pub governed_pools: Option<i64>,
    /// The timetable's window that applies now.
    pub active_window: Option<ActiveWindow>,
    /// When a window next opens or closes.
    pub next_change_time: Option<Timestamp>,
    /// The jobs that the cluster has lately ended, by their runner's name; at most 1,000. Only with `rerun`.
    pub lost_jobs: BTreeMap<String, LostJob>,
}

// Empty fields are left out, so that each writer's merge patch adds only what that writer knows.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LostJob {
    /// The runner's pool.
    pub pool: Option<PoolRef>,
    /// `Evicted`, `Preempted` or `NodeLost`.
    pub cause: String,
    /// When that happened.
    pub lost_at: Timestamp,
    /// Whether the runner is known to have had a job.
    pub had_job: bool,
    /// `owner/name`.
    pub repository: String,
    /// The job's workflow run.
    pub run_id: Option<i64>,
    /// The job, where only a webhook has named it.
    pub job_id: Option<i64>,
    /// The attempt of the run that Paddock set out to repeat. It is stored before GitHub is asked to.
    pub claimed_attempt: Option<i64>,
    /// When it was stored.
    pub claimed_at: Option<Timestamp>,
    /// `Repeated`, or why the job is not. Absent until that is known.
    pub decision: Option<String>,
    /// When that was decided.
    pub decided_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClaimedPool {
    #[serde(flatten)]
    pub pool: PoolRef,
    /// The policy that governs the pool, if it is not this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overridden_by: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActiveWindow {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_runners: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_runners: Option<i64>,
}
