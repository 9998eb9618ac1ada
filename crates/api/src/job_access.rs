//! What a job can reach from its pod: the Secrets that the pod refers to, and what its ServiceAccount may do.

use std::collections::BTreeSet;

use k8s_openapi::api::authorization::v1::{
    LocalSubjectAccessReview, ResourceAttributes, SubjectAccessReviewSpec,
};
use kube::api::ObjectMeta;
use serde_json::Value;

use crate::names::RUNNER_CONTAINER;

/// A Secret that a pod refers to, and the key if it takes only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretReference<'a> {
    pub name: &'a str,
    pub key: Option<&'a str>,
    pub optional: bool,
}

/// The Secrets that variables and volumes refer to, anywhere in this part of a pod's spec.
pub fn secret_references(part: &Value) -> BTreeSet<SecretReference<'_>> {
    match part {
        Value::Array(items) => items.iter().flat_map(secret_references).collect(),
        Value::Object(fields) => {
            let here = ["secretKeyRef", "secretRef", "secret"].into_iter().filter_map(|field| {
                let reference = fields.get(field)?;
                let name = reference.get("name").or_else(|| reference.get("secretName"))?.as_str()?;
                let optional = reference.get("optional").is_some_and(|it| it == true);
                Some(SecretReference { name, key: reference.get("key").and_then(Value::as_str), optional })
            });
            here.chain(fields.values().flat_map(secret_references)).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// What the jobs of one pod template hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobAccess {
    pub namespace: String,
    /// The ServiceAccount, unless the runner container gets no token of it.
    pub account: Option<String>,
    /// Whether the pod leaves it to the account's `automountServiceAccountToken`.
    pub account_decides_on_token: bool,
    /// The Secrets from which the runner container is given a credential's keys.
    pub mounted: BTreeSet<String>,
}

impl JobAccess {
    pub fn of(namespace: &str, pod_spec: &Value) -> Self {
        let runner = entries(&pod_spec["containers"]).find(|it| it["name"] == RUNNER_CONTAINER);
        let is_mounted = |volume: &&Value| {
            runner.is_some_and(|it| entries(&it["volumeMounts"]).any(|mount| mount["name"] == volume["name"]))
        };
        let parts: Vec<_> = entries(&pod_spec["volumes"]).filter(is_mounted).chain(runner).collect();
        let references = parts.iter().flat_map(|it| secret_references(it));
        let mounted = references.filter(|it| it.key.is_none_or(|key| key.starts_with("github_")));

        let mut sources = parts.iter().filter_map(|it| it.pointer("/projected/sources")).flat_map(entries);
        let projects_token = sources.any(|source| {
            // The API server refuses a token for another audience, such as hookd's or a cloud's.
            let audience = source.get("serviceAccountToken").map(|it| it["audience"].as_str().unwrap_or(""));
            audience.is_some_and(|it| it.is_empty() || it.contains("kubernetes"))
        });
        let named = ["serviceAccountName", "serviceAccount"].map(|field| pod_spec[field].as_str());
        let account = named.into_iter().flatten().find(|it| !it.is_empty()).unwrap_or("default");
        let has_token = projects_token || pod_spec["automountServiceAccountToken"] != false;
        Self {
            namespace: namespace.to_owned(),
            account: has_token.then(|| account.to_owned()),
            account_decides_on_token: !projects_token && pod_spec["automountServiceAccountToken"].is_null(),
            mounted: mounted.map(|it| it.name.to_owned()).collect(),
        }
    }

    /// The questions for the API server. If it allows any of them, a job can read that Secret.
    pub fn reviews(&self, namespace: &str, secret: &str) -> Vec<LocalSubjectAccessReview> {
        let Some(account) = &self.account else { return Vec::new() };
        let groups = ["system:authenticated", "system:serviceaccounts"].map(String::from);
        let groups = [&groups[..], &[format!("system:serviceaccounts:{}", self.namespace)]].concat();
        // A new pod can mount any Secret of its namespace.
        let ways = [
            ("get", "", "secrets", Some(secret)),
            ("list", "", "secrets", None),
            ("watch", "", "secrets", None),
            ("create", "", "pods", None),
            ("create", "batch", "jobs", None),
            ("create", "apps", "deployments", None),
        ];
        let review =
            |(verb, group, resource, name): (&str, &str, &str, Option<&str>)| LocalSubjectAccessReview {
                metadata: ObjectMeta { namespace: Some(namespace.to_owned()), ..ObjectMeta::default() },
                spec: SubjectAccessReviewSpec {
                    user: Some(format!("system:serviceaccount:{}:{account}", self.namespace)),
                    groups: Some(groups.clone()),
                    resource_attributes: Some(ResourceAttributes {
                        namespace: Some(namespace.to_owned()),
                        verb: Some(verb.to_owned()),
                        group: Some(group.to_owned()),
                        resource: Some(resource.to_owned()),
                        name: name.map(str::to_owned),
                        ..ResourceAttributes::default()
                    }),
                    ..SubjectAccessReviewSpec::default()
                },
                status: None,
            };
        ways.into_iter().map(review).collect()
    }
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_reaches_the_runner_container_counts() {
        let variable = |name, key| json!({ "valueFrom": { "secretKeyRef": { "name": name, "key": key } } });
        let spec = json!({
            "containers": [
                { "name": "sidecar", "envFrom": [{ "secretRef": { "name": "sidecars" } }] },
                {
                    "name": "runner",
                    "env": [variable("token", "github_token"), variable("other-key", "npm")],
                    "envFrom": [{ "secretRef": { "name": "whole" } }],
                    "volumeMounts": [{ "name": "a" }, { "name": "b" }],
                },
            ],
            "volumes": [
                { "name": "a", "secret": { "secretName": "volume" } },
                { "name": "b", "projected": { "sources": [{ "secret": { "name": "projected" } }] } },
                { "name": "c", "secret": { "secretName": "unmounted" } },
            ],
        });
        assert_eq!(
            Vec::from_iter(JobAccess::of("ci", &spec).mounted),
            ["projected", "token", "volume", "whole"]
        );
        assert_eq!(secret_references(&spec).len(), 7);
    }

    #[test]
    fn an_account_counts_only_if_the_job_has_a_token_for_the_api_server() {
        let account = |automount: bool, audience: &str| {
            let spec = json!({
                "serviceAccountName": "jobs",
                "automountServiceAccountToken": automount,
                "containers": [{ "name": "runner", "volumeMounts": [{ "name": "t" }] }],
                "volumes": [{ "name": "t", "projected": { "sources": [{ "serviceAccountToken": { "audience": audience } }] } }],
            });
            JobAccess::of("ci", &spec).account.is_some()
        };
        assert_eq!([account(true, "sts"), account(false, "sts"), account(false, "")], [true, false, true]);
        assert_eq!(JobAccess::of("ci", &json!({})).account.as_deref(), Some("default"));
    }
}
