//! Which pools a policy claims, and which of several claims wins.

use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use paddock_api::{PoolRef, RunnerPolicy};
use paddock_kube::Object;

use super::Policy;
use crate::top_level_pool::TopLevelPool;

pub struct Selection {
    pub policy: Arc<Policy>,
    /// The UID and generation that it was read from.
    version: (Option<String>, Option<i64>),
    created: Option<Timestamp>,
    pub named: Vec<PoolRef>,
    selector: Option<Selector>,
}

impl Selection {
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

    pub fn covers(&self, pool: &TopLevelPool) -> bool {
        let selects = |it: &Selector| it.matches(pool.meta().labels.as_ref().unwrap_or(&[].into()));
        self.names(pool) || self.selector.as_ref().is_some_and(selects)
    }

    fn names(&self, pool: &TopLevelPool) -> bool {
        self.named.iter().any(|it| it.kind == pool.kind() && pool.meta().name.as_ref() == Some(&it.name))
    }
}

/// The policies that claim a pool, the one that governs it first: by name before by labels, then the oldest.
pub fn ranked<'a>(selections: impl Iterator<Item = &'a Selection>, pool: &TopLevelPool) -> Vec<Arc<Policy>> {
    let mut selections: Vec<_> = selections.filter(|selection| selection.covers(pool)).collect();
    selections.sort_by_key(|selection| (!selection.names(pool), selection.created, &selection.policy.name));
    selections.into_iter().map(|selection| Arc::clone(&selection.policy)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn selection(name: &str, year: u32, spec: &Value) -> Selection {
        let metadata = json!({ "name": name, "creationTimestamp": format!("{year}-01-01T00:00:00Z") });
        Selection::of(&serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap())
    }

    fn order(selections: &[Selection]) -> Vec<String> {
        let pool = json!({ "metadata": { "name": "ci", "labels": { "team": "web" } }, "spec": {} });
        let pool = TopLevelPool::RunnerSet(serde_json::from_value(pool).unwrap());
        ranked(selections.iter(), &pool).iter().map(|policy| policy.name.clone()).collect()
    }

    #[test]
    fn a_name_outranks_labels_and_then_age_and_the_policys_name_decide() {
        let by_name = |kind| json!({ "pools": [{ "kind": kind, "name": " CI " }] });
        let by_team = |team| json!({ "poolSelector": { "matchLabels": { "team": team } } });
        let selections = [
            selection("everything", 2021, &json!({ "poolSelector": {} })),
            selection("team", 2020, &by_team("web")),
            selection("named-b", 2023, &by_name("RunnerSet")),
            selection("named-a", 2023, &by_name("RunnerSet")),
            selection("other-team", 2019, &by_team("data")),
            selection("other-kind", 2019, &by_name("RunnerDeployment")),
        ];
        assert_eq!(order(&selections), ["named-a", "named-b", "team", "everything"]);
    }

    #[test]
    fn an_unusable_selector_selects_nothing_and_is_reported() {
        let expression = json!({ "key": "team", "operator": "Near" });
        let selections =
            [selection("odd", 2020, &json!({ "poolSelector": { "matchExpressions": [expression] } }))];
        assert_eq!(order(&selections), [""; 0]);
        assert!(selections[0].policy.faults[0].starts_with("poolSelector: "));
    }
}
