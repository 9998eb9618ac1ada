//! Which change wakes which reconciler.

use std::collections::HashMap;

use futures::future::OptionFuture;
use paddock_api::{
    AutoscalingListener, AutoscalingRunnerSet, CompletedRunners, EphemeralRunner, EphemeralRunnerSet,
};
use parking_lot::Mutex;

use crate::cluster::{Key, Object};
use crate::context::Context;
use crate::pool::is_orphan;
use crate::{classic, eviction, github, policy, takeover};

pub async fn keep_caches_current(context: &Context) -> anyhow::Result<()> {
    let classic = context.settings.classic.enabled.then(|| classic::watch(context));
    let completions = Completions::default();
    let errors_come_or_go = async {
        loop {
            context.errors.changed().await.iter().for_each(|namespace| context.wake_users_pools(namespace));
        }
    };
    tokio::join!(
        errors_come_or_go,
        OptionFuture::from(classic),
        context.scale_sets.watch("", |set| scale_set_changed(context, set)),
        context.listeners.watch("", |listener| listener_changed(context, listener)),
        context.pools.watch("", |pool| pool_changed(context, pool, &completions)),
        policy::watch(context),
        eviction::watch(context),
        takeover::watch(context),
        context.listener_pulse.follow(context),
        context.fleet.watch(|runner| runner_changed(context, runner)),
    );
    anyhow::bail!("the watches ended")
}

fn scale_set_changed(context: &Context, set: &AutoscalingRunnerSet) {
    context.queues.scale_sets.wake(set.key());
    policy::pool_changed(context, set);
}

fn listener_changed(context: &Context, listener: &AutoscalingListener) {
    context.queues.scale_sets.wake(github::served_by(listener));
}

fn pool_changed(context: &Context, pool: &EphemeralRunnerSet, completions: &Completions) {
    context.queues.pools.wake(pool.key());
    if let Some(owner) = pool.owner_key() {
        context.queues.scale_sets.wake(owner);
    } else {
        context.wake_users_pools(pool.namespace_str());
    }
    // These runners may go now that the target reflects their job's end, or should soon.
    let completed = completions.news(pool, context.pools.get(&pool.key()).is_some());
    for runner in context.fleet.runners.owned_by(pool) {
        if runner.status.as_ref().and_then(|it| it.runner_id).is_some_and(|id| completed.contains(id)) {
            context.fleet.wake(runner.key());
        }
    }
}

fn runner_changed(context: &Context, runner: &EphemeralRunner) {
    context.evictions.runner_changed(runner.key());
    if let Some(owner) = runner.owner_key() {
        context.queues.pools.wake(owner);
    } else if is_orphan(runner) {
        let pools = context.pools.keys().into_iter().filter(|it| it.namespace == runner.namespace_str());
        pools.for_each(|pool| context.queues.pools.wake(pool));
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
