//! Why a pool's jobs wait. Everything here is a pure function of a snapshot.
//!
//! The services have already judged the pool, in its conditions. This puts their verdict in its place on a
//! job's way, adds what they cannot say of themselves, and names the fix.

mod cause;
mod evidence;
mod fix;
mod step;
#[cfg(test)]
mod tests;

pub use cause::Cause;
use jiff::Timestamp;
use serde::Serialize;
pub use step::Step;

use crate::installation::{CONTROLLER, Installation, Service};
use crate::output::Mark;
use crate::pools::{Pool, Snapshot};

/// One pool in its surroundings.
#[derive(Clone, Copy)]
struct Case<'a> {
    pool: &'a Pool,
    /// All that were found, the pool among them.
    pools: &'a [Pool],
    installation: &'a Installation,
    now: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    /// Whether a job that is given to the pool will run.
    pub healthy: bool,
    /// The first thing that is wrong. A healthy pool has one if it makes jobs wait all the same.
    pub cause: Option<Cause>,
    /// What deserves a look, although it stops nothing.
    pub warning: Option<Cause>,
    /// That jobs can read a credential, where neither of those two says so.
    #[serde(skip)]
    pub exposure: Option<Cause>,
    /// Whether the fault is in a new credential or template, and the last one that worked still serves.
    #[serde(skip)]
    pub still_serves: bool,
}

/// What one step of the way showed.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub step: Step,
    pub result: Mark,
    pub detail: String,
}

impl Diagnosis {
    pub fn of(pool: &Pool, snapshot: &Snapshot) -> Self {
        let subject = Case::new(pool, snapshot);
        let fault = subject.faults().min_by_key(|cause| (cause.is_progress(), cause.step));
        let (healthy, cause) = (fault.is_none(), fault.or_else(|| subject.delay()));
        let warning =
            subject.warning().filter(|it| cause.as_ref().is_none_or(|cause| cause.reason != it.reason));
        let is_said = cause.iter().chain(&warning).any(Cause::is_exposure);
        let mut exposure = subject.exposure().filter(|_| !is_said);
        let warning = warning.or_else(|| exposure.take());
        let only_the_credential =
            subject.faults().all(|it| it.step == Step::Credentials && !it.is_exposure());
        let only_the_template = subject.faults().all(|it| it.step == Step::Runner);
        let still_serves = !healthy
            && (only_the_credential && pool.serves_on_last_working()
                || only_the_template && pool.serves_from_previous_template());
        Self { healthy, cause, warning, exposure, still_serves }
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Cause> {
        self.warning.iter().chain(&self.exposure)
    }

    /// How to show the cause.
    pub fn mark(&self) -> Mark {
        match &self.cause {
            None => Mark::Passed,
            Some(_) if self.still_serves => Mark::Warning,
            Some(cause) if self.healthy || cause.is_progress() || cause.is_intended() => Mark::Warning,
            Some(_) => Mark::Failed,
        }
    }

    /// Each step of a job's way, up to the first that stops it.
    pub fn walk(&self, pool: &Pool, snapshot: &Snapshot) -> Vec<Finding> {
        let subject = Case::new(pool, snapshot);
        let failing = self.cause.as_ref().filter(|_| !self.healthy).map(|cause| cause.step);
        let steps = Step::ALL.into_iter().filter(|step| failing.is_none_or(|last| *step <= last));
        let find = |step| {
            let (result, detail) = match self.cause.as_ref().filter(|cause| cause.step == step) {
                Some(cause) => (self.mark(), cause.message.clone()),
                None => subject.evidence(step, failing)?,
            };
            Some(Finding { step, result, detail })
        };
        steps.filter_map(find).collect()
    }
}

impl<'a> Case<'a> {
    fn new(pool: &'a Pool, snapshot: &'a Snapshot) -> Self {
        Self { pool, pools: &snapshot.pools, installation: &snapshot.installation, now: snapshot.now }
    }

    fn controller(self) -> Option<&'a Service> {
        self.installation.serving(CONTROLLER, &self.pool.id.namespace)
    }
}
