//! What stops or delays a pool's jobs.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use paddock_api::{Conditions, LimitedBy, Reason, suspension};
use serde::Serialize;

use super::{Case, Step};
use crate::output::Fix;
use crate::pools::{Kind, State};
use crate::words::{age, count, some_of};

/// Longer than a start or a job's hand-over takes when all is well.
const USUAL_WAIT: SignedDuration = SignedDuration::from_mins(1);

// What no condition can say.
const CONTROLLER_DOWN: &str = "ControllerDown";
const NOT_SERVED: &str = "NotServed";
const NOT_REPORTED: &str = "NotReported";
const NO_RUNNERS_ALLOWED: &str = "NoRunnersAllowed";
const AT_MAXIMUM: &str = "AtMaximum";
const SLOW_START: &str = "SlowStart";
const JOBS_NOT_TAKEN: &str = "JobsNotTaken";

#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub step: Step,
    /// A condition's reason, or one of the command's own.
    pub reason: String,
    pub message: String,
    pub since: Option<Timestamp>,
    pub fix: Fix,
}

impl Cause {
    fn new(step: Step, reason: &str, message: impl Into<String>, fix: Fix) -> Self {
        Self { step, reason: reason.into(), message: message.into(), since: None, fix }
    }

    /// Whether it passes by itself, in the ordinary course of things.
    pub fn is_progress(&self) -> bool {
        Reason::parse(&self.reason).is_some_and(Reason::is_progress)
    }

    pub fn is_exposure(&self) -> bool {
        self.reason == Reason::CredentialExposed.as_str()
    }

    /// Whether somebody asked for it.
    pub fn is_intended(&self) -> bool {
        self.step == Step::Limits || self.reason == Reason::StandingBy.as_str()
    }
}

