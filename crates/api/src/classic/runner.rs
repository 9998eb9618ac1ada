use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RunnerConfig, WorkVolumeClaimTemplate};
use crate::{Conditions, RawObject, is_default};

/// One runner, which registers itself with a token.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(group = "actions.summerwind.dev", version = "v1alpha1", kind = "Runner", namespaced)]
#[kube(status = "RunnerStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "One GitHub Actions runner.")]
#[kube(printcolumn(name = "Enterprise", type_ = "string", json_path = ".spec.enterprise"))]
#[kube(printcolumn(name = "Organization", type_ = "string", json_path = ".spec.organization"))]
#[kube(printcolumn(name = "Repository", type_ = "string", json_path = ".spec.repository"))]
#[kube(printcolumn(name = "Group", type_ = "string", json_path = ".spec.group"))]
#[kube(printcolumn(name = "Labels", type_ = "string", json_path = ".spec.labels"))]
#[kube(printcolumn(name = "Status", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Message", type_ = "string", json_path = ".status.message"))]
#[kube(printcolumn(name = "WF Repo", type_ = "string", json_path = ".status.workflow.repository"))]
#[kube(printcolumn(name = "WF Run", type_ = "string", json_path = ".status.workflow.runID"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.enterprise), has(self.organization), has(self.repository)].exists_one(given, given)",
    "message": "set exactly one of enterprise, organization and repository",
}, {
    "rule": "!has(self.containerMode) || self.containerMode != 'kubernetes' || has(self.workVolumeClaimTemplate)",
    "message": "containerMode kubernetes needs a workVolumeClaimTemplate",
}]))]
#[serde(rename_all = "camelCase")]
pub struct RunnerSpec {
    #[serde(flatten)]
    #[serde_with(skip_apply)]
    pub config: RunnerConfig,

    /// The pod's containers. The controller fills in what those named `runner` and `docker` lack.
    pub containers: Vec<RawObject>,
    /// As in a pod's spec.
    pub init_containers: Vec<RawObject>,
    /// Ordinary containers, added last.
    pub sidecar_containers: Vec<RawObject>,
    /// Variables for the `runner` container, unless it has its own in `containers`.
    pub env: Vec<RawObject>,
    /// Sources of variables for the `runner` container, unless it has its own in `containers`.
    pub env_from: Vec<RawObject>,
    /// For the `runner` container, unless it has its own in `containers`. Defaults to `Always`.
    pub image_pull_policy: String,
    /// Requests and limits for the `runner` container, unless it has its own in `containers`.
    pub resources: Option<RawObject>,
    /// Mounts to add to the pod's first container, which is normally `runner`.
    pub volume_mounts: Vec<RawObject>,
    /// Variables for the `docker` container, unless it has its own in `containers`.
    pub docker_env: Vec<RawObject>,
    /// Mounts for the `docker` container, unless it has its own in `containers`.
    pub docker_volume_mounts: Vec<RawObject>,
    /// Requests and limits for the `docker` container, unless it has its own in `containers`.
    pub dockerd_container_resources: Option<RawObject>,
    /// As in a pod's spec.
    pub volumes: Vec<RawObject>,
    pub work_volume_claim_template: Option<WorkVolumeClaimTemplate>,
    #[serde(flatten)]
    #[serde_with(skip_apply)]
    pub pod: PodSettings,
}

impl Runner {
    /// The settings that its pod has, or will have.
    pub fn config(&self) -> &RunnerConfig {
        self.status.as_ref().and_then(|status| status.launched_with.as_ref()).unwrap_or(&self.spec.config)
    }
}

/// Fields that mean what they mean in a pod's spec.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSettings {
    /// As in a pod's spec.
    pub affinity: Option<RawObject>,
    /// As in a pod's spec.
    pub automount_service_account_token: Option<bool>,
    /// As in a pod's spec.
    pub dns_config: Option<RawObject>,
    /// As in a pod's spec.
    pub dns_policy: String,
    /// As in a pod's spec.
    pub enable_service_links: Option<bool>,
    /// Has no effect: Kubernetes refuses them in a new pod.
    pub ephemeral_containers: Vec<RawObject>,
    /// As in a pod's spec.
    pub host_aliases: Vec<RawObject>,
    /// As in a pod's spec. Defaults to the controller's setting.
    pub image_pull_secrets: Vec<RawObject>,
    /// As in a pod's spec.
    pub node_selector: Option<RawObject>,
    /// As in a pod's spec.
    pub priority_class_name: String,
    /// As in a pod's spec.
    pub runtime_class_name: Option<String>,
    /// As in a pod's spec.
    pub security_context: Option<RawObject>,
    /// As in a pod's spec. In `kubernetes` mode, the account needs permission to create pods.
    pub service_account_name: String,
    /// As in a pod's spec.
    pub termination_grace_period_seconds: Option<i64>,
    /// As in a pod's spec.
    pub tolerations: Vec<RawObject>,
    /// As in a pod's spec.
    pub topology_spread_constraints: Vec<RawObject>,
}

