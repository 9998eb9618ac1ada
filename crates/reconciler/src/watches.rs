//! Which change wakes which reconciler.

use paddock_api::names::label;
use paddock_api::{AutoscalingListener, CompletedRunners, EphemeralRunner, EphemeralRunnerSet};

use crate::cluster::Object;
use crate::context::Context;
use crate::pod::RunnerPod;
use crate::scale_set;

pub async fn keep_caches_current(context: &Context) -> anyhow::Result<()> {
    let runner_pods = format!("{}=True", label::EPHEMERAL_RUNNER);
    tokio::join!(
        context.scale_sets.watch("", |set| context.queues.scale_sets.wake(set.key())),
        context.listeners.watch("", |listener| listener_changed(context, listener)),
        context.pools.watch("", |pool| pool_changed(context, pool)),
        context.runners.watch("", |runner| runner_changed(context, runner)),
        context.pods.watch(&runner_pods, |pod| pod_changed(context, pod)),
    );
    anyhow::bail!("the watches ended")
}

fn listener_changed(context: &Context, listener: &AutoscalingListener) {
    context.queues.scale_sets.wake(scale_set::served_by(listener));
}

fn pool_changed(context: &Context, pool: &EphemeralRunnerSet) {
    context.queues.pools.wake(pool.key());
    if let Some(owner) = pool.owner_key() {
        context.queues.scale_sets.wake(owner);
    }
    // These runners may be keeping their place until the target reflects their job's end.
    let completed = CompletedRunners::of(pool);
    for runner in context.runners.owned_by(pool).iter().filter(|runner| runner.is_deleted()) {
        if runner.status.as_ref().and_then(|it| it.runner_id).is_some_and(|id| completed.contains(id)) {
            context.queues.runners.wake(runner.key());
        }
    }
}

fn runner_changed(context: &Context, runner: &EphemeralRunner) {
    context.queues.runners.wake(runner.key());
    if let Some(owner) = runner.owner_key() {
        context.queues.pools.wake(owner);
    }
}

fn pod_changed(context: &Context, pod: &RunnerPod) {
    let key = pod.key();
    if let Some(runner) = context.runners.get(&key) {
        runner_changed(context, &runner);
    }
    context.queues.reaper.wake(key);
}
