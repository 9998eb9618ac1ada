//! Says on a user's object that Paddock is not serving it.
//!
//! While ARC works, the warning is the only condition. Whether ARC's pool is ready is not ours to say, and a `Ready`
//! or an `observedGeneration` that nobody keeps current would hold up Helm and Flux. When nothing serves the object,
//! it is not ready.

use std::collections::HashSet;

use paddock_api::{Conditions, Health, PUBLISHED_STATUS, Problem, Reason};
use paddock_clock as clock;
use paddock_kube::{Object, Store};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::inherit::spare_neighbours;
use super::probe::is_probe;
use crate::cluster::Cluster;

/// The message, and the UIDs of the objects that have it. ARC's CRDs drop conditions, so they cannot show that.
#[derive(Default)]
pub struct Told(String, HashSet<String>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Served {
    ByArc,
    ByNobody,
}

pub struct Notice<'a> {
    namespace: &'a str,
    served: Served,
    warning: Problem,
    told: &'a mut HashSet<String>,
}

impl<'a> Notice<'a> {
    pub fn new(namespace: &'a str, message: &str, served: Served, told: &'a mut Told) -> Self {
        if told.0 != message {
            tracing::warn!(namespace, "{message}");
            *told = Told(message.to_owned(), HashSet::new());
        }
        Self { namespace, served, warning: Problem::new(Reason::StandingBy, message), told: &mut told.1 }
    }

    /// Tells every object of this kind that a user has made.
    pub async fn post<K: Object + Serialize>(
        &mut self,
        cluster: &Cluster,
        store: &Store<K>,
    ) -> Result<(), Problem> {
        let is_users = |it: &K| it.owner().is_none() && !is_probe(it);
        let (warning, now) = (&self.warning, clock::now());
        let unserved = Health::NotReady(warning.clone());
        for object in store.filter_in(self.namespace, is_users) {
            if self.told.contains(object.uid_str()) && !is_overwritten(&json!(*object)) {
                continue;
            }
            let conditions = match self.served {
                Served::ByArc => Conditions::only_warning(warning, now),
                Served::ByNobody => Conditions::default().updated(&unserved, Some(warning), None, now),
            };
            let mut status: Map<_, _> =
                PUBLISHED_STATUS.map(|it| (it.to_owned(), Value::Null)).into_iter().collect();
            status.insert("conditions".to_owned(), json!(conditions));
            let patch = json!({ "status": status });
            spare_neighbours(cluster, &*object, store.merge_status(&object, patch).await)?;
            cluster.events.warning(object.object_ref(&()), Reason::StandingBy, &warning.message);
            self.told.insert(object.uid_str().to_owned());
        }
        Ok(())
    }
}

/// A reconcile that was under way when the gate closed may have written after the notice.
fn is_overwritten(object: &Value) -> bool {
    let field = |name| object.get("status")?.get(name).filter(|it| !it.is_null());
    let conditions = field("conditions").and_then(|it| Conditions::deserialize(it).ok()).unwrap_or_default();
    conditions.ready().is_some_and(|it| it.reason != Reason::StandingBy.as_str())
        || PUBLISHED_STATUS.into_iter().any(|name| name != "conditions" && field(name).is_some())
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn a_notice_is_posted_again_over_whatever_a_late_reconcile_has_written() {
        let not_ready = |reason| {
            let health = Health::NotReady(Problem::new(reason, ""));
            Conditions::default().updated(&health, None, None, Timestamp::UNIX_EPOCH)
        };
        let statuses = [
            json!({"conditions": not_ready(Reason::StandingBy), "runnersByStage": null}),
            json!({"conditions": not_ready(Reason::RunnerFailed)}),
            json!({"runnersByStage": {"idle": 7}}),
            json!({"effectiveLimits": {"minRunners": 1}}),
        ];
        assert_eq!(statuses.map(|it| is_overwritten(&json!({"status": it}))), [false, true, true, true]);
    }
}
