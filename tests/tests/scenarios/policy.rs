//! What the scenarios about RunnerPolicies share.

use paddock_tests::Pool;

use crate::prelude::*;

pub const PROTECTED_BY: &str = "paddock.run/protected-by";

/// A policy has conditions as a pool has, and is waited for in the same way.
pub fn create_policy<'a>(s: &'a Scenario, name: &str, spec: &Value) -> Result<Pool<'a>> {
    let policy = json!({"apiVersion": "paddock.run/v1alpha1", "kind": "RunnerPolicy", "metadata": {"name": name}, "spec": spec});
    s.api.create(kinds::POLICIES, &policy)?;
    Ok(Pool::of(s, kinds::POLICIES, name))
}

/// Waits until the policy's budget counts the pod.
pub fn wait_until_protected(s: &Scenario, pod: &str, policy: &str) -> Result<Object> {
    eventually(|| {
        let pod = s.api.get(kinds::PODS, pod)?;
        ensure!(pod.label(PROTECTED_BY) == policy, "its labels are {}", pod["metadata"]["labels"]);
        let budget = s.api.get(kinds::BUDGETS, &format!("{policy}-busy-runners"))?;
        ensure!(pod.is("Ready") && budget.count("/status/currentHealthy") > 0, "{}", budget["status"]);
        Ok(pod)
    })
}

#[track_caller]
pub fn assert_eviction_refused(s: &Scenario, pod: &str) {
    let outcome = s.api.evict(pod).map_err(|error| format!("{error:#}"));
    assert_mentions(&outcome.err().unwrap_or_default(), &["429", "disruption budget"]);
}
