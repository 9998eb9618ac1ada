use kube::ResourceExt;
use serde::Serialize;

/// The kinds of object with which a user asks for runners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
pub enum Kind {
    AutoscalingRunnerSet,
    RunnerDeployment,
    RunnerSet,
    RunnerReplicaSet,
    Runner,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[display("{namespace}/{name}")]
pub struct PoolId {
    pub namespace: String,
    pub name: String,
    pub kind: Kind,
}

impl Kind {
    /// As kubectl takes it: in any case, singular or plural, short, or with its group.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let name = text.split('.').next()?;
        let exact = |name: &str| match name {
            "autoscalingrunnerset" | "ars" | "scaleset" | "scale-set" => Some(Self::AutoscalingRunnerSet),
            "runnerdeployment" | "rdeploy" => Some(Self::RunnerDeployment),
            "runnerset" => Some(Self::RunnerSet),
            "runnerreplicaset" | "rrs" => Some(Self::RunnerReplicaSet),
            "runner" => Some(Self::Runner),
            _ => None,
        };
        exact(name).or_else(|| exact(name.strip_suffix('s')?))
    }
}

impl PoolId {
    pub(super) fn of(kind: Kind, object: &impl ResourceExt) -> Self {
        Self { kind, namespace: object.namespace().unwrap_or_default(), name: object.name_any() }
    }

    /// `kind/name`, as both kubectl and this program take it.
    pub fn resource(&self) -> String {
        format!("{}/{}", self.kind.to_string().to_lowercase(), self.name)
    }
}
