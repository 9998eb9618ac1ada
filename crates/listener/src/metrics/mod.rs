//! The metrics of each scale set, which a scrape merges. A set chooses among ARC's `gha_*` ones.

mod catalogue;
mod family;
mod labels;
mod pool;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::ListenerMetrics;
use paddock_engine::demand::Limits;
use paddock_engine::time::until;
use paddock_github::{Job, JobStage, Statistics};
use paddock_service::metrics::pool::{POLL_AGE, QUEUE_TIME};
use paddock_service::metrics::{Definition, Kind};
use parking_lot::Mutex;
use prometheus::proto::MetricFamily;
use tokio::time::Instant;

use self::catalogue::{DEFINITIONS, REPORTED_BY_GITHUB};
use self::family::Family;
use self::labels::{Identity, Label};
use self::pool::PoolMetrics;
use crate::config::ListenerConfig;

/// GitHub's counts are renewed about once a minute. Older ones would be a guess, so they are left out.
const COUNTS_HOLD_FOR: Duration = Duration::from_mins(5);

/// What the listener exports, with the default labels.
pub fn metric_definitions() -> Vec<Definition> {
    [QUEUE_TIME, POLL_AGE].into_iter().chain(DEFINITIONS).collect()
}

/// The metrics of all scale sets.
#[derive(Clone, Default)]
pub(crate) struct Metrics(Arc<Mutex<Vec<Weak<Mutex<Exported>>>>>);

/// The metrics of one scale set. They leave the endpoint when this is dropped.
pub(crate) struct SetMetrics(Arc<Mutex<Exported>>);

struct Exported {
    identity: Identity,
    selection: Option<ListenerMetrics>,
    families: Families,
    counted_at: Instant,
    pool: PoolMetrics,
}

/// By the metric's name.
type Families = BTreeMap<&'static str, Family>;

impl Metrics {
    pub(crate) fn for_set(&self, config: &ListenerConfig) -> SetMetrics {
        let exported = Arc::new(Mutex::new(Exported::new(config)));
        let mut sets = self.0.lock();
        sets.retain(|set| set.strong_count() > 0);
        sets.push(Arc::downgrade(&exported));
        SetMetrics(exported)
    }

    pub(crate) fn gather(&self) -> Vec<MetricFamily> {
        self.gather_at(Instant::now())
    }

    fn gather_at(&self, now: Instant) -> Vec<MetricFamily> {
        let sets: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        // While a listener is replaced two workers can serve one set. The newer speaks for it.
        let sets = sets.iter().map(|set| {
            let set = set.lock();
            ((set.identity.namespace.clone(), set.pool.name().to_owned()), set.collect(now))
        });
        let mut merged = BTreeMap::<String, MetricFamily>::new();
        for mut family in sets.collect::<BTreeMap<_, _>>().into_values().flatten() {
            match merged.entry(family.name().to_owned()) {
                Entry::Occupied(mut entry) => entry.get_mut().mut_metric().append(family.mut_metric()),
                Entry::Vacant(entry) => drop(entry.insert(family)),
            }
        }
        merged.into_values().filter(|family| !family.get_metric().is_empty()).collect()
    }
}

impl SetMetrics {
    /// Starts afresh if the configuration asks for other metrics or labels.
    pub(crate) fn configure(&self, config: &ListenerConfig) {
        let mut exported = self.0.lock();
        if exported.selection != config.listener.spec.metrics || exported.identity != Identity::of(config) {
            let Exported { identity, selection, families, .. } = Exported::new(config);
            (exported.identity, exported.selection, exported.families) = (identity, selection, families);
        }
    }

    /// GitHub has answered a poll, with or without a message.
    pub(crate) fn polled(&self) {
        self.0.lock().pool.polled_at = Instant::now();
    }

    pub(crate) fn statistics(&self, statistics: Statistics) {
        self.0.lock().counted_at = Instant::now();
        self.record(catalogue::ASSIGNED_JOBS, None, statistics.assigned_jobs);
        self.record(catalogue::RUNNING_JOBS, None, statistics.running_jobs);
        self.record(catalogue::REGISTERED_RUNNERS, None, statistics.registered_runners);
        self.record(catalogue::BUSY_RUNNERS, None, statistics.busy_runners);
        self.record(catalogue::IDLE_RUNNERS, None, statistics.idle_runners);
    }

