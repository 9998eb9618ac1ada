//! A pool as its user created it, whichever its kind.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use kube::api::ObjectMeta;
use paddock_api::{
    AutoscalingRunnerSet, PoolRef, PoolRefKind, Problem, RunnerDeployment, RunnerSet, ScaleTargetKind,
};
use paddock_kube::{Key, Object};

pub enum TopLevelPool {
    ScaleSet(Arc<AutoscalingRunnerSet>),
    Deployment(Arc<RunnerDeployment>),
    RunnerSet(Arc<RunnerSet>),
}

impl TopLevelPool {
    pub fn kind(&self) -> PoolRefKind {
        match self {
            Self::ScaleSet(_) => PoolRefKind::AutoscalingRunnerSet,
            Self::Deployment(_) => PoolRefKind::RunnerDeployment,
            Self::RunnerSet(_) => PoolRefKind::RunnerSet,
        }
    }

    pub fn meta(&self) -> &ObjectMeta {
        match self {
            Self::ScaleSet(set) => &set.metadata,
            Self::Deployment(deployment) => &deployment.metadata,
            Self::RunnerSet(set) => &set.metadata,
        }
    }

    pub fn object_ref(&self) -> ObjectReference {
        match self {
            Self::ScaleSet(set) => set.object_ref(&()),
            Self::Deployment(deployment) => deployment.object_ref(&()),
            Self::RunnerSet(set) => set.object_ref(&()),
        }
    }

    pub fn warning(&self) -> Option<Problem> {
        match self {
            Self::ScaleSet(set) => set.status.as_ref()?.conditions.warning(),
            Self::Deployment(deployment) => deployment.status.as_ref()?.conditions.warning(),
            Self::RunnerSet(set) => set.status.as_ref()?.conditions.warning(),
        }
    }

    pub fn reference(&self) -> PoolRef {
        PoolRef { kind: self.kind(), name: self.meta().name.clone().unwrap_or_default() }
    }

    /// How an autoscaler would name it.
    pub fn as_scale_target(&self) -> Option<(ScaleTargetKind, Key)> {
        match self {
            Self::ScaleSet(_) => None,
            Self::Deployment(deployment) => Some((ScaleTargetKind::RunnerDeployment, deployment.key())),
            Self::RunnerSet(set) => Some((ScaleTargetKind::RunnerSet, set.key())),
        }
    }
}
