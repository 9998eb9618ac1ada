//! Whether a namespace's quotas have enough left for some pods.

use k8s_openapi::api::core::v1::ResourceQuota;
use kube::ResourceExt;
use paddock_api::parse_quantity;
use serde_json::Value;

use crate::resources::{amount, requested};

/// A quota with one of these counts placeholders like any other pod.
const USUAL_SCOPES: [&str; 2] = ["NotTerminating", "NotBestEffort"];

/// Names a quota that could not take a pod of the `new` containers, and after it the `later` pods.
///
/// No pod preempts another for its quota, so a pod needs its own while its placeholder still has some.
pub fn shortage(quotas: &[ResourceQuota], new: &[Value], later: &[Vec<Value>]) -> Option<String> {
    let containers = [new, &later.concat()].concat();
    let need = |key: &str| match key.strip_prefix("limits.") {
        // A runner's pod may come with each.
        _ if ["pods", "count/pods"].contains(&key) => later.iter().fold(1.0, |pods, _| pods + 2.0),
        Some(resource) => containers.iter().filter_map(|it| amount(it, "limits", resource)).sum(),
        None => requested(&containers, key.strip_prefix("requests.").unwrap_or(key)),
    };
    quotas.iter().filter(|it| counts_every_pod(it)).find_map(|quota| {
        let status = quota.status.as_ref()?;
        let (key, _) = status.hard.iter().flatten().find(|(key, hard)| {
            let used = status.used.as_ref().and_then(|it| parse_quantity(&it.get(*key)?.0)).unwrap_or(0.0);
            // Sums of thousandths are not exact.
            need(key) > 0.0 && parse_quantity(&hard.0).is_some_and(|hard| used + need(key) > hard + 1e-6)
        })?;
        Some(format!("ResourceQuota {} has too little of {key} left", quota.name_any()))
    })
}

fn counts_every_pod(quota: &ResourceQuota) -> bool {
    quota.spec.iter().all(|spec| {
        spec.scope_selector.is_none() && spec.scopes.iter().flatten().all(|it| USUAL_SCOPES.contains(&&**it))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_quota_must_have_enough_left_for_the_pods_that_will_follow() {
        let job = [json!({"resources": {"limits": {"cpu": 2, "nvidia.com/gpu": "1"}}})];
        let both = [job[0].clone(), json!({"resources": {"requests": {"cpu": "100m"}}})];
        let is_short = |spec: Value, key: &str, hard: &str, used: &str| {
            let status = json!({"hard": {key: hard}, "used": {key: used}});
            let quota = json!({"metadata": {"name": "ci"}, "spec": spec, "status": status});
            shortage(&[serde_json::from_value(quota).unwrap()], &both, &[job.to_vec(), job.to_vec()])
                .is_some()
        };
        for (key, enough, used) in [
            ("cpu", "6300m", "200m"),
            ("requests.cpu", "6300m", "200m"),
            ("limits.cpu", "6", "0"),
            ("requests.nvidia.com/gpu", "3", "0"),
            ("pods", "5", "0"),
        ] {
            assert_eq!(
                [used, "1"].map(|used| is_short(json!({}), key, enough, used)),
                [false, true],
                "{key}"
            );
        }
        assert!(!is_short(json!({}), "services", "1", "2"));
        assert!(!is_short(json!({"scopes": ["BestEffort"]}), "pods", "0", "0"));
    }
}
