//! What a message session delivers.

use jiff::Timestamp;
use serde_json::Value;

use crate::json::{self, Fields};

/// GitHub's counts for one scale set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Offered, and waiting to be acquired.
    pub available_jobs: u32,
    /// Waiting for a runner or running. This is the signal to scale on.
    pub assigned_jobs: u32,
    pub running_jobs: u32,
    pub registered_runners: u32,
    pub busy_runners: u32,
    pub idle_runners: u32,
}

/// One delivery from the queue. It comes again until it is acknowledged, and sometimes even then.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub id: i64,
    pub statistics: Option<Statistics>,
    /// Empty for a kind of message that we do not know.
    pub jobs: Vec<(JobStage, Job)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobStage {
    /// Offered: it is not ours until acquired.
    Available,
    Assigned,
    Started,
    Completed,
}

/// A job as one message describes it. Text that GitHub left out is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// Older servers send none.
    pub id: String,
    /// The key for acquiring. It is 0 where jobs are assigned directly.
    pub request_id: i64,
    pub owner: String,
    pub repository: String,
    pub workflow_ref: String,
    pub workflow_run_id: i64,
    pub display_name: String,
    pub event_name: String,
    pub runner_id: Option<i64>,
    pub runner_name: String,
    pub result: String,
    /// GitHub may leave it out for a job that it assigns directly.
    pub queued_at: Option<Timestamp>,
    pub assigned_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl Statistics {
    /// Reads the `statistics` field of `parent`.
    pub(crate) fn read(parent: &Value) -> Option<Self> {
        let object = parent.field("statistics").filter(|object| object.is_object())?;
        let count = |key| u32::try_from(object.int(key).max(0)).unwrap_or(u32::MAX);
        Some(Self {
            available_jobs: count("totalAvailableJobs"),
            assigned_jobs: count("totalAssignedJobs"),
            running_jobs: count("totalRunningJobs"),
            registered_runners: count("totalRegisteredRunners"),
            busy_runners: count("totalBusyRunners"),
            idle_runners: count("totalIdleRunners"),
        })
    }
}

impl Message {
    /// Whatever cannot be understood is skipped, so that no message can block the queue.
    pub(crate) fn read(envelope: &Value) -> Self {
        let (id, kind, body) =
            (envelope.int("messageId"), envelope.text("messageType"), envelope.text("body"));
        let known = kind.eq_ignore_ascii_case("RunnerScaleSetJobMessages");
        let jobs = match json::parse(body.as_bytes()) {
            Some(Value::Array(entries)) if known => entries.iter().filter_map(read_job).collect(),
            _ if known && body.trim().is_empty() => Vec::new(),
            _ => {
                tracing::warn!(id, ?kind, "skipping the body of a message that is not understood");
                Vec::new()
            }
        };
        Self { id, statistics: Statistics::read(envelope), jobs }
    }

    pub fn jobs_at(&self, stage: JobStage) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(move |(reached, _)| *reached == stage).map(|(_, job)| job)
    }
}

fn read_job(entry: &Value) -> Option<(JobStage, Job)> {
    let stage = match entry.text("messageType").to_ascii_lowercase().as_str() {
        "jobavailable" => JobStage::Available,
        "jobassigned" => JobStage::Assigned,
        "jobstarted" => JobStage::Started,
        "jobcompleted" => JobStage::Completed,
        _ => return None,
    };
    let job = Job {
        id: entry.text("jobId"),
        request_id: entry.int("runnerRequestId"),
        owner: entry.text("ownerName"),
        repository: entry.text("repositoryName"),
        workflow_ref: entry.text("jobWorkflowRef"),
        workflow_run_id: entry.int("workflowRunId"),
        display_name: entry.text("jobDisplayName"),
        event_name: entry.text("eventName"),
        runner_id: entry.id("runnerId"),
        runner_name: entry.text("runnerName"),
        result: entry.text("result"),
        queued_at: entry.time("queueTime"),
        assigned_at: entry.time("scaleSetAssignTime"),
        started_at: entry.time("runnerAssignTime"),
        finished_at: entry.time("finishTime"),
    };
    Some((stage, job))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_any_case_nulls_and_unset_times() {
        let body = json!([
            { "messageType": "JobPaused" },
            null,
            {
                "MessageType": "JobCompleted", "JobId": "a", "runnerRequestId": null, "runnerId": 0,
                "workflowRunId": 30_000_000_001_i64, "result": "canceled",
                "scaleSetAssignTime": "2026-07-01T10:00:00.123456789Z",
                "runnerAssignTime": "0001-01-01T00:00:00Z",
            },
        ]);
        let envelope = json!({
            "MessageId": 7, "messagetype": "RunnerScaleSetJobMessages", "body": body.to_string(),
            "Statistics": { "TotalAssignedJobs": 3, "totalIdleRunners": -1, "totalBusyRunners": null },
        });
        let job = Job {
            id: "a".into(),
            workflow_run_id: 30_000_000_001,
            result: "canceled".into(),
            assigned_at: "2026-07-01T10:00:00.123456789Z".parse().ok(),
            ..Job::default()
        };
        let statistics = Some(Statistics { assigned_jobs: 3, ..Statistics::default() });
        assert_eq!(
            Message::read(&envelope),
            Message { id: 7, statistics, jobs: vec![(JobStage::Completed, job)] }
        );
    }

    #[test]
    fn a_message_that_is_not_understood_can_still_be_acknowledged() {
        let jobs = "RunnerScaleSetJobMessages";
        for (kind, body) in [("Migration", r#"[{"messageType":"JobAssigned"}]"#), (jobs, "[{"), (jobs, "")] {
            let envelope = json!({ "messageId": 7, "messageType": kind, "body": body, "statistics": null });
            assert_eq!(Message::read(&envelope), Message { id: 7, statistics: None, jobs: Vec::new() });
        }
    }
}
