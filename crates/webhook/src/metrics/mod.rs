//! The metrics of ARC's actions metrics server, with durations from the payload instead of the job's log.

mod catalogue;
mod queue_times;
mod series;
#[cfg(test)]
mod tests;

use std::collections::{HashSet, VecDeque};

use http::StatusCode;
use jiff::Timestamp;
use paddock_service::metrics::pool::ARC_BUCKETS;
use paddock_service::metrics::{Definition, registered};
use parking_lot::Mutex;
use prometheus::{HistogramVec, IntCounterVec, Registry};
use tokio::time::Instant;

pub use self::catalogue::metric_definitions;
pub(crate) use self::queue_times::QueueTimes;
use self::series::{Labels, Series};
use crate::payload::{Action, JobEvent};

const REMEMBERED_DELIVERIES: usize = 20_000;
/// Later steps all count as this one.
const LAST_STEP: usize = 99;
const CONCLUSIONS: [&str; 8] =
    ["success", "failure", "cancelled", "skipped", "timed_out", "action_required", "neutral", "other"];

pub(crate) struct Metrics {
    deliveries: IntCounterVec,
    queued: IntCounterVec,
    started: IntCounterVec,
    completed: IntCounterVec,
    conclusions: IntCounterVec,
    failures: IntCounterVec,
    queue_seconds: HistogramVec,
    run_seconds: HistogramVec,
    state: Mutex<(Recent, Series)>,
}

/// The latest deliveries, so that a repeat does not count twice.
#[derive(Default)]
struct Recent {
    seen: HashSet<(i64, Action)>,
    order: VecDeque<(i64, Action)>,
}

impl Recent {
    fn is_new(&mut self, delivery: (i64, Action)) -> bool {
        if !self.seen.insert(delivery) {
            return false;
        }
        self.order.push_back(delivery);
        let is_full = self.order.len() > REMEMBERED_DELIVERIES;
        if let Some(oldest) = self.order.pop_front_if(|_| is_full) {
            self.seen.remove(&oldest);
        }
        true
    }
}

impl Metrics {
    pub(crate) fn new(registry: &Registry) -> prometheus::Result<Self> {
        let counter = |metric: Definition| registered(registry, metric.counters()?);
        let histogram = |metric: Definition| registered(registry, metric.histograms(ARC_BUCKETS)?);
        // A rate misses whatever a series has counted before its first scrape.
        let deliveries = counter(catalogue::DELIVERIES)?;
        for code in ["200", "400", "401", "413", "503"] {
            deliveries.with_label_values(&[code]);
        }
        Ok(Self {
            deliveries,
            queued: counter(catalogue::QUEUED)?,
            started: counter(catalogue::STARTED)?,
            completed: counter(catalogue::COMPLETED)?,
            conclusions: counter(catalogue::CONCLUSIONS)?,
            failures: counter(catalogue::FAILURES)?,
            queue_seconds: histogram(catalogue::QUEUE_SECONDS)?,
            run_seconds: histogram(catalogue::RUN_SECONDS)?,
            state: Mutex::default(),
        })
    }

    pub(crate) fn answered(&self, status: StatusCode) {
        self.deliveries.with_label_values(&[status.as_str()]).inc();
    }

    pub(crate) fn observe(&self, event: &JobEvent) {
        let (recent, series) = &mut *self.state.lock();
        if event.action == Action::Other || !recent.is_new((event.job.id, event.action)) {
            return;
        }
        let labels = series.admit(Labels::of(event), Instant::now(), |stale| self.forget(stale));
        match event.action {
            Action::Queued => self.queued.with_label_values(&labels.with(&[])).inc(),
            Action::InProgress => {
                self.started.with_label_values(&labels.with(&[])).inc();
                if let Some(waited) = seconds(event.job.created_at, event.job.started_at) {
                    self.queue_seconds.with_label_values(&labels.with(&[])).observe(waited);
                }
            }
            _ => self.observe_end(event, &labels),
        }
    }

    fn observe_end(&self, event: &JobEvent, labels: &Labels) {
        let job = &event.job;
        let conclusion = job.conclusion.as_deref().filter(|it| CONCLUSIONS.contains(it)).unwrap_or("other");
        self.completed.with_label_values(&labels.with(&[])).inc();
        self.conclusions.with_label_values(&labels.with(&[conclusion])).inc();
        if let Some(ran) = event.runner().and(seconds(job.started_at, job.completed_at)) {
            self.run_seconds.with_label_values(&labels.with(&[conclusion])).observe(ran);
        }
        if conclusion == "failure" {
            let endings = job.steps.iter().map(|step| step.conclusion.as_deref());
            let failed = endings.enumerate().find(|(_, it)| matches!(it, Some("failure" | "timed_out")));
            let step = failed.map_or("null".into(), |(index, _)| index.min(LAST_STEP).to_string());
            // The exit code is only in the log. ARC says `na` too when it has no credential to fetch that.
            let exit_code = if matches!(failed, Some((_, Some("timed_out")))) { "timed_out" } else { "na" };
            self.failures.with_label_values(&labels.with(&[&step, exit_code])).inc();
        }
    }

    /// Most of these series never existed, which is the only way in which removal fails.
    fn forget(&self, labels: &Labels) {
        for counter in [&self.queued, &self.started, &self.completed] {
            counter.remove_label_values(&labels.with(&[])).ok();
        }
        self.queue_seconds.remove_label_values(&labels.with(&[])).ok();
        for conclusion in CONCLUSIONS {
            self.conclusions.remove_label_values(&labels.with(&[conclusion])).ok();
            self.run_seconds.remove_label_values(&labels.with(&[conclusion])).ok();
        }
        for step in (0..=LAST_STEP).map(|it| it.to_string()).chain(["null".into()]) {
            for exit_code in ["na", "timed_out"] {
                self.failures.remove_label_values(&labels.with(&[&step, exit_code])).ok();
            }
        }
    }
}

fn seconds(from: Option<Timestamp>, to: Option<Timestamp>) -> Option<f64> {
    Some(to?.duration_since(from?).as_secs_f64().max(0.0))
}
