//! The metrics that every service exports, and the page that shows them with its own.

use std::sync::Arc;

use parking_lot::RwLock;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, TextEncoder, proto::MetricFamily,
};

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
        let build = IntGauge::with_opts(
            Opts::new("paddock_build_info", "Always 1; the labels say what is running.")
                .const_label("component", component)
                .const_label("version", env!("CARGO_PKG_VERSION")),
        )?;
        build.set(1);
        let requests = IntCounterVec::new(
            Opts::new("paddock_kubernetes_requests_total", "Requests to the Kubernetes API server."),
            &["method", "code"],
        )?;
        let request_seconds = HistogramVec::new(
            HistogramOpts::new(
                "paddock_kubernetes_request_duration_seconds",
                "How long the Kubernetes API server took to answer.",
            ),
            &["method"],
        )?;

        let registry = Registry::new();
        registry.register(Box::new(build))?;
        registry.register(Box::new(requests.clone()))?;
        registry.register(Box::new(request_seconds.clone()))?;
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        Ok(Self { registry, requests, request_seconds, sources: Arc::default() })
    }

    /// Registered on demand, since a service without an election has no leader to be missing.
    pub fn register_leader(&self) -> prometheus::Result<IntGauge> {
        let leader = IntGauge::new("paddock_leader", "1 on the replica that leads, 0 on a standby.")?;
        self.registry.register(Box::new(leader.clone()))?;
        Ok(leader)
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
