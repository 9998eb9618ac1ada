//! Says on a user's object that Paddock is not serving it.
//!
//! The warning is the only condition. Whether ARC's pool is ready is not ours to say, and a `Ready` or an
//! `observedGeneration` that nobody keeps current would hold up Helm and Flux.

use std::collections::HashSet;

use jiff::Timestamp;
use paddock_api::{Conditions, Problem, Reason};
use serde_json::json;

use super::inherit::spare_neighbours;
use super::probe::is_probe;
use crate::cluster::{Object, Store};
use crate::context::Context;

/// The message, and the UIDs of the objects that have it. ARC's CRDs drop conditions, so they cannot show that.
#[derive(Default)]
pub struct Told(String, HashSet<String>);

pub struct Notice<'a> {
    namespace: &'a str,
    warning: Problem,
    told: &'a mut HashSet<String>,
}

impl<'a> Notice<'a> {
    pub(super) fn new(namespace: &'a str, message: &str, told: &'a mut Told) -> Self {
        if told.0 != message {
            tracing::warn!(namespace, "{message}");
            *told = Told(message.to_owned(), HashSet::new());
        }
        Self { namespace, warning: Problem::new(Reason::StandingBy, message), told: &mut told.1 }
    }

    /// Tells every object of this kind that a user has made.
    pub async fn post<K: Object>(
        &mut self,
        context: &Context,
        store: &Store<K>,
        conditions: impl Fn(&K) -> Option<&Conditions>,
    ) -> Result<(), Problem> {
        let is_users = |it: &K| it.namespace_str() == self.namespace && it.owner().is_none() && !is_probe(it);
        for object in store.filter(is_users) {
            // A reconcile that was under way when the gate closed may have written after us.
            let overwritten = conditions(&object).is_some_and(|it| it.ready().is_some());
            if self.told.contains(object.uid_str()) && !overwritten {
                continue;
            }
            let conditions = Conditions::only_warning(&self.warning, Timestamp::now());
            let patch = json!({ "status": { "conditions": conditions, "observedGeneration": null } });
            spare_neighbours(context, &*object, store.merge_status(&object, patch).await)?;
            context.events.warning(object.object_ref(&()), Reason::StandingBy, &self.warning.message);
            self.told.insert(object.uid_str().to_owned());
        }
        Ok(())
    }
}
