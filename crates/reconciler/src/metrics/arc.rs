//! ARC's gauges about scale sets.

use kube::ResourceExt;
use paddock_api::{GitHubConfig, RunnerCounts};
use paddock_github::ConfigUrl;
use paddock_kube::Object;
use paddock_service::metrics::Definition;
use prometheus::proto::MetricFamily;

use crate::cluster::Cluster;
use crate::github::config_url;

const fn gauge(name: &'static str, help: &'static str) -> Definition {
    Definition::gauge(name, &["name", "namespace", "repository", "organization", "enterprise"], help)
}

type Count = fn(&RunnerCounts) -> Option<i64>;

const RUNNERS: [(Definition, Count); 3] = [
    (gauge("gha_controller_pending_ephemeral_runners", "Runners that have not started."), |it| it.pending),
    (gauge("gha_controller_running_ephemeral_runners", "Runners that run, with or without a job."), |it| {
        it.running
    }),
    (gauge("gha_controller_failed_ephemeral_runners", "Runners that failed."), |it| it.failed),
];
const LISTENERS: Definition = gauge(
    "gha_controller_running_listeners",
    "1 while the scale set's messages are being received. The name and namespace are its AutoscalingListener's.",
);

pub fn definitions() -> impl Iterator<Item = Definition> {
    RUNNERS.into_iter().map(|(metric, _)| metric).chain([LISTENERS])
}

pub fn gather(cluster: &Cluster) -> Vec<MetricFamily> {
    let sets = cluster.scale_sets.filter(|set| set.status.is_some());
    let runners = RUNNERS.into_iter().flat_map(|(metric, count)| {
        metric.sampled(sets.iter().filter_map(|set| {
            Some((labels(&**set, &set.spec.github), count(&set.status.as_ref()?.runners).unwrap_or(0)))
        }))
    });
    let listeners = cluster.listeners.filter(|it| !it.is_deleted()).into_iter().map(|listener| {
        let listening = listener.status.as_ref().is_some_and(|status| status.conditions.is_ready());
        (labels(&*listener, &listener.spec.github), i64::from(listening))
    });
    runners.chain(LISTENERS.sampled(listeners)).collect()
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
