//! One metric of one scale set, with a bounded number of series.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use paddock_github::Job;
use paddock_service::metrics::pool::ARC_BUCKETS;
use paddock_service::metrics::{Definition, Kind};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{CounterVec, GaugeVec, HistogramOpts, HistogramVec};
use tokio::time::Instant;

use super::labels::{Identity, Label};

const MAX_SERIES: usize = 2000;
/// Each of these is some fifty series to Prometheus.
const MAX_HISTOGRAMS: usize = 250;
const MAX_BUCKETS: usize = 100;
/// When a metric is full, series that have not changed for this long make room.
const IDLE: Duration = Duration::from_hours(1);

pub(super) struct Family {
    labels: Vec<Label>,
    series: Series,
    last_used: HashMap<Vec<String>, Instant>,
}

enum Series {
    Gauge(GaugeVec),
    Counter(CounterVec),
    Histogram(HistogramVec),
}

impl Family {
    pub(super) fn new(
        definition: &Definition,
        labels: &[Label],
        buckets: &[f64],
    ) -> prometheus::Result<Self> {
        // All scale sets share one endpoint, so every series must say which set it is about.
        let labels: BTreeSet<_> = labels.iter().copied().chain([Label::Name, Label::Namespace]).collect();
        let names: Vec<_> = labels.iter().map(|label| label.name()).collect();
        let options = definition.options();
        let series = match definition.kind {
            Kind::Gauge => Series::Gauge(GaugeVec::new(options, &names)?),
            Kind::Counter => Series::Counter(CounterVec::new(options, &names)?),
            Kind::Histogram => Series::Histogram(HistogramVec::new(
                HistogramOpts::from(options).buckets(tidy(buckets)),
                &names,
            )?),
        };
        Ok(Self { labels: labels.into_iter().collect(), series, last_used: HashMap::new() })
    }

    /// Sets a gauge to `value`, adds it to a counter, or observes it in a histogram.
    pub(super) fn record(&mut self, set: &Identity, job: Option<&Job>, value: f64, now: Instant) {
        let mut values: Vec<_> = self.labels.iter().map(|label| label.value(set, job)).collect();
        if !self.last_used.contains_key(&values) && !self.make_room(now) {
            values = self.labels.iter().zip(values).map(|(label, value)| label.overflow(value)).collect();
        }
        let recorded = match &self.series {
            Series::Gauge(all) => all.get_metric_with_label_values(&values).map(|one| one.set(value)),
            Series::Counter(all) => all.get_metric_with_label_values(&values).map(|one| one.inc_by(value)),
            Series::Histogram(all) => all.get_metric_with_label_values(&values).map(|one| one.observe(value)),
        };
        if recorded.is_ok() {
            self.last_used.insert(values, now);
        }
    }

    pub(super) fn collect(&self) -> Vec<MetricFamily> {
        match &self.series {
            Series::Gauge(all) => all.collect(),
            Series::Counter(all) => all.collect(),
            Series::Histogram(all) => all.collect(),
        }
    }

    fn make_room(&mut self, now: Instant) -> bool {
        let limit = if matches!(self.series, Series::Histogram(_)) { MAX_HISTOGRAMS } else { MAX_SERIES };
        if self.last_used.len() >= limit {
            self.last_used.retain(|values, used| {
                now.duration_since(*used) < IDLE || self.series.remove(values).is_err()
            });
        }
        self.last_used.len() < limit
    }
}

impl Series {
    fn remove(&self, values: &[String]) -> prometheus::Result<()> {
        match self {
            Self::Gauge(all) => all.remove_label_values(values),
            Self::Counter(all) => all.remove_label_values(values),
            Self::Histogram(all) => all.remove_label_values(values),
        }
    }
}

/// Prometheus needs bounds that rise strictly.
fn tidy(buckets: &[f64]) -> Vec<f64> {
    let mut buckets: Vec<_> = buckets.iter().copied().filter(|bound| bound.is_finite()).collect();
    buckets.sort_by(f64::total_cmp);
    buckets.dedup();
    if buckets.len() > MAX_BUCKETS {
        tracing::warn!(
            "listenerMetrics gives a histogram over {MAX_BUCKETS} buckets; the highest are left out"
        );
        buckets.truncate(MAX_BUCKETS);
    }
    if buckets.is_empty() { ARC_BUCKETS.to_vec() } else { buckets }
}
