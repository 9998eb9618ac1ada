//! Which pools a policy claims, and which of several claims wins.

use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use paddock_api::{PoolRef, RunnerPolicy};
use paddock_kube::Object;

use super::Policy;
use crate::users_pool::UsersPool;

pub struct Claim {
    pub policy: Arc<Policy>,
    /// The UID and generation that it was read from.
    version: (Option<String>, Option<i64>),
    created: Option<Timestamp>,
    named: Vec<PoolRef>,
    selector: Option<Selector>,
}

impl Claim {
    pub fn of(object: &RunnerPolicy) -> Self {
        let mut policy = Policy::check(object.name_str(), &object.spec);
        let selector = object.spec.pool_selector.clone().map(Selector::try_from).transpose();
        let selector = selector.unwrap_or_else(|why| {
            policy.faults.push(format!("poolSelector: {}", why.0));
            None
        });
        let tidy = |pool: &PoolRef| PoolRef { name: pool.name.trim().to_lowercase(), ..*pool };
        Self {
            policy: Arc::new(policy),
            version: (object.uid(), object.metadata.generation),
            created: object.creation_timestamp().map(|time| time.0),
            named: object.spec.pools.iter().map(tidy).collect(),
            selector,
        }
    }

    pub fn is_of(&self, object: &RunnerPolicy) -> bool {
        self.version == (object.uid(), object.metadata.generation)
    }

    pub fn named(&self) -> &[PoolRef] {
        &self.named
    }

    pub fn covers(&self, pool: &UsersPool) -> bool {
        let selects = |it: &Selector| it.matches(pool.meta().labels.as_ref().unwrap_or(&[].into()));
        self.names(pool) || self.selector.as_ref().is_some_and(selects)
    }

    fn names(&self, pool: &UsersPool) -> bool {
        self.named.iter().any(|it| it.kind == pool.kind() && pool.meta().name.as_ref() == Some(&it.name))
    }
}

/// The policies that claim a pool, the one that governs it first: by name before by labels, then the oldest.
pub fn ranked<'a>(claims: impl Iterator<Item = &'a Claim>, pool: &UsersPool) -> Vec<Arc<Policy>> {
    let mut claims: Vec<_> = claims.filter(|claim| claim.covers(pool)).collect();
    claims.sort_by_key(|claim| (!claim.names(pool), claim.created, &claim.policy.name));
    claims.into_iter().map(|claim| Arc::clone(&claim.policy)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn claim(name: &str, year: u32, spec: &Value) -> Claim {
        let metadata = json!({ "name": name, "creationTimestamp": format!("{year}-01-01T00:00:00Z") });
        Claim::of(&serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap())
    }

    fn order(claims: &[Claim]) -> Vec<String> {
        let pool = json!({ "metadata": { "name": "ci", "labels": { "team": "web" } }, "spec": {} });
        let pool = UsersPool::RunnerSet(serde_json::from_value(pool).unwrap());
        ranked(claims.iter(), &pool).iter().map(|policy| policy.name.clone()).collect()
    }

    #[test]
    fn a_name_outranks_labels_and_then_age_and_the_policys_name_decide() {
        let by_name = |kind| json!({ "pools": [{ "kind": kind, "name": " CI " }] });
        let by_team = |team| json!({ "poolSelector": { "matchLabels": { "team": team } } });
        let claims = [
            claim("everything", 2021, &json!({ "poolSelector": {} })),
            claim("team", 2020, &by_team("web")),
            claim("named-b", 2023, &by_name("RunnerSet")),
            claim("named-a", 2023, &by_name("RunnerSet")),
            claim("other-team", 2019, &by_team("data")),
            claim("other-kind", 2019, &by_name("RunnerDeployment")),
        ];
        assert_eq!(order(&claims), ["named-a", "named-b", "team", "everything"]);
    }

    #[test]
    fn an_unusable_selector_selects_nothing_and_is_reported() {
        let expression = json!({ "key": "team", "operator": "Near" });
        let claims = [claim("odd", 2020, &json!({ "poolSelector": { "matchExpressions": [expression] } }))];
        assert_eq!(order(&claims), [""; 0]);
        assert!(claims[0].policy.faults[0].starts_with("poolSelector: "));
    }
}
