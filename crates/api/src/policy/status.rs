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
