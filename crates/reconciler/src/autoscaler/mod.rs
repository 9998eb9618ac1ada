//! HorizontalRunnerAutoscaler: sets a classic pool's `replicas`.
//!
//! Changes and timers drive it. GitHub is asked on the side, so a slow answer never delays a webhook's job.

mod errand;
pub mod gauges;
mod jobs;
mod poller;
mod reconciler;
mod settings;
mod target;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
pub use gauges::gather;
use kube::Client;
use paddock_api::{HorizontalRunnerAutoscaler, Runner, RunnerReplicaSet, ScaleTargetKind};
use paddock_service::parse_duration;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::poller::Readings;
use self::target::TargetKey;
use crate::classic::Classic;
use crate::cluster::{Key, Object, Store};
use crate::context::Context;
use crate::queue::Queue;

#[derive(Debug, Args)]
pub struct AutoscalerFlags {
    /// How long after growing an autoscaled pool does not shrink, unless its autoscaler says otherwise
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    default_scale_down_delay: Duration,

    /// How often autoscalers poll their metrics, and look for jobs whose webhook was lost
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration)]
    sync_period: Duration,
}

impl AutoscalerFlags {
    fn period(&self) -> Duration {
        self.sync_period.max(Duration::from_secs(1))
    }
}

pub struct Autoscalers {
    pub store: Store<HorizontalRunnerAutoscaler>,
    queue: Queue,
    outcomes: Mutex<HashMap<Key, Outcome>>,
}

/// An autoscaler's latest evaluation.
#[derive(Clone)]
struct Outcome {
    target: TargetKey,
    replicas: i64,
    /// The maximum in force.
    max: u32,
    /// The finished runners whose jobs `replicas` no longer includes. `None` if it does not follow jobs.
    settled: Option<BTreeSet<Key>>,
    readings: Readings,
}

impl Autoscalers {
    pub fn new(client: &Client, watched: &[String]) -> Self {
        Self { store: Store::new(client, watched), queue: Queue::default(), outcomes: Mutex::default() }
    }

    pub async fn filled(&self) {
        self.store.filled().await;
    }

    pub async fn watch(&self) {
        self.store.watch("", |autoscaler| self.queue.wake(autoscaler.key())).await;
    }

    pub async fn run(&self, context: &Arc<Context>, stop: &CancellationToken) -> anyhow::Result<()> {
        self.queue.run::<reconciler::Reconciler>(context, || self.store.keys(), stop).await
    }

    pub fn target_changed(&self, kind: ScaleTargetKind, key: Key) {
        for autoscaler in self.aimed_at(&TargetKey { kind, key }) {
            self.queue.wake(autoscaler.key());
        }
    }

    pub fn steers(&self, kind: ScaleTargetKind, key: &Key) -> bool {
        !self.aimed_at(&TargetKey { kind, key: key.clone() }).is_empty()
    }

    fn aimed_at(&self, target: &TargetKey) -> Vec<Arc<HorizontalRunnerAutoscaler>> {
        self.store.filter(|it| !it.is_deleted() && target.is_target_of(it))
    }
}

pub fn runner_changed(classic: &Classic, runner: &Runner) {
    if let Some((TargetKey { kind, key }, _)) = target::of_runner(classic, runner) {
        classic.autoscalers.target_changed(kind, key);
    }
}

/// The pool's finished runners may be keeping their place until its `replicas` has come down.
pub fn replica_set_changed(classic: &Classic, set: &RunnerReplicaSet) {
    let leaving = classic.fleet.runners.owned_by(set).into_iter().filter(|runner| runner.is_deleted());
    leaving.for_each(|runner| classic.fleet.wake(runner.key()));
}

/// Whether the runner's pool still counts its job, and so would start another runner if this one went now.
pub fn still_counts(classic: &Classic, runner: &Runner) -> bool {
    let Some((target, replicas)) = target::of_runner(classic, runner) else { return false };
    let outcomes = classic.autoscalers.outcomes.lock();
    outcomes.values().filter(|it| it.target == target).any(|outcome| {
        let is_settled =
            |settled: &BTreeSet<Key>| settled.contains(&runner.key()) && replicas <= outcome.replicas;
        outcome.settled.as_ref().is_some_and(|settled| !is_settled(settled))
    })
}
