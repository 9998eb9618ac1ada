//! Records on each runner which job it took.

use futures::{StreamExt, stream};
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::core::PartialObjectMeta;
use paddock_api::{EphemeralRunner, EphemeralRunnerStatus};
use paddock_github::{Job, JobStage, Message};
use serde_json::json;

use crate::failure::Failure;
use crate::order::is_object_name;

/// Leaves most of the Kubernetes client's capacity to other scale sets.
const CONCURRENT_PATCHES: usize = 16;
const MAX_TEXT_CHARS: usize = 1024;

type Runners = Api<PartialObjectMeta<EphemeralRunner>>;

pub(crate) async fn record(client: &kube::Client, namespace: &str, message: &Message) -> Result<(), Failure> {
    let api = Api::namespaced(client.clone(), namespace);
    let started = message.jobs_at(JobStage::Started).filter(|job| is_object_name(&job.runner_name));
    let patches: Vec<_> = started.map(|job| record_one(&api, job)).collect();
    let outcomes: Vec<_> = stream::iter(patches).buffer_unordered(CONCURRENT_PATCHES).collect().await;
    outcomes.into_iter().collect()
}

/// A runner exits the same way whatever became of its job, and its object goes within seconds.
pub(crate) fn log_end(stage: JobStage, job: &Job) {
    if stage == JobStage::Completed {
        let Job { result, runner_name: runner, owner, repository, workflow_run_id: run, .. } = job;
        tracing::info!(result, runner, owner, repository, run, "a job ended");
    }
}

async fn record_one(api: &Runners, job: &Job) -> Result<(), Failure> {
    let patch = Patch::Merge(json!({ "status": details(job) }));
    match api.patch_status(&job.runner_name, &PatchParams::default(), &patch).await {
        Ok(_) => Ok(()),
        // A short job can be over, and its runner gone, before we hear of it.
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
        // Sending the same again cannot help, and would block the messages behind this one.
        Err(kube::Error::Api(status)) if matches!(status.code, 400 | 413 | 422) => {
            tracing::warn!(runner = job.runner_name, error = status.message, "a job's details were refused");
            Ok(())
        }
        Err(error) => Err(Failure::kubernetes("record a runner's job", &error)),
    }
}

/// Empty fields are left out when this is written, so they do not erase what a job hook reported.
fn details(job: &Job) -> EphemeralRunnerStatus {
    let text = |text: &str| text.chars().filter(|c| !c.is_control()).take(MAX_TEXT_CHARS).collect();
    let repository =
        if job.repository.is_empty() { String::new() } else { format!("{}/{}", job.owner, job.repository) };
    EphemeralRunnerStatus {
        runner_id: job.runner_id,
        job_id: text(&job.id),
        job_request_id: job.request_id,
        workflow_run_id: job.workflow_run_id,
        job_repository_name: text(&repository),
        job_workflow_ref: text(&job.workflow_ref),
        job_display_name: text(&job.display_name),
        ..EphemeralRunnerStatus::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_only_what_github_said_and_no_terminal_controls() {
        let job = Job {
            id: "a".into(),
            display_name: "build\u{1b}[2J".into(),
            workflow_run_id: 7,
            ..Job::default()
        };
        assert_eq!(
            json!(details(&job)),
            json!({ "jobId": "a", "jobDisplayName": "build[2J", "workflowRunId": 7 })
        );
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let job = Job { display_name: "é".repeat(1025), ..Job::default() };
        assert_eq!(json!(details(&job)), json!({ "jobDisplayName": "é".repeat(1024) }));
    }
}
