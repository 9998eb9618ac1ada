//! Follows which pools have as many pods as they may.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{AutoscalingRunnerSet, RunnerDeployment, RunnerSet};
use paddock_engine::history::{FullPool, Fullness, PodFacts};
use paddock_engine::time::after;
use paddock_kube::Object;

/// An older pod comes from a listing, and its pool's state now says nothing of it.
const NEW_FOR: Duration = Duration::from_secs(5);

pub(super) trait Limited: Object {
    fn max_runners(&self) -> Option<i64>;
}

impl Limited for AutoscalingRunnerSet {
    /// Under ARC there is only the spec.
    fn max_runners(&self) -> Option<i64> {
        let limits = self.status.as_ref().and_then(|it| it.effective_limits.as_ref());
        limits.map_or(self.spec.max_runners, |it| it.max_runners)
    }
}

impl Limited for RunnerDeployment {
    fn max_runners(&self) -> Option<i64> {
        self.status.as_ref()?.effective_limits.as_ref()?.max_runners
    }
}

impl Limited for RunnerSet {
    fn max_runners(&self) -> Option<i64> {
        self.status.as_ref()?.effective_limits.as_ref()?.max_runners
    }
}

/// By namespace, kind and name.
#[derive(Default)]
pub(super) struct Pools(HashMap<[String; 3], Pool>);

#[derive(Default)]
struct Pool {
    max_runners: Option<u32>,
    /// The pods that have not ended, by name, since a listing does not tell of one that another has replaced.
    pods: HashSet<String>,
    fullness: Fullness,
}

impl Pools {
    pub fn saw_pool<K: Limited>(&mut self, pool: &K, exists: bool, now: Timestamp) {
        let max_runners = pool.max_runners().filter(|_| exists).and_then(|it| it.try_into().ok());
        let key = [pool.namespace_str(), &K::kind(&()), pool.name_str()].map(str::to_owned);
        self.change(key, now, |pool| pool.max_runners = max_runners);
    }

    /// For a new pod, returns the stretch in which its pool was too full for it.
    pub fn saw_pod(&mut self, namespace: &str, pod: &PodFacts) -> Option<FullPool> {
        let key = [namespace.to_owned(), pod.pool_kind.clone()?, pod.pool.clone()?];
        self.change(key, pod.seen_at, |pool| {
            if pod.ended_at.is_some() {
                pool.pods.remove(&pod.name);
                return None;
            }
            let is_new = pool.pods.insert(pod.name.clone()) && pod.seen_at < after(pod.created_at, NEW_FOR);
            pool.fullness.just_before(pod.seen_at).filter(|_| is_new)
        })
    }

    fn change<T>(&mut self, key: [String; 3], now: Timestamp, change: impl FnOnce(&mut Pool) -> T) -> T {
        let mut pool = self.0.remove(&key).unwrap_or_default();
        let outcome = change(&mut pool);
        pool.fullness.update(pool.pods.len().try_into().unwrap_or(u32::MAX), pool.max_runners, now);
        if pool.max_runners.is_some() || !pool.pods.is_empty() {
            self.0.insert(key, pool);
        }
        outcome
    }
}
