//! A policy's settings, parsed. One that is unusable is left out and reported, and the others still apply: a
//! misspelt time zone must not lift a suspension or expose running jobs.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use paddock_api::{BackoffSettings, DurationText, Problem, Reason, RunnerPolicySpec};
use paddock_engine::pool::{Pauses, Surge, Tuning, node_wait};
use paddock_engine::rerun::Rule;
use paddock_engine::runner::Deadlines;
use paddock_engine::timetable::Timetable;
use paddock_engine::warm::Goal;
use paddock_service::parse_duration;

use super::timetable;

const KEPT_PODS: usize = 3;
const USUAL_MAX_IDLE: u32 = 20;

/// The default is what a pool without a policy gets.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Empty for the default.
    pub name: String,
    pub suspend: bool,
    /// `protectBusyRunners: false`.
    pub allow_evictions: bool,
    pub timetable: Option<Timetable>,
    pub fit_to_cluster: bool,
    capacity_grace: Option<Duration>,
    pub warm: Option<Goal>,
    pub tuning: Tuning,
    pub job_hooks: Option<bool>,
    start_deadline: Option<Duration>,
    finish_deadline: Option<Duration>,
    pub keep_failed_pods: Option<KeepFailedPods>,
    pub rerun: Option<Rule>,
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
    /// The controller's, with this policy's in their place.
    pub fn deadlines(&self, usual: Deadlines) -> Deadlines {
        Deadlines {
            pod_start: self.start_deadline.unwrap_or(usual.pod_start),
            pod_finish: self.finish_deadline.unwrap_or(usual.pod_finish),
            ..usual
        }
    }

    /// How long a runner may wait for room before that is a fault.
    pub fn capacity_grace(&self) -> Duration {
        self.capacity_grace.unwrap_or(node_wait::USUAL_GRACE)
    }

    pub(super) fn check(name: &str, spec: &RunnerPolicySpec) -> Self {
        let mut faults = Faults::default();
        let rollout = spec.rollout.clone().unwrap_or_default();
        Self {
            name: name.to_owned(),
            suspend: spec.suspend,
            allow_evictions: spec.protect_busy_runners == Some(false),
            timetable: spec.timetable.as_ref().and_then(|it| faults.note("timetable", timetable::read(it))),
            fit_to_cluster: spec.capacity.as_ref().is_some_and(|it| it.fit_to_cluster),
            capacity_grace: spec
                .capacity
                .as_ref()
                .and_then(|it| faults.duration("capacity.grace", it.grace.as_ref())),
            warm: spec.warm.as_ref().and_then(|warm| {
                let max_idle = warm.max_idle.and_then(|it| it.try_into().ok()).unwrap_or(USUAL_MAX_IDLE);
                Some(Goal {
                    target_wait: faults.duration("warm.targetWait", Some(&warm.target_wait))?,
                    max_idle,
                    placeholders: false,
                })
            }),
            tuning: Tuning {
                pauses: spec.backoff.as_ref().map(|it| pauses(it, &mut faults)).unwrap_or_default(),
                surge: rollout
                    .max_surge
                    .and_then(|it| faults.note("rollout.maxSurge", surge(&it)))
                    .unwrap_or_default(),
                forbids_fallback: rollout.fallback == Some(false),
                trial_at_zero: rollout.trial_at_zero,
            },
            job_hooks: spec.job_hooks,
            start_deadline: faults.duration("startDeadline", spec.start_deadline.as_ref()),
            finish_deadline: faults.duration("finishDeadline", spec.finish_deadline.as_ref()),
            keep_failed_pods: spec.keep_failed_pods.as_ref().and_then(|keep| {
                let limit = keep.limit.and_then(|it| it.try_into().ok()).unwrap_or(KEPT_PODS);
                Some(KeepFailedPods { ttl: faults.duration("keepFailedPods.ttl", Some(&keep.ttl))?, limit })
            }),
            rerun: spec.rerun.as_ref().and_then(|it| {
                faults.note("rerun.workflows", Rule::new(&it.workflows, it.attempts.unwrap_or(1).into()))
            }),
            faults: faults.0,
        }
    }

    pub fn problem(&self) -> Option<Problem> {
        let message =
            || format!("Left out until it is corrected: {}. The rest applies.", self.faults.join("; "));
        (!self.faults.is_empty()).then(|| Problem::new(Reason::InvalidSpec, message()))
    }
}

/// A pause that is set moves the default of the other out of its way.
fn pauses(spec: &BackoffSettings, faults: &mut Faults) -> Pauses {
    let usual = Pauses::default();
    let first = faults.duration("backoff.initial", spec.initial.as_ref()).unwrap_or(usual.first);
    let longest = faults.duration("backoff.max", spec.max.as_ref()).unwrap_or(usual.longest.max(first));
    Pauses { first, longest: longest.min(Pauses::LIMIT) }
}

fn surge(value: &IntOrString) -> Result<Surge, String> {
    let surge = match value {
        IntOrString::Int(runners) => usize::try_from(*runners).ok().map(Surge::Runners),
        IntOrString::String(text) => {
            text.strip_suffix('%').and_then(|it| it.parse().ok()).map(Surge::Percent)
        }
    };
    surge.ok_or_else(|| "expected a number of runners or a percentage".into())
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn check(spec: Value) -> Policy {
        Policy::check("ci", &serde_json::from_value(spec).unwrap())
    }

    #[test]
    fn what_is_not_set_has_its_default() {
        let policy = check(json!({
            "capacity": { "fitToCluster": true },
            "backoff": { "initial": "10m" },
            "rollout": { "maxSurge": "50%" },
            "keepFailedPods": { "ttl": "1h30m" },
        }));
        let ten_minutes = Duration::from_mins(10);
        let pauses = Pauses { first: ten_minutes, longest: ten_minutes };
        assert_eq!(policy.tuning, Tuning { pauses, surge: Surge::Percent(50), ..Tuning::default() });
        assert_eq!(policy.keep_failed_pods, Some(KeepFailedPods { ttl: Duration::from_mins(90), limit: 3 }));
        assert_eq!((policy.capacity_grace(), policy.problem()), (Duration::from_mins(5), None));
        assert_eq!(check(json!({ "capacity": { "grace": "1m" } })).capacity_grace(), Duration::from_mins(1));
    }

    #[test]
    fn an_unusable_setting_spoils_no_other() {
        let policy = check(json!({
            "suspend": true,
            "protectBusyRunners": true,
            "timetable": { "timeZone": "Europe/Berln" },
            "startDeadline": "99999h",
            "rollout": { "maxSurge": 0 },
        }));
        assert!(policy.suspend && !policy.allow_evictions && policy.tuning.surge == Surge::Runners(0));
        assert!(policy.timetable.is_none() && policy.start_deadline.is_none());
        let message = policy.problem().unwrap().message;
        assert!(
            message.contains("timetable: \"Europe/Berln\"") && message.contains("startDeadline: "),
            "{message}"
        );
    }

    proptest::proptest! {
        #[test]
        fn a_surge_in_words_is_a_percentage(percent: u8, text in "[^%]{0,6}") {
            assert_eq!(surge(&IntOrString::String(format!("{percent}%"))), Ok(Surge::Percent(percent)));
            assert_eq!(surge(&IntOrString::String(text)).ok(), None);
        }
    }
}
