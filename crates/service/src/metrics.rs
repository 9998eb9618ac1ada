//! The metrics that every service exports, and the page that shows them with its own.

mod definition;
mod endpoint;
pub mod pool;

use std::sync::Arc;

use parking_lot::RwLock;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{
    DEFAULT_BUCKETS, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Registry, TextEncoder,
};

pub use self::definition::{Definition, Kind};
pub(crate) use self::endpoint::Exposure;

const BUILD: Definition = Definition::gauge(
    "paddock_build_info",
    &["component", "version"],
    "Always 1; the labels say what is running.",
);
const LEADER: Definition = Definition::gauge(
    "paddock_leader",
    &[],
    "Of the controller and the listener: 1 on the replica that leads, 0 on a standby.",
);
const REQUESTS: Definition = Definition::counter(
    "paddock_kubernetes_requests_total",
    &["method", "code"],
    "Requests to the Kubernetes API server. The code is `none` if there was no answer.",
);
const REQUEST_SECONDS: Definition = Definition::histogram(
    "paddock_kubernetes_request_duration_seconds",
    &["method"],
    "How long the Kubernetes API server took to answer.",
);

/// Beside `process_*`.
pub const OF_EVERY_SERVICE: [Definition; 4] = [BUILD, LEADER, REQUESTS, REQUEST_SECONDS];

type Source = Box<dyn Fn() -> Vec<MetricFamily> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Metrics {
    pub registry: Registry,
    pub requests: IntCounterVec,
    pub request_seconds: HistogramVec,
    sources: Arc<RwLock<Vec<Source>>>,
}

impl Metrics {
    pub fn new(component: &str) -> prometheus::Result<Self> {
        let build = IntGaugeVec::new(BUILD.options(), BUILD.labels)?;
        build.get_metric_with_label_values(&[component, env!("CARGO_PKG_VERSION")])?.set(1);

        let registry = Registry::new();
        registered(&registry, build)?;
        let requests = registered(&registry, REQUESTS.counters()?)?;
        let request_seconds = registered(&registry, REQUEST_SECONDS.histograms(DEFAULT_BUCKETS)?)?;
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        Ok(Self { registry, requests, request_seconds, sources: Arc::default() })
    }

    /// Registered on demand, since a service without an election has no leader to be missing.
    pub fn register_leader(&self) -> prometheus::Result<IntGauge> {
        registered(&self.registry, IntGauge::with_opts(LEADER.options())?)
    }

    pub fn add_source(&self, source: Source) {
        self.sources.write().push(source);
    }

    pub fn render(&self) -> prometheus::Result<String> {
        let mut families = self.registry.gather();
        families.extend(self.sources.read().iter().flat_map(|source| source()));
        // One empty family would make the encoder refuse the whole page.
        families.retain(|family| !family.get_metric().is_empty());
        TextEncoder::new().encode_to_string(&families)
    }
}

pub fn registered<C: Collector + Clone + 'static>(registry: &Registry, metric: C) -> prometheus::Result<C> {
    registry.register(Box::new(metric.clone())).map(|()| metric)
}
