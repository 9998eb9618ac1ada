//! ARC's `gha_*` metrics. Each scale set chooses its own, and a scrape merges them.

mod catalogue;
mod family;
mod labels;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Weak};
use std::time::Instant;

use jiff::Timestamp;
use paddock_api::ListenerMetrics;
use paddock_engine::demand::Limits;
use paddock_engine::time::until;
use paddock_github::{Job, JobStage, Statistics};
use parking_lot::Mutex;
use prometheus::proto::MetricFamily;

use self::catalogue::{DEFINITIONS, Kind, Metric};
use self::family::Family;
use self::labels::{Identity, Label};
use crate::order::Order;

/// The metrics of all scale sets.
#[derive(Clone, Default)]
pub(crate) struct Metrics(Arc<Mutex<Vec<Weak<Mutex<Exported>>>>>);

/// The metrics of one scale set. They leave the endpoint when this is dropped.
pub(crate) struct SetMetrics(Arc<Mutex<Exported>>);

struct Exported {
    identity: Identity,
    selection: Option<ListenerMetrics>,
    families: BTreeMap<Metric, Family>,
}

impl Metrics {
    pub(crate) fn for_set(&self, order: &Order) -> SetMetrics {
        let exported = Arc::new(Mutex::new(Exported::new(order)));
        let mut sets = self.0.lock();
        sets.retain(|set| set.strong_count() > 0);
        sets.push(Arc::downgrade(&exported));
        SetMetrics(exported)
    }

    pub(crate) fn gather(&self) -> Vec<MetricFamily> {
        let sets: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        // While a listener is replaced two workers can serve one set. The newer speaks for it.
        let sets = sets.iter().map(|set| {
            let Exported { identity, families, .. } = &*set.lock();
            let families: Vec<_> = families.values().flat_map(Family::collect).collect();
            ((identity.namespace.clone(), identity.name.clone()), families)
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
    /// Starts afresh if the order asks for other metrics or labels.
    pub(crate) fn configure(&self, order: &Order) {
        let mut exported = self.0.lock();
        if exported.selection != order.listener.spec.metrics || exported.identity != Identity::of(order) {
            *exported = Exported::new(order);
        }
    }

    pub(crate) fn statistics(&self, statistics: Statistics) {
        self.record(Metric::AssignedJobs, None, statistics.assigned_jobs);
        self.record(Metric::RunningJobs, None, statistics.running_jobs);
        self.record(Metric::RegisteredRunners, None, statistics.registered_runners);
        self.record(Metric::BusyRunners, None, statistics.busy_runners);
        self.record(Metric::IdleRunners, None, statistics.idle_runners);
    }

    pub(crate) fn target(&self, limits: Limits, desired: u32) {
        self.record(Metric::MinRunners, None, limits.min);
        self.record(Metric::MaxRunners, None, limits.max);
        self.record(Metric::DesiredRunners, None, desired);
    }

    pub(crate) fn job(&self, stage: JobStage, job: &Job) {
        let (counter, histogram, seconds) = match stage {
            JobStage::Started => {
                (Metric::StartedJobs, Metric::StartupDuration, between(job.assigned_at, job.started_at))
            }
            // A job that was cancelled or requeued while it waited never ran here.
            JobStage::Completed if job.started_at.is_some() => {
                (Metric::CompletedJobs, Metric::ExecutionDuration, between(job.started_at, job.finished_at))
            }
            JobStage::Available | JobStage::Assigned | JobStage::Completed => return,
        };
        self.record(counter, Some(job), 1);
        if let Some(seconds) = seconds {
            self.record(histogram, Some(job), seconds);
        }
    }

    fn record(&self, metric: Metric, job: Option<&Job>, value: impl Into<f64>) {
        let Exported { identity, families, .. } = &mut *self.0.lock();
        if let Some(family) = families.get_mut(&metric) {
            family.record(identity, job, value.into(), Instant::now());
        }
    }
}

fn between(start: Option<Timestamp>, end: Option<Timestamp>) -> Option<f64> {
    Some(until(end?, start?).as_secs_f64())
}

impl Exported {
    fn new(order: &Order) -> Self {
        let selection = order.listener.spec.metrics.clone();
        let families = match &selection {
            Some(selection) => selected(selection),
            None => DEFINITIONS
                .iter()
                .filter_map(|it| Some((it.metric, Family::new(it, it.default_labels, &[]).ok()?)))
                .collect(),
        };
        Self { identity: Identity::of(order), selection, families }
    }
}

fn selected(selection: &ListenerMetrics) -> BTreeMap<Metric, Family> {
    let gauges = selection.gauges.iter().map(|(name, it)| family(Kind::Gauge, name, &it.labels, &[]));
    let counters = selection.counters.iter().map(|(name, it)| family(Kind::Counter, name, &it.labels, &[]));
    let histograms = selection.histograms.iter();
    let histograms = histograms.map(|(name, it)| family(Kind::Histogram, name, &it.labels, &it.buckets));
    gauges.chain(counters).chain(histograms).flatten().collect()
}

fn family(kind: Kind, name: &str, labels: &[String], buckets: &[f64]) -> Option<(Metric, Family)> {
    let Some(definition) =
        DEFINITIONS.iter().find(|it| it.kind == kind && it.name.eq_ignore_ascii_case(name.trim()))
    else {
        tracing::warn!(metric = ?name, ?kind, "listenerMetrics names no metric of that kind; it is left out");
        return None;
    };
    let known = |label: &String| {
        let known = Label::parse(label);
        if known.is_none() {
            tracing::warn!(metric = ?name, ?label, "listenerMetrics names an unknown label; it is left out");
        }
        known
    };
    let labels: Vec<_> = labels.iter().filter_map(known).collect();
    Some((definition.metric, Family::new(definition, &labels, buckets).ok()?))
}
