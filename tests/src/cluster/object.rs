//! Kubernetes objects as the JSON that users see, so that a renamed field in our own types cannot go
//! unnoticed.

use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub(super) api: &'static str,
    pub plural: &'static str,
}

pub mod kinds {
    use super::Kind;

    const CORE: &str = "api/v1";
    const RBAC: &str = "apis/rbac.authorization.k8s.io/v1";
    const ARC: &str = "apis/actions.github.com/v1alpha1";
    const CLASSIC: &str = "apis/actions.summerwind.dev/v1alpha1";

    pub const CLAIMS: Kind = Kind { api: CORE, plural: "persistentvolumeclaims" };
    pub const CONFIG_MAPS: Kind = Kind { api: CORE, plural: "configmaps" };
    pub const EVENTS: Kind = Kind { api: CORE, plural: "events" };
    pub const NAMESPACES: Kind = Kind { api: CORE, plural: "namespaces" };
    pub const NODES: Kind = Kind { api: CORE, plural: "nodes" };
    pub const PODS: Kind = Kind { api: CORE, plural: "pods" };
    pub const QUOTAS: Kind = Kind { api: CORE, plural: "resourcequotas" };
    pub const SECRETS: Kind = Kind { api: CORE, plural: "secrets" };
    pub const SERVICES: Kind = Kind { api: CORE, plural: "services" };
    pub const SERVICE_ACCOUNTS: Kind = Kind { api: CORE, plural: "serviceaccounts" };
    pub const VOLUMES: Kind = Kind { api: CORE, plural: "persistentvolumes" };
    pub const JOBS: Kind = Kind { api: "apis/batch/v1", plural: "jobs" };
    pub const DEPLOYMENTS: Kind = Kind { api: "apis/apps/v1", plural: "deployments" };
    pub const STATEFUL_SETS: Kind = Kind { api: "apis/apps/v1", plural: "statefulsets" };
    pub const LEASES: Kind = Kind { api: "apis/coordination.k8s.io/v1", plural: "leases" };
    pub const ACCESS_REVIEWS: Kind =
        Kind { api: "apis/authorization.k8s.io/v1", plural: "subjectaccessreviews" };
    pub const MUTATING_WEBHOOKS: Kind =
        Kind { api: "apis/admissionregistration.k8s.io/v1", plural: "mutatingwebhookconfigurations" };
    pub const VALIDATING_WEBHOOKS: Kind =
        Kind { api: "apis/admissionregistration.k8s.io/v1", plural: "validatingwebhookconfigurations" };
    pub const ADMISSION_POLICIES: Kind =
        Kind { plural: "validatingadmissionpolicies", ..VALIDATING_WEBHOOKS };
    pub const ADMISSION_BINDINGS: Kind =
        Kind { plural: "validatingadmissionpolicybindings", ..VALIDATING_WEBHOOKS };
    pub const CLUSTER_ROLES: Kind = Kind { api: RBAC, plural: "clusterroles" };
    pub const CLUSTER_ROLE_BINDINGS: Kind = Kind { api: RBAC, plural: "clusterrolebindings" };
    pub const ROLES: Kind = Kind { api: RBAC, plural: "roles" };
    pub const ROLE_BINDINGS: Kind = Kind { api: RBAC, plural: "rolebindings" };
    pub const SCALE_SETS: Kind = Kind { api: ARC, plural: "autoscalingrunnersets" };
    pub const LISTENERS: Kind = Kind { api: ARC, plural: "autoscalinglisteners" };
    pub const POOLS: Kind = Kind { api: ARC, plural: "ephemeralrunnersets" };
    pub const RUNNERS: Kind = Kind { api: ARC, plural: "ephemeralrunners" };
    pub const POLICIES: Kind = Kind { api: "apis/paddock.run/v1alpha1", plural: "runnerpolicies" };
    pub const BUDGETS: Kind = Kind { api: "apis/policy/v1", plural: "poddisruptionbudgets" };
    pub const POD_METRICS: Kind = Kind { api: "apis/metrics.k8s.io/v1beta1", plural: "pods" };
    pub const PRIORITY_CLASSES: Kind = Kind { api: "apis/scheduling.k8s.io/v1", plural: "priorityclasses" };
    pub const CRDS: Kind = Kind { api: "apis/apiextensions.k8s.io/v1", plural: "customresourcedefinitions" };

    pub const RUNNER_DEPLOYMENTS: Kind = Kind { api: CLASSIC, plural: "runnerdeployments" };
    pub const REPLICA_SETS: Kind = Kind { api: CLASSIC, plural: "runnerreplicasets" };
    pub const RUNNER_SETS: Kind = Kind { api: CLASSIC, plural: "runnersets" };
    pub const CLASSIC_RUNNERS: Kind = Kind { api: CLASSIC, plural: "runners" };
    pub const AUTOSCALERS: Kind = Kind { api: CLASSIC, plural: "horizontalrunnerautoscalers" };
    /// Each before those that it makes or steers.
    pub const ALL_CLASSIC: [Kind; 5] =
        [AUTOSCALERS, RUNNER_DEPLOYMENTS, REPLICA_SETS, RUNNER_SETS, CLASSIC_RUNNERS];
}

#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Object(Value);

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Object {
    /// The text at a JSON pointer; empty if there is none.
    pub fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The count at a JSON pointer; 0 if there is none.
    pub fn count(&self, pointer: &str) -> usize {
        self.pointer(pointer).and_then(|value| usize::deserialize(value).ok()).unwrap_or_default()
    }

    /// The list at a JSON pointer; empty if there is none.
    pub fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn label(&self, key: &str) -> &str {
        self["metadata"]["labels"][key].as_str().unwrap_or_default()
    }

    /// The name of the object that owns this one; empty if none does.
    pub fn owner(&self) -> &str {
        self.text("/metadata/ownerReferences/0/name")
    }

    /// Whether the scenario created it, as a user or in ARC's place.
    pub fn is_the_scenarios(&self) -> bool {
        self.text("/metadata/managedFields/0/manager") == super::FIELD_MANAGER
    }

    pub fn is_deleting(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn condition(&self, kind: &str) -> Option<Object> {
        self.items("/status/conditions").iter().find(|condition| condition["type"] == kind).cloned().map(Self)
    }

    pub fn is(&self, condition: &str) -> bool {
        self.condition(condition).is_some_and(|condition| condition["status"] == "True")
    }
}

pub fn names(objects: &[Object]) -> Vec<&str> {
    objects.iter().map(Object::name).collect()
}
