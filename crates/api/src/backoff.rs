//! What a pool remembers of its failing runners.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackoffStatus {
    /// The runner spec that failed. Any other starts afresh.
    #[serde(default)]
    pub revision: String,
    /// Failures in a row. Runners that were started together count as one.
    #[serde(default)]
    #[schemars(with = "i64")]
    pub strikes: u32,
    /// The newest runner that failed.
    #[serde(default)]
    #[schemars(with = "i64")]
    pub failed_sequence: u64,
    /// The first runner that was made after the failure.
    #[serde(default)]
    #[schemars(with = "i64")]
    pub probe_sequence: u64,
    pub failed_at: Timestamp,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
}
