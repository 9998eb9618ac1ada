use std::fmt;

use jiff::Timestamp;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use crate::names::annotation;
use crate::{AutoscalingRunnerSet, EphemeralRunnerSet, WarmStatus, is_default};

/// The jobs behind a set's `replicas`, for people, for the chart's admission policy, and for a listener that takes over.
///
/// The listener writes this in the same patch as `replicas`. The jobs that wait are these less the runners
/// that have one, so a job's start needs no write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobCounts {
    /// Jobs that GitHub has given to the set, running ones included.
    pub assigned: u32,
    /// Jobs that GitHub offers and the set has not taken.
    #[serde(skip_serializing_if = "is_default")]
    pub offered: u32,
    /// When the oldest job that had not started was queued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warm: Option<WarmStatus>,
}

impl JobCounts {
    /// Reads the counts from their annotation.
    pub fn of(set: &EphemeralRunnerSet) -> Option<Self> {
        serde_json::from_str(set.annotations().get(annotation::JOBS)?).ok()
    }

    /// The jobs without a runner, given how many runners have one.
    pub fn waiting(self, started: u32) -> u32 {
        self.assigned.saturating_sub(started).saturating_add(self.offered)
    }

    /// The counts of the pool of `scale_set`. The listener writes nothing until the first job.
    pub fn of_served(scale_set: &AutoscalingRunnerSet, pool: &EphemeralRunnerSet) -> Option<Self> {
        Self::of(pool).or_else(|| scale_set.status.as_ref()?.scale_set.as_ref().map(|_| Self::default()))
    }
}

/// The annotation's value.
impl fmt::Display for JobCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
