//! ARC's controller gauges. They are read from the caches at each scrape, so none outlives its scale set.

use kube::ResourceExt;
use paddock_api::{GitHubConfig, RunnerCounts};
use paddock_github::ConfigUrl;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{IntGaugeVec, Opts};

use crate::autoscaler;
use crate::cluster::Object;
use crate::context::Context;
use crate::github::config_url;

const LABELS: [&str; 5] = ["name", "namespace", "repository", "organization", "enterprise"];

pub fn gather(context: &Context) -> Vec<MetricFamily> {
    let sets = context.scale_sets.filter(|set| set.status.is_some());
    let runners = |phase: &str, count: fn(&RunnerCounts) -> Option<i64>| {
        let samples = sets.iter().filter_map(|set| {
            Some((labels(&**set, &set.spec.github), count(&set.status.as_ref()?.runners).unwrap_or(0)))
        });
        let name = format!("gha_controller_{phase}_ephemeral_runners");
        gauge(&name, &format!("Runners that are {phase}."), LABELS, samples)
    };
    let listeners = context.listeners.filter(|it| !it.is_deleted()).into_iter().map(|listener| {
        let listening = listener.status.as_ref().is_some_and(|status| status.conditions.is_ready());
        (labels(&*listener, &listener.spec.github), i64::from(listening))
    });
    let families = [
        runners("pending", |counts| counts.pending),
        runners("running", |counts| counts.running),
        runners("failed", |counts| counts.failed),
        gauge(
            "gha_controller_running_listeners",
            "1 while the scale set's messages are being received.",
            LABELS,
            listeners,
        ),
        autoscaler::gather(context),
    ];
    families.into_iter().flatten().filter(|family| !family.get_metric().is_empty()).collect()
}

pub fn gauge<const N: usize>(
    name: &str,
    help: &str,
    labels: [&str; N],
    samples: impl IntoIterator<Item = ([String; N], i64)>,
) -> Vec<MetricFamily> {
    let Ok(gauges) = IntGaugeVec::new(Opts::new(name, help), &labels) else {
        return Vec::new();
    };
    for (labels, value) in samples {
        gauges.with_label_values(&labels).set(value);
    }
    gauges.collect()
}

fn labels(object: &impl Object, config: &GitHubConfig) -> [String; 5] {
    let url = config_url(config).ok();
    let part = |of: fn(&ConfigUrl) -> Option<&str>| url.as_ref().and_then(of).unwrap_or_default().to_owned();
    [
        object.name_any(),
        object.namespace_str().to_owned(),
        part(ConfigUrl::repository),
        part(ConfigUrl::organization),
        part(ConfigUrl::enterprise),
    ]
}
