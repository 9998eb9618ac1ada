//! What the status of every kind of pool says of its size, so that no reader has to work it out again.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// The fields of a pool's status that only Paddock keeps current, and that it clears when it stops serving the pool.
pub const PUBLISHED_STATUS: [&str; 7] = [
    "conditions",
    "observedGeneration",
    "effectiveLimits",
    "runnersByStage",
    "provenTemplate",
    "rollout",
    "runnerVersion",
];

/// The limits that hold now, whichever object sets them.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LimitsStatus {
    /// The runners that are kept when there is no job.
    #[serde(default)]
    #[serde_with(skip_apply)]
    pub min_runners: i64,
    /// Absent if there is no limit.
    pub max_runners: Option<i64>,
    #[serde(default)]
    #[serde_with(skip_apply)]
    pub limited_by: LimitedBy,
    /// The RunnerPolicy that governs the pool.
    pub policy: Option<String>,
    /// The window of that policy's timetable that is open.
    pub window: Option<String>,
    /// When a window next opens or closes.
    pub next_change_time: Option<Timestamp>,
    /// The RunnerPolicy that suspends the pool, which need not be the one that governs it.
    pub suspended_by: Option<String>,
}

/// What sets `maxRunners`: the `Spec` of the pool or of its autoscaler, a `Timetable`, the `Capacity` that its runners
/// have found in the cluster, or a `Suspension`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum LimitedBy {
    #[default]
    Spec,
    Timetable,
    Capacity,
    Suspension,
}

/// A pool's runners by stage. Each is in exactly one count, and a count of 0 is left out.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct StageCounts {
    /// GitHub or the API server refuses to launch them.
    pub refused: i64,
    /// Their pods have found no node for a while.
    pub unschedulable: i64,
    /// They cannot take a job yet, or GitHub shows them offline.
    pub starting: i64,
    /// They wait for a job.
    pub idle: i64,
    /// They run a job.
    pub busy: i64,
    /// They failed before they had a job, and are about to be replaced.
    pub failed: i64,
    /// They will take no job, and are being removed.
    pub leaving: i64,
    /// They are slow to go, and no longer count against the pool's maximum.
    pub stranded: i64,
}
