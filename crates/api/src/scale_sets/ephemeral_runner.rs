use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::GitHubConfig;
use crate::{Conditions, ExtraMetadata, RawObject, is_default};

/// One registration at GitHub and one pod, for one job.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(group = "actions.github.com", version = "v1alpha1", kind = "EphemeralRunner", namespaced)]
#[kube(status = "EphemeralRunnerStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "One runner, for one job. Made by Paddock.")]
#[kube(printcolumn(name = "GitHub Config URL", type_ = "string", json_path = ".spec.githubConfigUrl"))]
#[kube(printcolumn(name = "RunnerId", type_ = "number", json_path = ".status.runnerId"))]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "JobRepository", type_ = "string", json_path = ".status.jobRepositoryName"))]
#[kube(printcolumn(name = "JobWorkflowRef", type_ = "string", json_path = ".status.jobWorkflowRef"))]
#[kube(printcolumn(name = "WorkflowRunId", type_ = "number", json_path = ".status.workflowRunId"))]
#[kube(printcolumn(name = "JobDisplayName", type_ = "string", json_path = ".status.jobDisplayName"))]
#[kube(printcolumn(name = "JobId", type_ = "string", json_path = ".status.jobId"))]
#[kube(printcolumn(name = "Message", type_ = "string", json_path = ".status.message"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct EphemeralRunnerSpec {
    #[serde(flatten)]
    pub github: GitHubConfig,
    /// The scale set's ID at GitHub.
    #[serde(default)]
    pub runner_scale_set_id: i64,
    /// The Secret that holds the runner container's proxy variables.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proxy_secret_ref: String,
    /// Metadata for the runner's Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ephemeral_runner_config_secret_metadata: Option<ExtraMetadata>,
    /// The pod's metadata.
    #[serde(rename = "metadata", skip_serializing_if = "Option::is_none")]
    pub pod_metadata: Option<RawObject>,
    /// The pod's spec.
    #[serde(rename = "spec", skip_serializing_if = "Option::is_none")]
    pub pod_spec: Option<RawObject>,
}

/// Three services write here, each its own fields: the controller, the listener (`job*` and
/// `workflowRunId`) and hookd (`hook`, and the job's details until GitHub has given them).
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "The runner's pod, registration and job.")]
pub struct EphemeralRunnerStatus {
    /// The `metadata.generation` that this status describes.
    pub observed_generation: Option<i64>,
    pub conditions: Conditions,
    /// `Pending`, `Running` (with or without a job), `Succeeded` (ended after a job), `Failed` (ended without
    /// a job) or `Outdated` (GitHub refused its version).
    #[schemars(with = "Option<String>")]
    pub phase: Option<RunnerPhase>,
    /// The pod's Ready condition, not GitHub's view.
    pub ready: bool,
    /// Why the runner is not ready or has ended, in one word.
    pub reason: String,
    /// The explanation of `reason`.
    pub message: String,
    /// The runner's ID at GitHub.
    pub runner_id: Option<i64>,
    /// The runner's name at GitHub.
    pub runner_name: String,
    /// The UID of the runner's pod. Once it is set, the runner gets no second pod, since the first may have used its
    /// single-use configuration.
    #[serde(rename = "podUID")]
    pub pod_uid: String,
    /// When the runner was seen to end without a known job.
    pub ended_at: Option<Timestamp>,
    /// The exit code of the container that ended the runner, if there is one.
    pub exit_code: Option<i32>,
    /// Has no effect. ARC records failed pods here.
    pub failures: Option<RawObject>,

    /// The job's ID. Set once GitHub says that the runner has a job.
    pub job_id: String,
    /// The ID of GitHub's request for a runner for the job.
    pub job_request_id: i64,
    /// The ID of the job's workflow run.
    pub workflow_run_id: i64,
    /// The job's repository, as `owner/name`.
    pub job_repository_name: String,
    /// The path and Git ref of the job's workflow file.
    pub job_workflow_ref: String,
    /// The job's name.
    pub job_display_name: String,
    /// What the pod's job hooks have reported. The job's own code can forge it.
    pub hook: Option<HookStatus>,
}

impl EphemeralRunnerStatus {
    /// Whether GitHub or a hook has said that the runner took a job. Older servers send no `jobId`.
    pub fn has_job(&self) -> bool {
        !self.job_id.is_empty() || self.job_request_id > 0 || self.workflow_run_id > 0 || self.hook.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum RunnerPhase {
    /// The runner container is running, with or without a job.
    Running,
    /// It ended after a job.
    Succeeded,
    /// It ended without a job, or never started.
    Failed,
    /// GitHub refused its version.
    Outdated,
    /// It has not started yet. A phase that we do not know reads as this.
    #[serde(other)]
    Pending,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookStatus {
    /// When the job-started hook called.
    pub job_started_at: Option<Timestamp>,
    /// When the job-completed hook called. The runner still has to report the job's result.
    pub job_completed_at: Option<Timestamp>,
}
