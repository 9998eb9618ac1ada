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

    /// Those named `runner` and `docker` are completed by the controller.
    pub containers: Vec<RawObject>,
    pub init_containers: Vec<RawObject>,
    /// Ordinary containers, added last.
    pub sidecar_containers: Vec<RawObject>,
    /// For the `runner` container, unless it has its own. So too `envFrom`, `imagePullPolicy` and `resources`.
    pub env: Vec<RawObject>,
    pub env_from: Vec<RawObject>,
    pub image_pull_policy: String,
    pub resources: Option<RawObject>,
    pub volume_mounts: Vec<RawObject>,
    /// For the `docker` container, unless it has its own. So too its mounts and resources.
    pub docker_env: Vec<RawObject>,
    pub docker_volume_mounts: Vec<RawObject>,
    pub dockerd_container_resources: Option<RawObject>,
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
    pub affinity: Option<RawObject>,
    pub automount_service_account_token: Option<bool>,
    pub dns_config: Option<RawObject>,
    pub dns_policy: String,
    pub enable_service_links: Option<bool>,
    /// Has no effect: Kubernetes refuses them in a new pod.
    pub ephemeral_containers: Vec<RawObject>,
    pub host_aliases: Vec<RawObject>,
    pub image_pull_secrets: Vec<RawObject>,
    pub node_selector: Option<RawObject>,
    pub priority_class_name: String,
    pub runtime_class_name: Option<String>,
    pub security_context: Option<RawObject>,
    pub service_account_name: String,
    pub termination_grace_period_seconds: Option<i64>,
    pub tolerations: Vec<RawObject>,
    pub topology_spread_constraints: Vec<RawObject>,
}

/// hookd writes `hook` and `workflow`, and `phase` and `message` along with them. The controller writes the rest.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "The runner's pod, registration and job.")]
pub struct RunnerStatus {
    pub observed_generation: Option<i64>,
    pub conditions: Conditions,
    /// `Pending`, `Running`, `Succeeded` or `Failed`. With the status hook, a runner that is up is
    /// `Registering`, `Idle`, or `Running` a job.
    pub phase: String,
    /// The pod's Ready condition, not GitHub's view.
    pub ready: bool,
    pub reason: String,
    pub message: String,
    /// Set once GitHub has listed the runner.
    pub runner_id: Option<i64>,
    /// Whether the runner has a job, by the latest word from GitHub or the hook. Stays true on an ephemeral runner.
    pub busy: bool,
    /// The runner's pod. A runner never gets a second one.
    #[serde(rename = "podUID")]
    pub pod_uid: String,
    /// A lone Runner's settings when its pod was made. It stays registered by those, whatever the spec says later.
    #[schemars(with = "Option<RawObject>")]
    pub launched_with: Option<RunnerConfig>,
    /// When the runner was seen to end.
    pub ended_at: Option<Timestamp>,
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
    pub name: String,
    pub repository: String,
    pub repository_owner: String,
    pub run_number: String,
    #[serde(rename = "runID")]
    pub run_id: String,
    pub job: String,
    pub action: String,
}
