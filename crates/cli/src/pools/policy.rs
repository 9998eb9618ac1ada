//! What RunnerPolicies do to a pool.

use jiff::Timestamp;
use kube::ResourceExt;
use paddock_api::{ActiveWindow, Reason, RunnerPolicy};

use super::{Kind, Pool};

#[derive(Clone, Debug)]
pub struct Policy {
    pub name: String,
    pub window: Option<ActiveWindow>,
    pub next_change: Option<Timestamp>,
}

impl Pool {
    pub(super) fn govern(&mut self, policies: &[RunnerPolicy]) {
        for policy in policies.iter().filter(|it| it.metadata.namespace == self.metadata.namespace) {
            let Some(status) = &policy.status else { continue };
            let Some(claim) = status.pools.iter().find(|it| self.id.is(&it.pool)) else { continue };
            if policy.spec.suspend {
                self.suspended_by = Some(policy.name_any());
            }
            if claim.overridden_by.is_none() {
                let (window, next_change) = (status.active_window.clone(), status.next_change_time);
                self.policy = Some(Policy { name: policy.name_any(), window, next_change });
            }
        }
        if policies.is_empty() {
            self.suspended_by = self.suspender_in_warning();
        }
        if let Some(window) = self.policy.as_ref().and_then(|policy| policy.window.clone()) {
            self.limit_to(&window);
        }
    }

    /// For a user who may not list policies.
    fn suspender_in_warning(&self) -> Option<String> {
        let warning = self.conditions.warning().filter(|it| it.reason == Reason::Suspended)?;
        let (_, rest) = warning.message.split_once("suspended by RunnerPolicy ")?;
        Some(rest.split_whitespace().next()?.trim_end_matches('.').to_owned())
    }

    /// A classic pool without an autoscaler has one size, which a window can only move.
    fn limit_to(&mut self, window: &ActiveWindow) {
        if self.id.kind != Kind::AutoscalingRunnerSet && self.autoscaler.is_none() {
            let raised = self.target.max(window.min_runners.unwrap_or(0));
            self.target = raised.min(window.max_runners.unwrap_or(i64::MAX));
            (self.min, self.max) = (self.target, Some(self.target));
        } else {
            self.max = window.max_runners.or(self.max);
            self.min = window.min_runners.unwrap_or(self.min).min(self.max.unwrap_or(i64::MAX));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::pools::examples::{self, condition};

    fn pool(name: &str) -> Pool {
        examples::fleet().pools.into_iter().find(|pool| pool.id.name == name).unwrap()
    }

    fn policy(name: &str, pool: &Pool, suspend: bool, winner: Option<&str>, window: &Value) -> RunnerPolicy {
        let claim = json!({ "kind": pool.id.kind, "name": pool.id.name, "overriddenBy": winner });
        let policy = json!({
            "metadata": { "namespace": pool.id.namespace, "name": name },
            "spec": { "suspend": suspend },
            "status": { "pools": [claim], "activeWindow": window },
        });
        serde_json::from_value(policy).unwrap()
    }

    #[test]
    fn the_governing_policy_sets_the_limits_and_any_can_suspend() {
        let (mut linux, closed) = (pool("linux"), json!({ "name": "never", "maxRunners": 0 }));
        linux.govern(&[
            policy("own", &linux, false, None, &json!({ "name": "day", "minRunners": 20 })),
            policy("freeze", &linux, true, Some("own"), &closed),
        ]);
        assert_eq!((linux.min, linux.max, linux.suspended_by.as_deref()), (10, Some(10), Some("freeze")));
    }

    #[test]
    fn a_window_moves_a_fixed_size_only_as_far_as_it_must() {
        let size = |window: Value| {
            let mut fixed = Pool { autoscaler: None, ..pool("builders") };
            fixed.govern(&[policy("hours", &fixed, false, None, &window)]);
            fixed.max
        };
        assert_eq!(size(json!({ "name": "day", "minRunners": 0, "maxRunners": 9 })), Some(1));
        assert_eq!(size(json!({ "name": "day", "minRunners": 3 })), Some(3));
    }

    #[test]
    fn a_policy_that_cannot_be_listed_is_known_from_the_warning() {
        let mut linux = pool("linux");
        let words = "Taking no new jobs: suspended by RunnerPolicy freeze.";
        linux.conditions =
            serde_json::from_value(json!([condition("Warning", "True", "Suspended", words)])).unwrap();
        linux.govern(&[]);
        assert_eq!(linux.suspended_by.as_deref(), Some("freeze"));
    }
}
