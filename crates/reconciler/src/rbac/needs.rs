//! The rights that the controller needs, as the charts grant them.

use std::fmt;

use k8s_openapi::api::authorization::v1::ResourceRule;

const ACTIONS: &str = "actions.github.com";
const SUMMERWIND: &str = "actions.summerwind.dev";
const RBAC: &str = "rbac.authorization.k8s.io";

pub type Rules = &'static [(&'static str, &'static str, &'static [&'static str])];

/// In a scale set's namespace. Without one of these, runners cannot be started or cleaned up.
pub const ESSENTIAL: Rules = &[
    (ACTIONS, "autoscalingrunnersets", &["patch"]),
    (ACTIONS, "autoscalingrunnersets/finalizers", &["update"]),
    (ACTIONS, "ephemeralrunnersets", &["get", "list", "watch", "create", "patch", "delete"]),
    (ACTIONS, "ephemeralrunnersets/status", &["patch"]),
    (ACTIONS, "ephemeralrunnersets/finalizers", &["update"]),
    (ACTIONS, "ephemeralrunners", &["get", "list", "watch", "create", "patch", "delete"]),
    (ACTIONS, "ephemeralrunners/status", &["patch"]),
    (ACTIONS, "ephemeralrunners/finalizers", &["update"]),
    ("", "pods", &["get", "list", "watch", "create", "delete"]),
    ("", "secrets", &["get", "list", "create", "patch", "delete"]),
];

/// In a scale set's namespace: for failed runners' logs, for job labels, for noticing a rotation, and for Events.
pub const USEFUL: Rules = &[
    ("", "pods", &["patch"]),
    ("", "pods/log", &["get"]),
    ("", "secrets", &["watch"]),
    ("", "configmaps", &["get", "list", "watch"]),
    ("events.k8s.io", "events", &["create"]),
];

/// In the namespace of a scale set with container hooks, which leave a Job for each `docker://` step.
pub const FOR_CONTAINER_HOOKS: Rules = &[("batch", "jobs", &["list", "delete"])];

/// In a classic pool's namespace.
pub const CLASSIC: Rules = &[
    (SUMMERWIND, "runnerdeployments/finalizers", &["update"]),
    (SUMMERWIND, "runnerreplicasets", &["get", "create", "patch"]),
    (SUMMERWIND, "runnerreplicasets/status", &["patch"]),
    (SUMMERWIND, "runnerreplicasets/finalizers", &["update"]),
    (SUMMERWIND, "runnersets/finalizers", &["update"]),
    (SUMMERWIND, "runners", &["get", "create", "patch", "delete"]),
    (SUMMERWIND, "runners/status", &["patch"]),
    (SUMMERWIND, "runners/finalizers", &["update"]),
    ("", "pods", &["get", "create", "delete"]),
    // A short job may leave no other trace than its log.
    ("", "pods/log", &["get"]),
    ("", "secrets", &["get", "create", "patch", "delete"]),
];

/// In Paddock's own namespace.
pub const AT_HOME: Rules = &[
    (ACTIONS, "autoscalinglisteners", &["get", "list", "watch", "create", "patch", "delete"]),
    (ACTIONS, "autoscalinglisteners/finalizers", &["update"]),
    ("", "secrets", &["get", "list", "watch", "create", "patch", "delete"]),
];

/// What ARC's scale-set chart grants, and ours does not.
pub const BIND_ROLES: Permission = Permission { group: RBAC, resource: "rolebindings", verb: "create" };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permission {
    pub group: &'static str,
    /// With its subresource, after a slash.
    pub resource: &'static str,
    pub verb: &'static str,
}

pub fn each(rules: Rules) -> impl Iterator<Item = Permission> {
    rules
        .iter()
        .flat_map(|(group, resource, verbs)| verbs.iter().map(|verb| Permission { group, resource, verb }))
}

impl Permission {
    pub fn is_granted_by(&self, rule: &ResourceRule) -> bool {
        let allows = |list: &[String], wanted: &str| list.iter().any(|it| it == "*" || it == wanted);
        rule.resource_names.as_ref().is_none_or(Vec::is_empty)
            && allows(&rule.verbs, self.verb)
            && allows(rule.api_groups.as_deref().unwrap_or_default(), self.group)
            && allows(rule.resources.as_deref().unwrap_or_default(), self.resource)
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => write!(f, "{} {}", self.verb, self.resource),
            group => write!(f, "{} {} ({group})", self.verb, self.resource),
        }
    }
}
