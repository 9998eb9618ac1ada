//! A policy's settings, parsed. One that is unusable is left out and reported, and the others still apply: a
//! misspelt time zone must not lift a suspension or expose running jobs.

use std::time::Duration;

use paddock_api::{DurationText, RunnerPolicySpec};
use paddock_service::parse_duration;

const KEPT_PODS: usize = 3;

/// The default is what a pool without a policy gets.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Empty for the default.
    pub name: String,
    pub protect_busy_runners: bool,
    pub job_hooks: Option<bool>,
    pub start_deadline: Option<Duration>,
    pub keep_failed_pods: Option<KeepFailedPods>,
    /// The settings that were left out, each with its field and the reason.
    pub faults: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeepFailedPods {
    pub ttl: Duration,
    /// For each pool.
    pub limit: usize,
}

impl Policy {
    pub(super) fn check(name: &str, spec: &RunnerPolicySpec) -> Self {
        let mut faults = Faults::default();
        Self {
            name: name.to_owned(),
            protect_busy_runners: spec.protect_busy_runners,
            job_hooks: spec.job_hooks,
            start_deadline: faults.duration("startDeadline", spec.start_deadline.as_ref()),
            keep_failed_pods: spec.keep_failed_pods.as_ref().and_then(|keep| {
                let limit = keep.limit.and_then(|it| it.try_into().ok()).unwrap_or(KEPT_PODS);
                Some(KeepFailedPods { ttl: faults.duration("keepFailedPods.ttl", Some(&keep.ttl))?, limit })
            }),
            faults: faults.0,
        }
    }
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn note<T>(&mut self, field: &str, outcome: Result<T, String>) -> Option<T> {
        outcome.map_err(|why| self.0.push(format!("{field}: {why}"))).ok()
    }

    fn duration(&mut self, field: &str, text: Option<&DurationText>) -> Option<Duration> {
        self.note(field, parse_duration(&text?.0))
    }
}
