//! Says on a user's object that Paddock is not serving it.
//!
//! While ARC works, the warning is the only condition. Whether ARC's pool is ready is not ours to say, and a `Ready`
//! or an `observedGeneration` that nobody keeps current would hold up Helm and Flux. When nothing serves the object,
//! it is not ready.

use std::collections::HashSet;

use paddock_api::{Conditions, Health, Problem, Reason};
use paddock_clock as clock;
use paddock_kube::{Object, Store};
use serde_json::json;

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
    pub async fn post<K: Object + serde::Serialize>(
        &mut self,
        cluster: &Cluster,
        store: &Store<K>,
        conditions: impl Fn(&K) -> Option<&Conditions>,
    ) -> Result<(), Problem> {
        let is_users = |it: &K| it.owner().is_none() && !is_probe(it);
        let pool_state = ["/status/effectiveLimits", "/status/runnersByStage"];
        for object in store.filter_in(self.namespace, is_users) {
            // A reconcile that was under way when the gate closed may have written after us.
            let ready = conditions(&object).and_then(Conditions::ready);
            let overwritten = ready.is_some_and(|it| it.reason != Reason::StandingBy.as_str())
                || pool_state.iter().any(|it| json!(*object).pointer(it).is_some_and(|it| !it.is_null()));
            if self.told.contains(object.uid_str()) && !overwritten {
                continue;
            }
            let (warning, now) = (&self.warning, clock::now());
            let conditions = match self.served {
                Served::ByArc => Conditions::only_warning(warning, now),
                Served::ByNobody => Conditions::default().updated(
                    &Health::NotReady(warning.clone()),
                    Some(warning),
                    None,
                    now,
                ),
            };
            let patch = json!({ "status": {
                "conditions": conditions, "observedGeneration": null, "effectiveLimits": null, "runnersByStage": null,
            } });
            spare_neighbours(cluster, &*object, store.merge_status(&object, patch).await)?;
            cluster.events.warning(object.object_ref(&()), Reason::StandingBy, &self.warning.message);
            self.told.insert(object.uid_str().to_owned());
        }
        Ok(())
    }
}
