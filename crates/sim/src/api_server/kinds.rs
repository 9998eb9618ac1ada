//! The kinds that are served, and how they differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps,
};
use kube::core::TypeMeta;

#[derive(Clone)]
pub(super) struct Kind {
    pub types: TypeMeta,
    pub is_custom: bool,
    /// Whether its status is written only through `/status`.
    pub has_status: bool,
    pub has_generation: bool,
    /// That of a custom kind.
    pub schema: Option<Arc<JSONSchemaProps>>,
}

/// The API version, kind, resource, whether it has `/status`, and whether it has a generation.
const BUILT_IN: [(&str, &str, &str, bool, bool); 19] = [
    ("v1", "ConfigMap", "configmaps", false, false),
    ("v1", "Event", "events", false, false),
    ("v1", "Namespace", "namespaces", true, false),
    ("v1", "Node", "nodes", true, false),
    ("v1", "PersistentVolumeClaim", "persistentvolumeclaims", true, false),
    ("v1", "Pod", "pods", true, true),
    ("v1", "ResourceQuota", "resourcequotas", true, false),
    ("v1", "Secret", "secrets", false, false),
    ("v1", "ServiceAccount", "serviceaccounts", false, false),
    (
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "validatingwebhookconfigurations",
        false,
        true,
    ),
    ("apps/v1", "Deployment", "deployments", true, true),
    ("apps/v1", "StatefulSet", "statefulsets", true, true),
    ("batch/v1", "Job", "jobs", true, true),
    ("coordination.k8s.io/v1", "Lease", "leases", false, false),
    ("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", true, true),
    ("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", false, false),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", false, false),
    ("rbac.authorization.k8s.io/v1", "Role", "roles", false, false),
    ("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings", false, false),
];

/// The built-in and custom kinds, by the name of their resource.
pub(super) fn by_resource(crds: &[CustomResourceDefinition]) -> BTreeMap<String, Kind> {
    let built_in = BUILT_IN.map(|(api_version, kind, resource, has_status, has_generation)| {
        let types = TypeMeta { api_version: api_version.into(), kind: kind.into() };
        (resource.to_owned(), Kind { types, is_custom: false, has_status, has_generation, schema: None })
    });
    built_in.into_iter().chain(crds.iter().filter_map(custom)).collect()
}

fn custom(CustomResourceDefinition { spec, .. }: &CustomResourceDefinition) -> Option<(String, Kind)> {
    let version = spec.versions.iter().find(|version| version.storage)?;
    let types =
        TypeMeta { api_version: format!("{}/{}", spec.group, version.name), kind: spec.names.kind.clone() };
    let has_status = version.subresources.as_ref().is_some_and(|it| it.status.is_some());
    let schema = version.schema.as_ref().and_then(|it| it.open_api_v3_schema.clone()).map(Arc::new);
    Some((
        spec.names.plural.clone(),
        Kind { types, is_custom: true, has_status, has_generation: true, schema },
    ))
}
