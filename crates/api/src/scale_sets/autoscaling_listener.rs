use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GitHubConfig, ListenerMetrics};
use crate::{Conditions, ExtraMetadata, RawObject, WarmGoal, is_default};

/// The listener's configuration for one scale set. It lives in Paddock's namespace.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(group = "actions.github.com", version = "v1alpha1", kind = "AutoscalingListener", namespaced)]
#[kube(status = "AutoscalingListenerStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "The listener's configuration for one scale set, and its health. Made by Paddock.")]
#[kube(printcolumn(name = "GitHub Configure URL", type_ = "string", json_path = ".spec.githubConfigUrl"))]
#[kube(printcolumn(
    name = "AutoscalingRunnerSet Namespace",
    type_ = "string",
    json_path = ".spec.autoscalingRunnerSetNamespace"
))]
#[kube(printcolumn(
    name = "AutoscalingRunnerSet Name",
    type_ = "string",
    json_path = ".spec.autoscalingRunnerSetName"
))]
#[kube(printcolumn(
    name = "Ready",
    type_ = "string",
    json_path = ".status.conditions[?(@.type=='Ready')].status"
))]
#[kube(printcolumn(
    name = "Reason",
    type_ = "string",
    json_path = ".status.conditions[?(@.type=='Ready')].reason"
))]
#[serde(rename_all = "camelCase")]
pub struct AutoscalingListenerSpec {
    #[serde(flatten)]
    #[serde_with(skip_apply)]
    pub github: GitHubConfig,
    pub runner_scale_set_id: i64,
    pub autoscaling_runner_set_namespace: String,
    pub autoscaling_runner_set_name: String,
    /// The set to scale, in the AutoscalingRunnerSet's namespace.
    pub ephemeral_runner_set_name: String,
    #[schemars(range(min = 0))]
    pub min_runners: i64,
    /// Absent means 0, not unlimited.
    #[schemars(range(min = 0))]
    pub max_runners: i64,
    pub warm: Option<WarmGoal>,
    pub metrics: Option<ListenerMetrics>,
    /// Metadata for the listener's Secret.
    pub config_secret_metadata: Option<ExtraMetadata>,

    /// Has no effect, like all that describes ARC's listener pods.
    pub image: String,
    pub image_pull_secrets: Vec<RawObject>,
    pub template: Option<RawObject>,
    pub listener_config: Option<RawObject>,
    pub service_account_metadata: Option<ExtraMetadata>,
    pub role_metadata: Option<ExtraMetadata>,
    pub role_binding_metadata: Option<ExtraMetadata>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AutoscalingListenerStatus {
    pub observed_generation: Option<i64>,
    pub conditions: Conditions,
    /// The message session at GitHub, so that a successor need not wait for it to lapse.
    pub session_id: Option<String>,
    /// What `warm` has learnt of the jobs, as JSON.
    pub forecast: Option<String>,
}
