//! Which pools a policy claims, and which of several claims wins.

use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use kube::core::{Selector, SelectorExt};
use paddock_api::{PoolRef, PoolRefKind, RunnerPolicy};

use super::Policy;
use crate::cluster::Object;

pub struct Claim {
    pub policy: Arc<Policy>,
    /// The UID and generation that it was read from.
    pub version: (Option<String>, Option<i64>),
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
        Self {
            policy: Arc::new(policy),
            version: (object.uid(), object.metadata.generation),
            created: object.creation_timestamp().map(|time| time.0),
            named: object.spec.pools.clone(),
            selector,
        }
    }

    /// `None` unless it claims the pool. The lowest rank wins: by name before by labels, then the oldest.
    pub fn rank(&self, kind: PoolRefKind, pool: &ObjectMeta) -> Option<impl Ord> {
        let named = self.named.iter().any(|it| it.kind == kind && pool.name.as_ref() == Some(&it.name));
        let selects = |it: &Selector| it.matches(pool.labels.as_ref().unwrap_or(&[].into()));
        (named || self.selector.as_ref().is_some_and(selects)).then_some((
            !named,
            self.created,
            &self.policy.name,
        ))
    }
}
