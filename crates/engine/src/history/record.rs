//! A record, as it is stored and as `paddock history -o json` prints it. What is not known is `None`.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Delays, Ending, Phases};
use crate::rerun::Decision;
use crate::time::{after, until};

/// GitHub's word on a job follows its pod's end within this, unless the runner was killed.
const NEWS_WITHIN: Duration = Duration::from_mins(2);

/// One job, or a runner's time without one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the documented JSON")]
pub struct Record {
    pub id: String,
    pub has_job: bool,
    pub namespace: String,
    pub pool: Option<String>,
    pub pool_kind: Option<String>,
    pub pod: Option<String>,
    pub node: Option<String>,
    pub runner_created_at: Option<Timestamp>,
    pub image: Option<String>,
    pub runner_version: Option<String>,
    pub repository: Option<String>,
    pub workflow: Option<String>,
    pub name: Option<String>,
    pub run_id: Option<i64>,
    /// The number in the job's link.
    pub job_id: Option<i64>,
    pub result: Option<String>,
    /// `None` while it goes on.
    pub ending: Option<Ending>,
    /// The cluster's own words on the ending, or the memory limit.
    pub ending_detail: Option<String>,
    /// Whether a policy had the job run again, or why not.
    pub rerun: Option<Decision>,
    pub queued_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    /// `started_at` is when the job was first seen, which may be a minute late.
    pub start_is_estimated: bool,
    pub ended_at: Option<Timestamp>,
    /// The latest moment that the record covers.
    pub updated_at: Timestamp,
    pub wait_seconds: Option<f64>,
    /// The job may have waited at GitHub before `queued_at`.
    pub wait_is_partial: bool,
    pub run_seconds: Option<f64>,
    pub phases: Phases,
    pub delays: Delays,
    pub requests: Resources,
    pub peak: Option<Peak>,
    /// The part of the pod's time on its node that this record accounts for.
    pub occupied: Option<Span>,
    /// The part of that which went to the job.
    pub busy: Option<Span>,
    /// Nothing says when this runner of ARC's has a job, so `busy` is a guess.
    pub jobs_are_unseen: bool,
    pub job_pods: Vec<JobPod>,
    /// Its pod has ended or gone on to other work, and GitHub has given the result.
    pub is_complete: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resources {
    pub cpu: Option<f64>,
    pub memory_bytes: Option<f64>,
    pub gpu: Option<f64>,
}

/// The highest use that the metrics API has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Peak {
    pub cpu: f64,
    pub memory_bytes: f64,
    /// Of the container that came nearest to its limit, from 0 to 1.
    pub share_of_memory_limit: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct JobPod {
    pub name: String,
    pub requests: Resources,
    pub peak: Option<Peak>,
    pub occupied: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Span {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Record {
    /// Several runners' facts can give a record of one job. The one that knows most has the highest rank.
    pub fn rank(&self) -> u8 {
        u8::from(self.pod.is_some()) + u8::from(self.runner_created_at.is_some())
    }

    /// When to send the job's trace, which cannot be amended.
    pub fn trace_due_at(&self) -> Option<Timestamp> {
        let ended_at = self.ended_at.filter(|_| self.has_job)?;
        Some(if self.is_complete { ended_at } else { after(ended_at, NEWS_WITHIN) })
    }
}

impl Peak {
    pub fn max(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.max(other.cpu),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
            share_of_memory_limit: (self.share_of_memory_limit.into_iter())
                .chain(other.share_of_memory_limit)
                .reduce(f64::max),
        }
    }
}

impl Span {
    /// Clocks differ, so an end may seem to come before its start.
    pub fn new(from: Timestamp, to: Timestamp) -> Self {
        Self { from, to: to.max(from) }
    }

    /// To the millisecond.
    pub fn seconds(self) -> f64 {
        (until(self.to, self.from).as_secs_f64() * 1000.0).round() / 1000.0
    }

    pub fn within(self, other: Self) -> Self {
        Self::new(self.from.max(other.from), self.to.min(other.to))
    }
}
