//! Brings every failure that repeats to the conditions of the object that the user made.
//!
//! Whatever retries a step keeps an [`ErrorStreak`] for it. The queue does so for each reconciler as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use paddock_api::Problem;
use paddock_engine::time::after;
use paddock_kube::Key;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::{Cluster, retry_delay};

/// Two failures that are closer together than this are one blip.
const REPEATS_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// Runners can neither start nor go, so the object is not ready.
    Blocks,
    /// Jobs run all the same, so it is a warning.
    Degrades,
}

/// The UID of the user's object, the impact, and a serial number by which the oldest error comes first.
type Id = (String, Impact, u64);

#[derive(Clone, Default)]
pub struct RepeatedErrors(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    errors: BTreeMap<Id, Problem>,
    published: u64,
    changed_namespaces: BTreeSet<String>,
}

impl RepeatedErrors {
    /// The oldest of this impact that stands against a user's object.
    pub fn of(&self, uid: &str, impact: Impact) -> Option<Problem> {
        let all = (uid.to_owned(), impact, 0)..=(uid.to_owned(), impact, u64::MAX);
        self.0.state.lock().errors.range(all).next().map(|(_, problem)| problem.clone())
    }

    /// Waits until errors have come or gone, and returns their namespaces.
    pub async fn changed(&self) -> BTreeSet<String> {
        self.0.changed.notified().await;
        std::mem::take(&mut self.0.state.lock().changed_namespaces)
    }

    fn publish(&self, namespace: &str, uid: &str, impact: Impact, problem: &Problem) -> Published {
        let id = self.change(namespace, |state| {
            state.published += 1;
            let id = (uid.to_owned(), impact, state.published);
            state.errors.insert(id.clone(), problem.clone());
            id
        });
        Published { errors: self.clone(), namespace: namespace.to_owned(), id, problem: problem.clone() }
    }

    fn change<T>(&self, namespace: &str, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.state.lock();
        state.changed_namespaces.insert(namespace.to_owned());
        self.0.changed.notify_one();
        change(&mut state)
    }
}

/// An error stands until this is dropped.
struct Published {
    errors: RepeatedErrors,
    namespace: String,
    id: Id,
    problem: Problem,
}

impl Drop for Published {
    fn drop(&mut self) {
        self.errors.change(&self.namespace, |state| state.errors.remove(&self.id));
    }
}

/// One step's failures since it last worked.
#[derive(Default)]
pub struct ErrorStreak {
    failures: u32,
    since: Option<Instant>,
    published: Option<Box<Published>>,
}

impl ErrorStreak {
    pub fn failures(&self) -> u32 {
        self.failures
    }

    /// When to try again, if the last attempt failed.
    pub fn retry_at(&self) -> Option<Timestamp> {
        (self.failures > 0).then(|| after(paddock_clock::now(), retry_delay(self.failures)))
    }

    /// Takes note of one attempt for the object of this `key`, and logs a failure.
    pub fn note(
        &mut self,
        cluster: &Cluster,
        key: &Key,
        failure: Option<&Problem>,
        impact: Impact,
        top_level_owner: impl FnOnce() -> Option<ObjectReference>,
    ) {
        let Some(problem) = failure else { return *self = Self::default() };
        cluster.report(key, problem);
        self.failures = self.failures.saturating_add(1);
        let repeats = self.since.get_or_insert_with(Instant::now).elapsed() >= REPEATS_AFTER;
        // Words that differ on each attempt would rewrite the conditions as often.
        let is_news = self.published.as_ref().is_none_or(|it| it.problem.reason != problem.reason);
        if let Some(object) = (repeats && is_news).then(top_level_owner).flatten() {
            let uid = object.uid.clone().unwrap_or_default();
            if cluster.errors.of(&uid, impact).is_none() {
                cluster.events.warning(object, problem.reason, problem.message.clone());
            }
            self.published = Some(Box::new(cluster.errors.publish(&key.namespace, &uid, impact, problem)));
        }
    }
}

#[cfg(test)]
mod tests {
    use paddock_api::Reason;

    use super::*;

    #[tokio::test]
    async fn the_oldest_error_speaks_until_its_step_works() {
        let errors = RepeatedErrors::default();
        let publish = |words| {
            errors.publish("ci", "pool", Impact::Blocks, &Problem::new(Reason::KubernetesError, words))
        };
        let standing = || errors.of("pool", Impact::Blocks).map(|it| it.message);
        let (first, second) = (publish("first"), publish("second"));
        assert_eq!((errors.of("pool", Impact::Degrades), errors.of("other", Impact::Blocks)), (None, None));
        assert_eq!((standing().as_deref(), errors.changed().await), (Some("first"), ["ci".into()].into()));

        drop(first);
        assert_eq!((standing().as_deref(), errors.changed().await), (Some("second"), ["ci".into()].into()));
        drop(second);
        assert_eq!(standing(), None);
    }
}
