//! How long the jobs of each autoscaled pool waited.

use std::collections::HashSet;
use std::sync::Arc;

use kube::ResourceExt;
use paddock_api::HorizontalRunnerAutoscaler;
use paddock_autoscaling::follows_jobs;
use paddock_kube::Key;
use paddock_service::metrics::pool::{QUEUE_BUCKETS, QUEUE_TIME};
use parking_lot::Mutex;
use prometheus::HistogramVec;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;

use super::{Recent, seconds};
use crate::caches::Caches;
use crate::payload::{Action, JobEvent};

/// The values of a pool's labels.
type Pool = [String; 3];

pub(crate) struct QueueTimes {
    caches: Arc<Caches>,
    histograms: HistogramVec,
    recent: Mutex<Recent>,
    with_series: Mutex<HashSet<Pool>>,
}

impl QueueTimes {
    pub(crate) fn new(caches: Arc<Caches>) -> prometheus::Result<Self> {
        let histograms = QUEUE_TIME.histograms(QUEUE_BUCKETS)?;
        Ok(Self { caches, histograms, recent: Mutex::default(), with_series: Mutex::default() })
    }

    /// Counts a job that has started, for the pool of the `autoscaler` that it went to.
    pub(crate) fn observe(&self, event: &JobEvent, autoscaler: Option<&Key>) {
        if event.action == Action::InProgress
            && let Some(waited) = seconds(event.job.created_at, event.job.started_at)
            && let Some(pool) =
                autoscaler.and_then(|it| self.caches.autoscalers.get(it)).map(|it| pool_of(&it))
            && self.recent.lock().is_new((event.job.id, event.action))
        {
            let mut with_series = self.with_series.lock();
            if !with_series.contains(&pool) {
                self.follow_pools(&mut with_series);
            }
            if with_series.contains(&pool) {
                self.histograms.with_label_values(&pool).observe(waited);
            }
        }
    }

    pub(crate) fn gather(&self) -> Vec<MetricFamily> {
        self.follow_pools(&mut self.with_series.lock());
        self.histograms.collect()
    }

    /// A series starts at zero, so that a pool's first job is an increase, and ends with its autoscaler.
    fn follow_pools(&self, with_series: &mut HashSet<Pool>) {
        let pools: HashSet<_> =
            self.caches.autoscalers.filter(follows_jobs).iter().map(|it| pool_of(it)).collect();
        for gone in with_series.difference(&pools) {
            self.histograms.remove_label_values(gone).ok();
        }
        for new in pools.difference(with_series) {
            self.histograms.with_label_values(new);
        }
        *with_series = pools;
    }
}

fn pool_of(autoscaler: &HorizontalRunnerAutoscaler) -> Pool {
    let target = &autoscaler.spec.scale_target_ref;
    [autoscaler.namespace().unwrap_or_default(), format!("{:?}", target.kind), target.name.trim().into()]
}
