use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Quantity, RawObject, is_default};

/// How a runner registers and gets Docker. Runner and RunnerSet both carry these fields.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunnerConfig {
    /// The enterprise to serve. Exactly one of the three scopes must be set.
    #[schemars(regex(pattern = "^[^/]+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enterprise: Option<String>,
    #[schemars(regex(pattern = "^[^/]+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
    /// `owner/name`.
    #[schemars(regex(pattern = "^[^/]+/[^/]+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// Labels beside those that a runner adds itself: `self-hosted`, its OS and its architecture.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Vec<String>,
    /// The runner group. A repository has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    /// Whether a runner takes one job only. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ephemeral: Option<bool>,
    /// Wins over the image of the `runner` container.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: String,
    /// Defaults to `/runner/_work`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub work_dir: String,
    /// Whether to add a Docker sidecar. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub docker_enabled: Option<bool>,
    /// The runner container is privileged and runs Docker itself. The image has to be made for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dockerd_within_runner_container: Option<bool>,
    #[serde(rename = "dockerMTU", skip_serializing_if = "Option::is_none")]
    pub docker_mtu: Option<i64>,
    /// An empty string switches the controller's default off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub docker_registry_mirror: Option<String>,
    /// The size of the volume that holds Docker's socket. Defaults to 1M.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub docker_var_run_volume_size_limit: Option<Quantity>,
    /// The size of the `runner` volume. Zero leaves the volume out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_size_limit: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_storage_medium: Option<String>,
    /// `kubernetes` runs a job's containers as pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub container_mode: String,
    /// Replaces the controller's credentials.
    #[serde(rename = "githubAPICredentialsFrom", skip_serializing_if = "Option::is_none")]
    pub github_api_credentials_from: Option<CredentialsFrom>,
}

impl RunnerConfig {
    pub fn is_ephemeral(&self) -> bool {
        self.ephemeral.unwrap_or(true)
    }

    pub fn is_kubernetes_mode(&self) -> bool {
        self.container_mode.trim().eq_ignore_ascii_case("kubernetes")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsFrom {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

impl CredentialsFrom {
    /// The Secret's name, in the namespace of the object that refers to it.
    pub fn secret_name(&self) -> Option<&str> {
        self.secret_ref.as_ref().map(|it| it.name.trim()).filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretRef {
    #[serde(default)]
    pub name: String,
}

/// The claim behind each runner's work folder in `kubernetes` mode.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkVolumeClaimTemplate {
    #[serde(default)]
    pub storage_class_name: String,
    /// `ReadWriteOnce`, `ReadWriteMany` or both.
    #[serde(default)]
    pub access_modes: Vec<String>,
    #[serde(default)]
    pub resources: RawObject,
}
