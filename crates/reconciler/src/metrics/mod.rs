//! The controller's metrics. They are read from the caches at each scrape, so none outlives its object.

mod arc;
mod failures;
mod health;
mod pools;

use paddock_service::metrics::Definition;
use prometheus::proto::MetricFamily;

pub use self::failures::Failures;
pub use self::pools::Waiting;
use crate::autoscaler;
use crate::cluster::Object;
use crate::context::Context;

/// The values of the labels `namespace`, `kind` and `name`.
type Subject = [String; 3];

/// What the controller exports.
pub fn metric_definitions() -> Vec<Definition> {
    let ours = health::METRICS.into_iter().chain(pools::definitions()).chain(failures::METRICS);
    ours.chain(arc::definitions()).chain(autoscaler::gauges::definitions()).collect()
}

pub fn gather(context: &Context) -> Vec<MetricFamily> {
    let ours = [health::gather, pools::gather, failures::gather];
    ours.into_iter().chain([arc::gather, autoscaler::gather]).flat_map(|gather| gather(context)).collect()
}

fn subject<K: Object>(object: &K) -> Subject {
    [object.namespace_str().into(), K::kind(&()).into(), object.name_str().into()]
}

fn with_label(subject: &Subject, value: &str) -> [String; 4] {
    let [namespace, kind, name] = subject.clone();
    [namespace, kind, name, value.into()]
}

/// Whether Paddock did not make it for a pool. Some other operator may well own it.
fn is_users(object: &impl Object) -> bool {
    object.owner().is_none_or(|owner| !owner.api_version.starts_with("actions.summerwind.dev/"))
}