impl Case<'_> {
    /// Everything that keeps the pool from running jobs.
    pub(super) fn faults(self) -> impl Iterator<Item = Cause> {
        [self.unattended(), self.unready(), self.awaited_node(), self.autoscaler_fault(), self.closed()]
            .into_iter()
            .flatten()
    }

    /// Without a controller the conditions stand still, whatever they say.
    fn unattended(self) -> Option<Cause> {
        let (id, cause) =
            (&self.pool.id, |reason, message, fix| Some(Cause::new(Step::Controller, reason, message, fix)));
        // While ARC runs the pool, this is Paddock's only word on it. If nothing does, the pool is not ready too.
        if let Some(standing_by) =
            warned(&self.pool.conditions).filter(|it| it.reason == Reason::StandingBy.as_str())
        {
            let cause = self.explained(standing_by, self.fix(standing_by));
            let is_served = unmet(&self.pool.conditions).is_none();
            return Some(if is_served { cause } else { Cause { reason: NOT_SERVED.into(), ..cause } });
        }
        match self.controller() {
            Some(it) if !it.is_up() => {
                cause(CONTROLLER_DOWN, format!("{}, so no runner starts.", it.symptom()), it.revival())
            }
            Some(it) if id.kind != Kind::AutoscalingRunnerSet && !it.serves_classic() => {
                let fix = Fix::new("Set classic.enabled in the values of Paddock's chart.");
                cause(NOT_SERVED, format!("{it} serves only scale sets."), fix)
            }
            None if self.installation.is_complete => {
                let message = format!("No controller of Paddock's serves namespace {}.", id.namespace);
                cause(NOT_SERVED, message, self.how_to_serve())
            }
            _ if self.pool.conditions.ready().is_none() => cause(
                NOT_REPORTED,
                "The controller has not reported on this pool.".into(),
                self.how_to_get_a_report(),
            ),
            _ => None,
        }
    }

    fn unready(self) -> Option<Cause> {
        let ready = unmet(&self.pool.conditions)?;
        Some(self.explained(ready, self.fix(ready)))
    }

    /// The pool stays `Ready` while a node may be booting, but whoever asks why a job waits needs to hear of it.
    fn awaited_node(self) -> Option<Cause> {
        let conditions = &self.pool.conditions;
        let warning = warned(conditions).filter(|it| it.reason == Reason::Unschedulable.as_str())?;
        let has_no_fault = conditions.problem().is_none_or(|it| it.reason.is_progress());
        has_no_fault.then(|| Cause { since: None, ..self.explained(warning, self.fix(warning)) })
    }

    fn autoscaler_fault(self) -> Option<Cause> {
        let autoscaler = self.pool.autoscaler.as_ref()?;
        let ready = unmet(&autoscaler.conditions)?;
        let message = format!("HorizontalRunnerAutoscaler {}: {}", autoscaler.name, ready.message);
        Some(Cause {
            step: Step::Autoscaler,
            message,
            ..self.explained(ready, self.autoscaler_fix(autoscaler, ready))
        })
    }

    /// A pool that is told to take no jobs stays `Ready`.
    fn closed(self) -> Option<Cause> {
        let pool = self.pool;
        let suspended = |message: String| {
            Cause::new(Step::Limits, Reason::Suspended.as_str(), message, self.how_to_resume())
        };
        if let Some(policy) = &pool.limits.suspended_by {
            return Some(suspended(format!("RunnerPolicy {policy} suspends it, so it takes no new jobs.")));
        }

        if let Some(note) = suspension(&pool.metadata).or(pool.is_suspended().then_some("")) {
            let note = if note.is_empty() { String::new() } else { format!(" ({note})") };
            return Some(suspended(format!("It is suspended{note}, so it takes no new jobs.")));
        }

        let closure = warned(&pool.conditions).filter(|it| it.reason == Reason::ClosedByTimetable.as_str());
        if let Some(closure) = closure {
            return Some(self.explained(closure, self.fix(closure)));
        }
        (self.configured_maximum() == Some(0)).then(|| {
            let message = format!("{} is 0, so it takes no jobs.", self.maximum_setting());
            Cause::new(Step::Limits, NO_RUNNERS_ALLOWED, message, self.how_to_allow_more())
        })
    }

    /// A maximum that a lack of room has lowered has a warning of its own, with another fix.
    fn configured_maximum(self) -> Option<i64> {
        self.pool.limits.max_runners.filter(|_| self.pool.limits.limited_by != LimitedBy::Capacity)
    }

    /// What makes jobs wait at a pool that works.
    pub(super) fn delay(self) -> Option<Cause> {
        let pool = self.pool;
        let is_long_ago = |time: &Timestamp| self.now.duration_since(*time) > USUAL_WAIT;
        if let Some(slow) = pool.longest_starting().filter(|it| is_long_ago(&it.created)) {
            let message =
                format!("Runner {} has been starting for {}.", slow.name, age(slow.created, self.now));
            return Some(Cause::new(Step::Runner, SLOW_START, message, self.how_to_inspect(&slow.name)));
        }
        let (idle, busy) = (pool.count(State::Idle), pool.count(State::Busy));
        if pool.waiting.and_then(|waiting| waiting.since).is_some_and(|since| is_long_ago(&since)) && idle > 0
        {
            let message = format!("Jobs wait although the pool has {}.", count(idle, "idle runner"));
            return Some(Cause::new(Step::Runner, JOBS_NOT_TAKEN, message, self.how_to_read_logs()));
        }
        // GitHub does not tell a full scale set of further jobs, so a count of 0 proves nothing here.
        let is_full = pool.id.kind != Kind::Runner
            && self.configured_maximum().is_some_and(|max| i64::try_from(busy).is_ok_and(|busy| busy >= max));
        is_full.then(|| {
            let message = format!(
                "{} is {}, and every runner is busy. Further jobs wait for one to finish.",
                self.maximum_setting(),
                pool.limits.max_runners.unwrap_or_default()
            );
            Cause::new(Step::Limits, AT_MAXIMUM, message, self.how_to_allow_more())
        })
    }

    pub(super) fn warning(self) -> Option<Cause> {
        let own = warned(&self.pool.conditions).map(|it| self.explained(it, self.fix(it)));
        own.or_else(|| {
            let autoscaler = self.pool.autoscaler.as_ref()?;
            let warning = warned(&autoscaler.conditions)?;
            Some(Cause {
                step: Step::Autoscaler,
                ..self.explained(warning, self.autoscaler_fix(autoscaler, warning))
            })
        })
    }

    /// Warnings share one condition, which may have another's reason.
    pub(super) fn exposure(self) -> Option<Cause> {
        let secrets = Some(&self.pool.exposed_secrets).filter(|it| !it.is_empty())?;
        let message = format!("Its jobs can read the GitHub credential in Secret {}.", some_of(secrets));
        Some(Cause::new(Step::Credentials, Reason::CredentialExposed.as_str(), message, self.how_to_hide()))
    }

    fn explained(self, condition: &Condition, fix: Fix) -> Cause {
        let step = Step::of(Reason::parse(&condition.reason));
        let since = Some(condition.last_transition_time.0.min(self.now));
        Cause { since, ..Cause::new(step, &condition.reason, sentence(&condition.message), fix) }
    }
}

fn unmet(conditions: &Conditions) -> Option<&Condition> {
    conditions.ready().filter(|ready| ready.status != "True")
}

fn warned(conditions: &Conditions) -> Option<&Condition> {
    conditions.0.iter().find(|it| it.type_ == "Warning" && it.status == "True")
}

/// Errors from GitHub's client begin in lower case. A name or a URL at the start has to stay as it is.
fn sentence(message: &str) -> String {
    match message.strip_prefix("cannot ") {
        Some(rest) => format!("Cannot {rest}"),
        None => message.to_owned(),
    }
}
