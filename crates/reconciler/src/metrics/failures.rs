//! Failures, counted as they happen.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::core::v1::ObjectReference;
use paddock_api::Reason;
use paddock_service::metrics::Definition;
use parking_lot::Mutex;
use prometheus::proto::MetricFamily;

use super::{Subject, pools, with_label};
use crate::context::Context;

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

type Counts = HashMap<Reason, i64>;

#[derive(Default)]
pub struct Failures {
    of_runners: Mutex<HashMap<Subject, Counts>>,
    of_steps: Mutex<Counts>,
}

impl Failures {
    /// `pool` is the object that the user wrote.
    pub fn count_runner(&self, context: &Context, pool: ObjectReference, reason: Reason) {
        let subject = [pool.namespace, pool.kind, pool.name].map(Option::unwrap_or_default);
        let mut of_runners = self.of_runners.lock();
        // Without this, the counts of deleted pools would pile up where nothing scrapes.
        if !of_runners.contains_key(&subject) {
            follow_pools(context, &mut of_runners);
        }
        if let Some(counts) = of_runners.get_mut(&subject) {
            *counts.entry(reason).or_default() += 1;
        }
    }

    pub fn count_step(&self, reason: Reason) {
        *self.of_steps.lock().entry(reason).or_default() += 1;
    }
}

pub fn gather(context: &Context) -> Vec<MetricFamily> {
    let mut of_runners = context.failures.of_runners.lock();
    follow_pools(context, &mut of_runners);
    let of_runners = of_runners.iter().flat_map(|(pool, counts)| {
        from_zero(&USUAL_OF_RUNNERS, counts).map(|(reason, count)| (with_label(pool, reason.as_str()), count))
    });
    let of_steps = from_zero(&USUAL_OF_STEPS, &context.failures.of_steps.lock());
    let of_steps = of_steps.map(|(reason, count)| ([reason.to_string()], count));
    [OF_RUNNERS.sampled(of_runners), OF_STEPS.sampled(of_steps)].concat()
}

fn follow_pools(context: &Context, counts: &mut HashMap<Subject, Counts>) {
    let pools = HashSet::<_>::from_iter(pools::subjects(context));
    counts.retain(|pool, _| pools.contains(pool));
    for pool in pools {
        counts.entry(pool).or_default();
    }
}

fn from_zero(usual: &[Reason], counts: &Counts) -> impl Iterator<Item = (Reason, i64)> + use<> {
    let zeros = usual.iter().map(|reason| (*reason, 0));
    zeros.chain(counts.clone()).collect::<Counts>().into_iter()
}
