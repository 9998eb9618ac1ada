//! What a test can see of the simulator.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Endpoint, WebhookAction};

/// Everything at one instant. Lists are in order of id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub jobs: Vec<Job>,
    pub runners: Vec<Runner>,
    pub scale_sets: Vec<ScaleSet>,
    /// Every registration ever made, including those since removed.
    pub total_registrations: u64,
    /// Requests received, whatever their answer.
    pub requests: BTreeMap<Endpoint, u64>,
    /// Those of `requests` that came through the proxy.
    pub proxied_requests: BTreeMap<Endpoint, u64>,
    /// Those of `requests` that were answered with 304.
    pub not_modified: u64,
    /// Those of `requests` that were refused for their points.
    pub throttled: u64,
    /// Webhook deliveries, in the order of their events.
    pub deliveries: Vec<Delivery>,
    /// The first requests that were refused for breaking the protocol. A correct client causes none.
    pub violations: Vec<String>,
}

impl State {
    pub fn job(&self, id: i64) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }

    pub fn scale_set(&self, name: &str) -> Option<&ScaleSet> {
        self.scale_sets.iter().find(|set| set.name == name)
    }

    pub fn requests_to(&self, endpoint: Endpoint) -> u64 {
        self.requests.get(&endpoint).copied().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: i64,
    /// The `jobId` of job messages.
    pub uuid: String,
    /// The display name.
    pub name: String,
    /// `OWNER/NAME`.
    pub repository: String,
    pub workflow_run_id: i64,
    /// A job that is run again is a new job, of the next attempt.
    pub run_attempt: usize,
    /// The name of its workflow's file.
    pub workflow: String,
    pub labels: Vec<String>,
    pub status: JobStatus,
    pub conclusion: Option<Conclusion>,
    pub runner_name: Option<String>,
    /// The job's log: what its hooks and its script printed, added as each ends.
    pub output: String,
    pub queued_at: Timestamp,
    pub assigned_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Queued,
    InProgress,
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Success,
    Failure,
    Cancelled,
}

impl Conclusion {
    /// The spelling in job messages and runners' reports.
    pub(crate) fn result(self) -> &'static str {
        match self {
            Self::Success => "succeeded",
            Self::Failure => "failed",
            Self::Cancelled => "canceled",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Runner {
    pub id: i64,
    pub name: String,
    pub labels: Vec<String>,
    pub busy: bool,
    pub online: bool,
    pub ephemeral: bool,
    /// `org`, `owner/repo` or `enterprises/name`, in lower case.
    pub scope: String,
    pub group: String,
    /// 0 for a classic runner.
    pub scale_set_id: i64,
    /// Empty for a classic runner.
    pub work_folder: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScaleSet {
    pub id: i64,
    pub name: String,
    pub labels: Vec<String>,
    /// `org`, `owner/repo` or `enterprises/name`, in lower case.
    pub scope: String,
    pub group_id: i64,
    pub group_name: String,
    pub disable_update: bool,
    pub session: Option<Session>,
    /// What the last poll announced. Nothing is assigned before the first.
    pub capacity: Option<usize>,
    /// Jobs that wait for a runner or run on one.
    pub assigned_jobs: usize,
    /// Job messages not yet sent or not yet acknowledged.
    pub unacknowledged_messages: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub owner: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// Its `X-GitHub-Delivery`.
    pub id: String,
    pub job: i64,
    pub action: WebhookAction,
    /// Set once it has been answered or has failed.
    pub sent_at: Option<Timestamp>,
    pub outcome: DeliveryOutcome,
}

impl Delivery {
    /// Whether GitHub would count it as delivered.
    pub fn succeeded(&self) -> bool {
        matches!(self.outcome, DeliveryOutcome::Answered { status: 200..300, .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DeliveryOutcome {
    Pending,
    /// A fault kept it from being sent.
    Dropped,
    Answered {
        status: u16,
        body: String,
    },
    /// There was no connection, or no answer within ten seconds.
    Failed(String),
}
