use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RunnerConfig, WorkVolumeClaimTemplate};
use crate::{Conditions, RawObject, is_default};

/// One runner, which registers itself with a token.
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
    pub config: RunnerConfig,

    /// Those named `runner` and `docker` are completed by the controller.
    #[serde(default, skip_serializing_if = "is_default")]
    pub containers: Vec<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub init_containers: Vec<RawObject>,
    /// Ordinary containers, added last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sidecar_containers: Vec<RawObject>,
    /// For the `runner` container, unless it has its own. So too `envFrom`, `imagePullPolicy` and `resources`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Vec<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env_from: Vec<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub image_pull_policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub volume_mounts: Vec<RawObject>,
    /// For the `docker` container, unless it has its own. So too its mounts and resources.
    #[serde(default, skip_serializing_if = "is_default")]
    pub docker_env: Vec<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub docker_volume_mounts: Vec<RawObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dockerd_container_resources: Option<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub volumes: Vec<RawObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_volume_claim_template: Option<WorkVolumeClaimTemplate>,
    #[serde(flatten)]
    pub pod: PodSettings,
}

impl Runner {
    /// The settings that its pod has, or will have.
    pub fn config(&self) -> &RunnerConfig {
        self.status.as_ref().and_then(|status| status.launched_with.as_ref()).unwrap_or(&self.spec.config)
    }
}

/// Fields that mean what they mean in a pod's spec.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<RawObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automount_service_account_token: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dns_config: Option<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dns_policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_service_links: Option<bool>,
    /// Has no effect: Kubernetes refuses them in a new pod.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ephemeral_containers: Vec<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub host_aliases: Vec<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub image_pull_secrets: Vec<RawObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority_class_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_class_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub security_context: Option<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub service_account_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination_grace_period_seconds: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tolerations: Vec<RawObject>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub topology_spread_constraints: Vec<RawObject>,
}

/// hookd writes `hook` and `workflow`, and `phase` and `message` along with them. The controller writes the rest.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "The runner's pod, registration and job.")]
pub struct RunnerStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
    /// `Pending`, `Running`, `Succeeded` or `Failed`. With the status hook, a runner that is up is
    /// `Registering`, `Idle`, or `Running` a job.
    #[serde(default, skip_serializing_if = "is_default")]
    pub phase: String,
    /// The pod's Ready condition, not GitHub's view.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ready: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
    /// Set once GitHub has listed the runner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner_id: Option<i64>,
    /// Whether the runner has a job, by the latest word from GitHub or the hook. Stays true on an ephemeral runner.
    #[serde(default, skip_serializing_if = "is_default")]
    pub busy: bool,
    /// The runner's pod. A runner never gets a second one.
    #[serde(rename = "podUID", default, skip_serializing_if = "is_default")]
    pub pod_uid: String,
    /// A lone Runner's settings when its pod was made. It stays registered by those, whatever the spec says later.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<RawObject>")]
    pub launched_with: Option<RunnerConfig>,
    /// When the runner was seen to end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The status hook's last report. A job's own code can forge it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook: Option<HookReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<WorkflowStatus>,

    /// Never written. ARC keeps the registration token here, in clear text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registration: Option<RawObject>,
    /// When GitHub first listed the runner. Unlike `runnerId`, this survives under ARC's CRD.
    #[serde(skip_serializing_if = "Option::is_none")]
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
    pub reported_at: Timestamp,
    /// Whether any report so far was `Running`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub had_job: bool,
}

/// The job that the hook last reported.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowStatus {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repository: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repository_owner: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub run_number: String,
    #[serde(rename = "runID", default, skip_serializing_if = "is_default")]
    pub run_id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub job: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub action: String,
}
