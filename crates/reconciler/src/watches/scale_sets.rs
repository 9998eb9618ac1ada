//! Which change of a scale set, or of what it owns, wakes which reconciler.

use std::collections::HashMap;

use paddock_api::{CompletedRunners, EphemeralRunner, EphemeralRunnerSet};
use paddock_kube::{Key, Object};
use parking_lot::Mutex;

use super::policies::PoolDigests;
use crate::cluster::Cluster;
use crate::pool::is_orphan;
use crate::scale_set::runner_id;
use crate::{github, runner};

pub async fn watch(cluster: &Cluster) {
    let (completions, digests) = (Completions::default(), PoolDigests::default());
    tokio::join!(
        cluster.scale_sets.watch("", |set| {
            cluster.queues.scale_sets.wake(set.key());
            digests.pool_changed(cluster, set);
        }),
        cluster.listeners.watch("", |listener| cluster.queues.scale_sets.wake(github::served_by(listener))),
        cluster.pools.watch("", |pool| pool_changed(cluster, pool, &completions)),
        runner::watch(&cluster.fleet, |runner| runner_changed(cluster, runner)),
    );
}

fn pool_changed(cluster: &Cluster, pool: &EphemeralRunnerSet, completions: &Completions) {
    cluster.queues.pools.wake(pool.key());
    if let Some(owner) = pool.owner_key() {
        cluster.queues.scale_sets.wake(owner);
    } else {
        cluster.wake_pools_in(pool.namespace_str());
    }
    // These runners may go now that the target reflects their job's end, or should soon.
    let completed = completions.news(pool, cluster.pools.get(&pool.key()).is_some());
    if completed.iter().next().is_none() {
        return;
    }
    for runner in cluster.fleet.runners.owned_by(pool) {
        if runner_id(cluster, &runner).is_some_and(|id| completed.contains(id)) {
            cluster.fleet.wake(runner.key());
        }
    }
}

pub(super) fn runner_changed(cluster: &Cluster, runner: &EphemeralRunner) {
    cluster.wake_budget(runner.key());
    if let Some(owner) = runner.owner_key() {
        cluster.queues.pools.wake(owner);
    } else if is_orphan(runner) {
        let pools = cluster.pools.keys().into_iter().filter(|it| it.namespace == runner.namespace_str());
        pools.for_each(|pool| cluster.queues.pools.wake(pool));
    }
}

/// Each pool's list as last seen. After a burst it names a thousand runners, and the pool changes every second.
#[derive(Default)]
struct Completions(Mutex<HashMap<Key, CompletedRunners>>);

impl Completions {
    fn news(&self, pool: &EphemeralRunnerSet, exists: bool) -> CompletedRunners {
        let (listed, mut lists) = (CompletedRunners::of(pool), self.0.lock());
        let before =
            if exists { lists.insert(pool.key(), listed.clone()) } else { lists.remove(&pool.key()) };
        let before = before.unwrap_or_default();
        listed.iter().filter(|id| !before.contains(*id)).collect()
    }
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;
    use paddock_api::EphemeralRunnerSetSpec;
    use paddock_api::names::annotation;

    use super::*;

    #[test]
    fn a_completed_job_is_news_once_and_a_pool_that_has_gone_is_forgotten() {
        let completions = Completions::default();
        let news = |list: &str, exists| {
            let mut pool = EphemeralRunnerSet::new("pool", EphemeralRunnerSetSpec::default());
            pool.annotations_mut().insert(annotation::COMPLETED_RUNNERS.into(), list.into());
            completions.news(&pool, exists).to_string()
        };
        assert_eq!([news("1,2", true), news("1,2", true), news("2,3", true)], ["1,2", "", "3"]);
        assert_eq!(news("2,3", false), "");
        assert!(completions.0.lock().is_empty());
    }
}
