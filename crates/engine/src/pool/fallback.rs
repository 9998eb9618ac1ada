//! Whether an old template may serve jobs in a new one's place. It must not keep an access that the new one gives up.

use std::collections::BTreeMap;

use serde_json::Value;

/// The fields, at any depth, that say where a runner registers, as whom, and what its pod may do.
const MUST_BE_EQUAL: &[&str] = &[
    "githubConfigUrl",
    "githubConfigSecret",
    "githubServerTLS",
    "vaultConfig",
    "proxy",
    "runnerScaleSetId",
    "enterprise",
    "organization",
    "repository",
    "group",
    "githubAPICredentialsFrom",
    "ephemeral",
    "containerMode",
    "dockerEnabled",
    "dockerdWithinRunnerContainer",
    "serviceAccount",
    "serviceAccountName",
    "automountServiceAccountToken",
    "securityContext",
    "runtimeClassName",
    "hostNetwork",
    "hostPID",
    "hostIPC",
    "hostUsers",
];
/// The new template may have more of these.
const MUST_BE_KEPT: &[&str] =
    &["secret", "secretRef", "secretKeyRef", "csi", "serviceAccountToken", "hostPath"];
/// Their keys are the user's own, or another kind's.
const NOT_SEARCHED: &[&str] =
    &["labels", "annotations", "nodeSelector", "affinity", "topologySpreadConstraints"];

/// The path of a field that forbids it, if there is one.
pub fn obstacle(old: &Value, new: &Value) -> Option<String> {
    let (old_access, new_access) = (fields(old, MUST_BE_EQUAL), fields(new, MUST_BE_EQUAL));
    let mut paths = old_access.keys().chain(new_access.keys());
    let changed = paths.find(|path| old_access.get(*path) != new_access.get(*path)).cloned();
    let kept = fields(new, MUST_BE_KEPT);
    let is_dropped = |value: &Value| kept.values().all(|it| *it != value);
    changed.or_else(|| fields(old, MUST_BE_KEPT).into_iter().find(|(_, it)| is_dropped(it)).map(|it| it.0))
}

/// By path. An element of a list goes by its name, so its place does not matter.
fn fields<'a>(template: &'a Value, names: &[&str]) -> BTreeMap<String, &'a Value> {
    let (mut found, mut left) = (BTreeMap::new(), vec![(String::new(), template)]);
    while let Some((path, value)) = left.pop() {
        for (index, element) in value.as_array().into_iter().flatten().enumerate() {
            let name =
                element.get("name").and_then(Value::as_str).map_or_else(|| index.to_string(), str::to_owned);
            left.push((format!("{path}[{name}]"), element));
        }
        for (key, field) in value.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null()) {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            // A volume can be `ephemeral` too.
            if names.contains(&key.as_str()) && !(key == "ephemeral" && field.is_object()) {
                found.insert(path, field);
            } else if !NOT_SEARCHED.contains(&key.as_str()) {
                left.push((path, field));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with(runner: &Value) -> Value {
        json!({"spec": {"containers": [{"name": "cache"}, runner]}})
    }

    #[test]
    fn an_image_a_size_a_label_or_an_order_may_change() {
        let unprivileged = json!({"privileged": false});
        let old = with(&json!({"name": "runner", "image": "a", "securityContext": unprivileged}));
        let runner = json!({"name": "runner", "image": "b", "securityContext": unprivileged, "envFrom": [{"secretRef": {"name": "more"}}]});
        let volume = json!({"name": "work", "ephemeral": {"size": 2}});
        let new = json!({"metadata": {"labels": {"group": "x"}}, "spec": {"containers": [runner], "volumes": [volume], "securityContext": null}});
        assert_eq!(obstacle(&old, &new), None);
    }

    #[test]
    fn a_changed_url_credential_account_or_security_context_is_named() {
        for field in
            ["githubConfigUrl", "githubConfigSecret", "organization", "serviceAccountName", "ephemeral"]
        {
            assert_eq!(obstacle(&json!({field: "a"}), &json!({field: "b"})).as_deref(), Some(field));
        }
        let (plain, hardened) = (
            with(&json!({"name": "runner"})),
            with(&json!({"name": "runner", "securityContext": {"runAsUser": 1}})),
        );
        for (old, new) in [(&plain, &hardened), (&hardened, &plain)] {
            assert_eq!(obstacle(old, new).as_deref(), Some("spec.containers[runner].securityContext"));
        }
        let secret = with(&json!({"name": "runner", "envFrom": [{"secretRef": {"name": "deploy"}}]}));
        assert_eq!(
            obstacle(&secret, &plain).as_deref(),
            Some("spec.containers[runner].envFrom[0].secretRef")
        );
    }
}
