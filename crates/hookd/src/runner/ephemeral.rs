//! A hook's report in an EphemeralRunner's status.

use paddock_api::{EphemeralRunner, EphemeralRunnerStatus};
use serde_json::{Map, Value, json};

use super::Runner;
use crate::report::{Moment, Report};

impl Runner for EphemeralRunner {
    fn pod_uid(&self) -> Option<&str> {
        self.status.as_ref().map(|status| status.pod_uid.as_str()).filter(|uid| !uid.is_empty())
    }

    /// Such a runner has one job, so only the first report of each moment counts. Whatever the job's code
    /// sends, it can cause two writes.
    fn status_patch(&self, report: &Report) -> Option<Value> {
        let status = self.status.clone().unwrap_or_default();
        let hook = status.hook.clone().unwrap_or_default();
        let (field, recorded) = match report.moment {
            Moment::Registering | Moment::Idle => return None,
            Moment::Started => ("jobStartedAt", hook.job_started_at),
            Moment::Completed => ("jobCompletedAt", hook.job_completed_at),
        };
        recorded.is_none().then(|| {
            let mut patch = missing_details(&status, report);
            patch.insert("hook".into(), json!({field: report.at}));
            patch.into()
        })
    }
}

fn missing_details(status: &EphemeralRunnerStatus, report: &Report) -> Map<String, Value> {
    let mut details = Map::new();
    // Older servers send a request ID and no job ID.
    let github_has_spoken = !status.job_id.is_empty() || status.job_request_id > 0;
    if github_has_spoken {
        return details;
    }
    for (field, stored, reported) in [
        ("jobRepositoryName", &status.job_repository_name, &report.repository),
        ("jobWorkflowRef", &status.job_workflow_ref, &report.workflow_ref),
        ("jobDisplayName", &status.job_display_name, &report.job_name),
    ] {
        if stored.is_empty() && !reported.is_empty() {
            details.insert(field.into(), reported.as_str().into());
        }
    }
    if status.workflow_run_id == 0 && report.run_id > 0 {
        details.insert("workflowRunId".into(), report.run_id.into());
    }
    details
}
