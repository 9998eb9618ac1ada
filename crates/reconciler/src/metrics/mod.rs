//! The controller's metrics. They are read from the caches at each scrape, so none outlives its object.

mod arc;
mod failures;
mod health;
mod pools;

use std::sync::Arc;

use paddock_service::metrics::Definition;
use prometheus::proto::MetricFamily;

use crate::autoscaler;
use crate::classic::Classic;
use crate::cluster::{Cluster, Subject};
use crate::scale_set::ScaleSets;
use crate::takeover::Takeover;

/// What the controller exports.
pub fn metric_definitions() -> Vec<Definition> {
    let ours = health::METRICS.into_iter().chain(pools::definitions()).chain(failures::METRICS);
    ours.chain(arc::definitions()).chain(autoscaler::gauges::definitions()).collect()
}

/// What the metrics are read from.
pub struct Sources {
    pub cluster: Arc<Cluster>,
    pub scale_sets: Arc<ScaleSets>,
    pub classic: Arc<Classic>,
    pub takeover: Arc<Takeover>,
}

pub fn gather(sources: &Sources) -> Vec<MetricFamily> {
    let of_cluster =
        [health::gather, failures::gather, arc::gather].map(|gather| gather(&sources.cluster)).concat();
    [of_cluster, pools::gather(sources), autoscaler::gather(&sources.classic)].concat()
}

fn with_label(subject: &Subject, value: &str) -> [String; 4] {
    let [namespace, kind, name] = subject.clone();
    [namespace, kind, name, value.into()]
}
