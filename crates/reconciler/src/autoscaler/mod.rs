//! HorizontalRunnerAutoscaler: sets a classic pool's `replicas`.
//!
//! Changes and timers drive it. GitHub is asked on the side, so a slow answer never delays a webhook's job.

mod background_task;
pub mod gauges;
mod jobs;
mod poller;
mod reconciler;
mod settings;
mod target;
mod warm;

use std::sync::Arc;

pub use gauges::gather;

use crate::classic::Classic;
use crate::cluster::Workers;

pub async fn run(context: &Arc<Classic>, workers: &Workers) -> anyhow::Result<()> {
    let cluster = &context.cluster;
    workers.stop.run_until_cancelled(cluster.classic_caches_filled()).await;
    let autoscalers = || cluster.classic.autoscalers.store.keys();
    workers.run::<reconciler::Reconciler>(&cluster.queues.autoscalers, context, autoscalers).await
}
