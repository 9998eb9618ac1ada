use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PoolRef;
use crate::{Conditions, is_default};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunnerPolicyStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
    /// The pools that this policy claims and that exist.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pools: Vec<ClaimedPool>,
    /// How many of them it governs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub governed_pools: Option<i64>,
    /// The timetable's window that applies now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_window: Option<ActiveWindow>,
    /// When a window next opens or closes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_change_time: Option<Timestamp>,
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
