//! A metric, declared once for both its series and the reference manual.

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGaugeVec, Opts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Gauge,
    Counter,
    Histogram,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub kind: Kind,
    pub name: &'static str,
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

impl Definition {
    pub const fn gauge(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { kind: Kind::Gauge, name, labels, help }
    }

    pub const fn counter(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { kind: Kind::Counter, name, labels, help }
    }

    pub const fn histogram(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { kind: Kind::Histogram, name, labels, help }
    }

    pub fn options(&self) -> Opts {
        Opts::new(self.name, self.help)
    }

    pub fn counters(&self) -> prometheus::Result<IntCounterVec> {
        IntCounterVec::new(self.options(), self.labels)
    }

    pub fn histograms(&self, buckets: &[f64]) -> prometheus::Result<HistogramVec> {
        HistogramVec::new(HistogramOpts::from(self.options()).buckets(buckets.into()), self.labels)
    }

    /// A gauge or counter that is read afresh at each scrape, so that no series outlives its subject.
    /// Each sample has the values of the labels, in their order.
    pub fn sampled(
        &self,
        samples: impl IntoIterator<Item = (impl AsRef<[String]>, i64)>,
    ) -> Vec<MetricFamily> {
        let collect = || -> prometheus::Result<_> {
            let (gauges, counters) = (IntGaugeVec::new(self.options(), self.labels)?, self.counters()?);
            let is_counter = self.kind == Kind::Counter;
            for (labels, value) in samples {
                if is_counter {
                    counters.get_metric_with_label_values(labels.as_ref())?.inc_by(value.unsigned_abs());
                } else {
                    gauges.get_metric_with_label_values(labels.as_ref())?.set(value);
                }
            }
            Ok(if is_counter { counters.collect() } else { gauges.collect() })
        };
        collect()
            .inspect_err(|error| tracing::error!(%error, "{} is left out", self.name))
            .unwrap_or_default()
    }
}
