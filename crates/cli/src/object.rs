//! Objects as plain JSON. A takeover meets every shape that ARC ever wrote, and must lose no field of any.

use std::collections::BTreeMap;
use std::fmt;

use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: &'static str,
    pub api_version: &'static str,
}

macro_rules! kinds {
    ($($constant:ident = $name:literal, $api_version:expr;)*) => {
        $(pub const $constant: Kind = Kind { name: $name, api_version: $api_version  };)*
        #[cfg(test)]
        pub const ALL: &[Kind] = &[$($constant),*];
    };
}

pub mod kind {
    use super::Kind;

    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    const ADMISSION: &str = "admissionregistration.k8s.io/v1";
    const SCALE_SETS: &str = "actions.github.com/v1alpha1";
    const CLASSIC: &str = "actions.summerwind.dev/v1alpha1";

    kinds! {
        CLAIM = "PersistentVolumeClaim", "v1";
        CONFIG_MAP = "ConfigMap", "v1";
        NAMESPACE = "Namespace", "v1";
        POD = "Pod", "v1";
        SECRET = "Secret", "v1";
        SERVICE = "Service", "v1";
        SERVICE_ACCOUNT = "ServiceAccount", "v1";
        VOLUME = "PersistentVolume", "v1";
        DEPLOYMENT = "Deployment", "apps/v1";
        INGRESS = "Ingress", "networking.k8s.io/v1";
        BUDGET = "PodDisruptionBudget", "policy/v1";
        LEASE = "Lease", "coordination.k8s.io/v1";
        CRD = "CustomResourceDefinition", "apiextensions.k8s.io/v1";
        CLUSTER_ROLE = "ClusterRole", RBAC;
        ROLE = "Role", RBAC;
        ROLE_BINDING = "RoleBinding", RBAC;
        MUTATING = "MutatingWebhookConfiguration", ADMISSION;
        VALIDATING = "ValidatingWebhookConfiguration", ADMISSION;
        ARGO_APPLICATION = "Application", "argoproj.io/v1alpha1";

        SCALE_SET = "AutoscalingRunnerSet", SCALE_SETS;
        LISTENER = "AutoscalingListener", SCALE_SETS;
        EPHEMERAL_SET = "EphemeralRunnerSet", SCALE_SETS;
        EPHEMERAL_RUNNER = "EphemeralRunner", SCALE_SETS;
        RUNNER_DEPLOYMENT = "RunnerDeployment", CLASSIC;
        REPLICA_SET = "RunnerReplicaSet", CLASSIC;
        RUNNER_SET = "RunnerSet", CLASSIC;
        RUNNER = "Runner", CLASSIC;
        AUTOSCALER = "HorizontalRunnerAutoscaler", CLASSIC;
    }

    impl Kind {
        pub fn is_classic(self) -> bool {
            self.api_version == CLASSIC
        }
    }
}

impl Kind {
    /// `namespace` is empty for a kind that has none.
    pub fn at(self, namespace: &str, name: &str) -> Address {
        Address { kind: self, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// Every kind here has the plural that kube works out from its name.
    pub fn resource(self) -> ApiResource {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", self.api_version));
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, self.name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind.name, self.namespace, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
#[display("{address}")]
pub struct Object {
    pub address: Address,
    pub json: Value,
}

impl Object {
    pub fn new(kind: Kind, json: Value) -> Self {
        Self { address: kind.at(json.text("/metadata/namespace"), json.text("/metadata/name")), json }
    }

    pub fn name(&self) -> &str {
        &self.address.name
    }

    pub fn namespace(&self) -> &str {
        &self.address.namespace
    }

    pub fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.at("/metadata/labels").get(key)?.as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.at("/metadata/annotations").get(key)?.as_str()
    }

    pub fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.items("/metadata/finalizers").iter().filter_map(Value::as_str)
    }

    pub fn is_deleted(&self) -> bool {
        !self.at("/metadata/deletionTimestamp").is_null()
    }

    /// The address of its first owner of this kind.
    pub fn owner(&self, kind: Kind) -> Option<Address> {
        let owners = self.items("/metadata/ownerReferences");
        let owner = owners.iter().find(|owner| owner.text("/kind") == kind.name)?;
        Some(kind.at(self.namespace(), owner.text("/name")))
    }

    /// The `ownerReferences` of something that is to go with this object.
    pub fn as_owner(&self) -> Value {
        let Kind { name: kind, api_version, .. } = self.address.kind;
        json!([{"apiVersion": api_version, "kind": kind, "name": self.name(), "uid": self.uid()}])
    }
}

pub type Labels = BTreeMap<String, String>;

/// Reading by JSON pointer. What is missing, or of another type, reads as empty.
pub trait Json {
    fn at(&self, pointer: &str) -> &Value;

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    fn number(&self, pointer: &str) -> i64 {
        self.at(pointer).as_i64().unwrap_or_default()
    }

    fn items(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    fn labels(&self, pointer: &str) -> Labels {
        let entries = self.at(pointer).as_object().into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
    }
}

impl Json for Value {
    fn at(&self, pointer: &str) -> &Value {
        self.pointer(pointer).unwrap_or(&Value::Null)
    }
}

impl Json for Object {
    fn at(&self, pointer: &str) -> &Value {
        self.json.at(pointer)
    }
}

/// Whether a selector picks these labels. An empty one picks nothing, as a Service's does.
pub fn selects(selector: &Labels, labels: &Labels) -> bool {
    !selector.is_empty() && selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}

/// Merges `value` in below a path such as `classic.runnerImage`, unless it is empty.
pub fn set(values: &mut Value, path: &str, value: Value) {
    if !is_empty(&value) {
        json_patch::merge(values, &path.rsplit('.').fold(value, |inner, key| json!({ key: inner })));
    }
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
