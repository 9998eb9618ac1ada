//! The counters of failures.

use paddock_api::Reason;
use paddock_service::metrics::Definition;
use prometheus::proto::MetricFamily;

use super::with_label;
use crate::cluster::{Cluster, Counts};

const OF_RUNNERS: Definition = Definition::counter(
    "paddock_pool_runner_failures_total",
    &["namespace", "kind", "name", "reason"],
    "Runners that failed before they had a job, or were stopped from outside during one (`RunnerInterrupted`).",
);
const OF_STEPS: Definition = Definition::counter(
    "paddock_controller_errors_total",
    &["reason"],
    "Steps of the controller that failed and are tried again, such as making a pod or calling GitHub.",
);

pub const METRICS: [Definition; 2] = [OF_RUNNERS, OF_STEPS];

/// These show from zero, since Prometheus sees no increase in a series that begins at one.
const USUAL_OF_RUNNERS: [Reason; 4] =
    [Reason::RunnerFailed, Reason::RunnerOutdated, Reason::StartTimedOut, Reason::RunnerInterrupted];
const USUAL_OF_STEPS: [Reason; 3] = [Reason::KubernetesError, Reason::GitHubUnavailable, Reason::PodRefused];

pub fn gather(cluster: &Cluster) -> Vec<MetricFamily> {
    let of_runners = cluster.failures.of_runners(cluster);
    let of_runners = of_runners.iter().flat_map(|(pool, counts)| {
        from_zero(&USUAL_OF_RUNNERS, counts).map(|(reason, count)| (with_label(pool, reason.as_str()), count))
    });
    let of_steps = from_zero(&USUAL_OF_STEPS, &cluster.failures.of_steps.lock());
    let of_steps = of_steps.map(|(reason, count)| ([reason.to_string()], count));
    [OF_RUNNERS.sampled(of_runners), OF_STEPS.sampled(of_steps)].concat()
}

fn from_zero(usual: &[Reason], counts: &Counts) -> impl Iterator<Item = (Reason, i64)> + use<> {
    let zeros = usual.iter().map(|reason| (*reason, 0));
    zeros.chain(counts.clone()).collect::<Counts>().into_iter()
}
