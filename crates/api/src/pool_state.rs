//! What the status of every kind of pool says of its size, so that no reader has to work it out again.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// The limits that hold now, whichever object sets them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LimitsStatus {
    /// The runners that are kept when there is no job.
    #[serde(default)]
    pub min_runners: i64,
    /// Absent if there is no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_runners: Option<i64>,
    #[serde(default)]
    pub limited_by: LimitedBy,
    /// The RunnerPolicy that governs the pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// The window of that policy's timetable that is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<String>,
    /// When a window next opens or closes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_change_time: Option<Timestamp>,
    /// The RunnerPolicy that suspends the pool, which need not be the one that governs it.
    #[serde(skip_serializing_if = "Option::is_none")]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct StageCounts {
    /// GitHub or the API server refuses to launch them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused: i64,
    /// Their pods have found no node for a while.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unschedulable: i64,
    /// They cannot take a job yet, or GitHub shows them offline.
    #[serde(default, skip_serializing_if = "is_default")]
    pub starting: i64,
    /// They wait for a job.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle: i64,
    /// They run a job.
    #[serde(default, skip_serializing_if = "is_default")]
    pub busy: i64,
    /// They failed before they had a job, and are about to be replaced.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: i64,
    /// They will take no job, and are being removed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub leaving: i64,
    /// They are slow to go, and no longer count against the pool's maximum.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stranded: i64,
}
