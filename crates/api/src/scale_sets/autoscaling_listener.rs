use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GitHubConfig, ListenerMetrics};
use crate::{Conditions, ExtraMetadata, RawObject, is_default};

/// The listener's configuration for one scale set. It lives in Paddock's namespace.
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
    pub github: GitHubConfig,
    #[serde(default, skip_serializing_if = "is_default")]
    pub runner_scale_set_id: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub autoscaling_runner_set_namespace: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub autoscaling_runner_set_name: String,
    /// The set to scale, in the AutoscalingRunnerSet's namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ephemeral_runner_set_name: String,
    #[schemars(range(min = 0))]
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_runners: i64,
    /// Absent means 0, not unlimited.
    #[schemars(range(min = 0))]
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_runners: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<ListenerMetrics>,
    /// Metadata for the listener's Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_secret_metadata: Option<ExtraMetadata>,

    /// Has no effect, like all that describes ARC's listener pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub image_pull_secrets: Vec<RawObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<RawObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listener_config: Option<RawObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account_metadata: Option<ExtraMetadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_metadata: Option<ExtraMetadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_binding_metadata: Option<ExtraMetadata>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AutoscalingListenerStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
    /// The message session at GitHub, so that a successor need not wait for it to lapse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
}