/// hookd writes `hook` and `workflow`, and `phase` and `message` along with them. The controller writes the rest.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "The runner's pod, registration and job.")]
pub struct RunnerStatus {
    /// The `metadata.generation` that this status describes.
    pub observed_generation: Option<i64>,
    pub conditions: Conditions,
    /// `Pending`, `Running`, `Succeeded` or `Failed`. With the status hook, a runner that is up is
    /// `Registering`, `Idle`, or `Running` a job.
    pub phase: String,
    /// The pod's Ready condition, not GitHub's view.
    pub ready: bool,
    /// Why the runner is not ready or has ended, in one word.
    pub reason: String,
    /// The explanation of `reason`, or else the status hook's last message.
    pub message: String,
    /// The runner's ID at GitHub. Set once GitHub has listed the runner.
    pub runner_id: Option<i64>,
    /// Whether the runner has a job, as GitHub or the hook last reported. Stays true on an ephemeral runner.
    pub busy: bool,
    /// The UID of the runner's pod. Once it is set, the runner gets no second pod.
    #[serde(rename = "podUID")]
    pub pod_uid: String,
    /// For a Runner outside any pool, the settings with which its pod was made. Later changes to the spec do
    /// not affect its registration.
    #[schemars(with = "Option<RawObject>")]
    pub launched_with: Option<RunnerConfig>,
    /// When the runner was seen to end.
    pub ended_at: Option<Timestamp>,
    /// The exit code of the container that ended the runner, if there is one.
    pub exit_code: Option<i32>,
    /// The status hook's last report. A job's own code can forge it.
    pub hook: Option<HookReport>,
    pub workflow: Option<WorkflowStatus>,

    /// Never written. ARC keeps the registration token here, in clear text.
    pub registration: Option<RawObject>,
    /// When GitHub first listed the runner. Unlike `runnerId`, this survives under ARC's CRD.
    pub last_registration_check_time: Option<Timestamp>,
}

impl RunnerStatus {
    /// Whether GitHub has listed the runner, or its hook has said that it listens.
    pub fn is_registered(&self) -> bool {
        self.runner_id.is_some()
            || self.last_registration_check_time.is_some()
            || self.hook.as_ref().is_some_and(|hook| hook.phase != runner_phase::REGISTERING)
    }
}

/// The values of a Runner's `status.phase`.
pub mod runner_phase {
    pub const PENDING: &str = "Pending";
    pub const REGISTERING: &str = "Registering";
    pub const IDLE: &str = "Idle";
    pub const RUNNING: &str = "Running";
    pub const SUCCEEDED: &str = "Succeeded";
    pub const FAILED: &str = "Failed";
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookReport {
    /// `Registering`, `Idle` or `Running`.
    #[serde(default)]
    pub phase: String,
    /// When hookd received the report.
    pub reported_at: Timestamp,
    /// Whether any report so far was `Running`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub had_job: bool,
}

/// The job that the hook last reported.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowStatus {
    /// The workflow's name, from `GITHUB_WORKFLOW`.
    pub name: String,
    /// The repository as `owner/name`, from `GITHUB_REPOSITORY`.
    pub repository: String,
    /// The repository's owner, from `GITHUB_REPOSITORY_OWNER`.
    pub repository_owner: String,
    /// The run's number within its workflow, from `GITHUB_RUN_NUMBER`.
    pub run_number: String,
    /// The run's ID, from `GITHUB_RUN_ID`.
    #[serde(rename = "runID")]
    pub run_id: String,
    /// The job's key in the workflow file, from `GITHUB_JOB`.
    pub job: String,
    /// The value of `GITHUB_ACTION` when the hook ran.
    pub action: String,
}
