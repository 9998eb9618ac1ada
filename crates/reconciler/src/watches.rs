//! Which change wakes which reconciler.

use futures::future::OptionFuture;
use paddock_api::{
    AutoscalingListener, AutoscalingRunnerSet, CompletedRunners, EphemeralRunner, EphemeralRunnerSet,
};

use crate::cluster::Object;
use crate::context::Context;
use crate::{classic, policy, scale_set, takeover};

pub async fn keep_caches_current(context: &Context) -> anyhow::Result<()> {
    let classic = context.settings.classic.enabled.then(|| classic::watch(context));
    tokio::join!(
        OptionFuture::from(classic),
        context.scale_sets.watch("", |set| scale_set_changed(context, set)),
        context.listeners.watch("", |listener| listener_changed(context, listener)),
        context.pools.watch("", |pool| pool_changed(context, pool)),
        policy::watch(context),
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
    context.queues.scale_sets.wake(scale_set::served_by(listener));
}

fn pool_changed(context: &Context, pool: &EphemeralRunnerSet) {
    context.queues.pools.wake(pool.key());
    if let Some(owner) = pool.owner_key() {
        context.queues.scale_sets.wake(owner);
    }
    // These runners may go now that the target reflects their job's end, or should soon.
    let completed = CompletedRunners::of(pool);
    for runner in context.fleet.runners.owned_by(pool) {
        if runner.status.as_ref().and_then(|it| it.runner_id).is_some_and(|id| completed.contains(id)) {
            context.fleet.wake(runner.key());
        }
    }
}

fn runner_changed(context: &Context, runner: &EphemeralRunner) {
    if let Some(owner) = runner.owner_key() {
        context.queues.pools.wake(owner);
    }
}
