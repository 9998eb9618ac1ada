//! Paddock's Kubernetes resources, and the names that go with them. Nothing here does I/O.
//!
//! Every field is optional on the way in, so an object stored by any release of
//! actions-runner-controller (ARC) decodes. The controller checks what it needs and reports the rest.

mod backoff;
mod classic;
mod completed_runners;
mod conditions;
mod credential;
mod job_access;
mod job_counts;
mod last_failure;
mod lenient;
mod metadata;
pub mod names;
mod policy;
mod pool_state;
mod raw;
mod reason;
mod rollout;
mod scale_sets;
mod warm;
mod windows;

pub use backoff::BackoffStatus;
pub use classic::*;
pub use completed_runners::CompletedRunners;
pub use conditions::{Conditions, Health, Problem};
pub use credential::{CredentialState, CredentialStatus, shared_groups};
pub use job_access::{JobAccess, SecretReference, secret_references};
pub use job_counts::JobCounts;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
pub use last_failure::LastFailure;
pub use lenient::{Lenient, unreadable_field};
pub use metadata::ExtraMetadata;
pub use policy::*;
pub use pool_state::{LimitedBy, LimitsStatus, PUBLISHED_STATUS, StageCounts};
pub use raw::{Quantity, RawObject, parse_quantity};
pub use reason::Reason;
pub use rollout::{ProvenTemplate, RolloutState, RolloutStatus, RunnerVersionStatus};
pub use scale_sets::*;
pub use warm::{WarmGoal, WarmStatus};
pub use windows::{OS_LABEL, selects_windows};

/// The definitions of all the kinds that Paddock serves.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![
        AutoscalingRunnerSet::crd(),
        AutoscalingListener::crd(),
        EphemeralRunnerSet::crd(),
        EphemeralRunner::crd(),
        RunnerDeployment::crd(),
        RunnerReplicaSet::crd(),
        RunnerSet::crd(),
        Runner::crd(),
        HorizontalRunnerAutoscaler::crd(),
        RunnerPolicy::crd(),
    ]
}

/// Leaves zero values out of stored objects, as ARC does. Most types ask this for all their fields at once, through
/// `serde_with::apply`, which must come before the derives. `skip_apply` marks the exceptions.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
