//! A hook's report in a classic Runner's status.

use paddock_api::{Runner, WorkflowStatus, runner_phase};
use paddock_kube::diff;
use serde_json::{Value, json};

use crate::report::{Moment, Report};

impl super::Runner for Runner {
    fn pod_uid(&self) -> Option<&str> {
        self.status.as_ref().map(|status| status.pod_uid.as_str()).filter(|uid| !uid.is_empty())
    }

    /// Such a runner may have many jobs, so the latest report counts, until the controller has seen its end.
    fn status_patch(&self, report: &Report) -> Option<Value> {
        let status = self.status.clone().unwrap_or_default();
        let (phase, about_a_job) = match report.moment {
            Moment::Registering => (runner_phase::REGISTERING, false),
            Moment::Idle => (runner_phase::IDLE, false),
            Moment::Started => (runner_phase::RUNNING, true),
            Moment::Completed => (runner_phase::IDLE, true),
        };
        let (workflow, before) = (workflow(report), status.hook.as_ref());
        // The patch leaves nothing of the job before.
        let changes = diff(&json!(status.workflow.unwrap_or_default()), &json!(workflow));
        let had_job = about_a_job || before.is_some_and(|hook| hook.had_job);

        let ended = [runner_phase::SUCCEEDED, runner_phase::FAILED].contains(&status.phase.as_str());
        // A hook that has stopped waiting lets the next one call while its own call is still under way.
        let overtaken = before.is_some_and(|hook| hook.reported_at > report.at);
        let repeated = before.is_some_and(|hook| hook.phase == phase && hook.had_job == had_job)
            && status.message == report.message
            && changes.is_none();
        (!ended && !overtaken && !repeated).then(|| {
            json!({
                "hook": {"phase": phase, "reportedAt": report.at, "hadJob": had_job.then_some(true)},
                "phase": phase,
                "message": Some(&report.message).filter(|text| !text.is_empty()),
                "workflow": (workflow != WorkflowStatus::default()).then(|| changes.unwrap_or(json!({}))),
            })
        })
    }
}

fn workflow(report: &Report) -> WorkflowStatus {
    WorkflowStatus {
        name: report.workflow.clone(),
        repository: report.repository.clone(),
        repository_owner: report.repository_owner.clone(),
        run_number: report.run_number.clone(),
        run_id: if report.run_id > 0 { report.run_id.to_string() } else { String::new() },
        job: report.job_name.clone(),
        action: report.action.clone(),
    }
}
