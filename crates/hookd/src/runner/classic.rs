//! A hook's report in a classic Runner's status.

use paddock_api::{Runner, WorkflowStatus, runner_phase};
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
        let had_job = about_a_job || before.is_some_and(|hook| hook.had_job);

        let ended = [runner_phase::SUCCEEDED, runner_phase::FAILED].contains(&status.phase.as_str());
        // A hook that has stopped waiting lets the next one call while its own call is still under way.
        let overtaken = before.is_some_and(|hook| hook.reported_at > report.at);
        let repeated = before.is_some_and(|hook| hook.phase == phase && hook.had_job == had_job)
            && status.message == report.message
            && status.workflow.unwrap_or_default() == workflow;
        (!ended && !overtaken && !repeated).then(|| {
            json!({
                "hook": {"phase": phase, "reportedAt": report.at, "hadJob": had_job.then_some(true)},
                "phase": phase,
                "message": or_removed(&report.message),
                "workflow": (workflow != WorkflowStatus::default()).then(|| replacing(&workflow)),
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

/// A merge patch that leaves nothing of the job before.
fn replacing(workflow: &WorkflowStatus) -> Value {
    json!({
        "name": or_removed(&workflow.name),
        "repository": or_removed(&workflow.repository),
        "repositoryOwner": or_removed(&workflow.repository_owner),
        "runNumber": or_removed(&workflow.run_number),
        "runID": or_removed(&workflow.run_id),
        "job": or_removed(&workflow.job),
        "action": or_removed(&workflow.action),
    })
}

fn or_removed(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