    pub(crate) fn target(&self, limits: Limits, desired: u32) {
        self.record(catalogue::MIN_RUNNERS, None, limits.min);
        self.record(catalogue::MAX_RUNNERS, None, limits.max);
        self.record(catalogue::DESIRED_RUNNERS, None, desired);
    }

    pub(crate) fn job(&self, stage: JobStage, job: &Job) {
        let (counter, histogram, seconds) = match stage {
            JobStage::Started => {
                self.0.lock().pool.started(job);
                (
                    catalogue::STARTED_JOBS,
                    catalogue::STARTUP_DURATION,
                    between(job.assigned_at, job.started_at),
                )
            }
            // A job that was cancelled or requeued while it waited never ran here.
            JobStage::Completed if job.started_at.is_some() => (
                catalogue::COMPLETED_JOBS,
                catalogue::EXECUTION_DURATION,
                between(job.started_at, job.finished_at),
            ),
            JobStage::Available | JobStage::Assigned | JobStage::Completed => return,
        };
        self.record(counter, Some(job), 1);
        if let Some(seconds) = seconds {
            self.record(histogram, Some(job), seconds);
        }
    }

    fn record(&self, metric: Definition, job: Option<&Job>, value: impl Into<f64>) {
        let Exported { identity, families, .. } = &mut *self.0.lock();
        if let Some(family) = families.get_mut(metric.name) {
            family.record(identity, job, value.into(), Instant::now());
        }
    }
}

fn between(start: Option<Timestamp>, end: Option<Timestamp>) -> Option<f64> {
    Some(until(end?, start?).as_secs_f64())
}

impl Exported {
    fn new(config: &ListenerConfig) -> Self {
        let selection = config.listener.spec.metrics.clone();
        let by_default =
            || DEFINITIONS.iter().filter_map(|it| family(it.kind, it.name, it.labels, &[])).collect();
        Self {
            identity: Identity::of(config),
            families: selection.as_ref().map_or_else(by_default, selected),
            selection,
            counted_at: Instant::now(),
            pool: PoolMetrics::new(config),
        }
    }

    fn collect(&self, now: Instant) -> Vec<MetricFamily> {
        let is_stale = |name: &str| {
            now - self.counted_at > COUNTS_HOLD_FOR
                && REPORTED_BY_GITHUB.iter().any(|metric| metric.name == name)
        };
        let current = self.families.iter().filter(|(name, _)| !is_stale(name));
        current.flat_map(|(_, family)| family.collect()).chain(self.pool.collect(now)).collect()
    }
}

fn selected(selection: &ListenerMetrics) -> Families {
    let gauges = selection.gauges.iter().map(|(name, it)| family(Kind::Gauge, name, &it.labels, &[]));
    let counters = selection.counters.iter().map(|(name, it)| family(Kind::Counter, name, &it.labels, &[]));
    let histograms = selection.histograms.iter();
    let histograms = histograms.map(|(name, it)| family(Kind::Histogram, name, &it.labels, &it.buckets));
    gauges.chain(counters).chain(histograms).flatten().collect()
}

fn family(
    kind: Kind,
    name: &str,
    labels: &[impl AsRef<str>],
    buckets: &[f64],
) -> Option<(&'static str, Family)> {
    let Some(definition) =
        DEFINITIONS.iter().find(|it| it.kind == kind && it.name.eq_ignore_ascii_case(name.trim()))
    else {
        tracing::warn!(metric = ?name, ?kind, "listenerMetrics names no metric of that kind; it is left out");
        return None;
    };
    let known = |label: &str| {
        let known = Label::parse(label);
        if known.is_none() {
            tracing::warn!(metric = ?name, ?label, "listenerMetrics names an unknown label; it is left out");
        }
        known
    };
    let labels: Vec<_> = labels.iter().map(AsRef::as_ref).filter_map(known).collect();
    Some((definition.name, Family::new(definition, &labels, buckets).ok()?))
}
