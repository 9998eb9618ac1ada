//! The life of one runner: a registration at GitHub and a pod.

mod burst;
mod hints;
mod launch;
mod liveness;
mod registration;
pub mod self_registered;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use burst::{Burst, Delay, LONGEST_DELAY, Report};
pub use hints::{Hint, is_busy};
use jiff::Timestamp;
pub use launch::LaunchFailure;
pub use liveness::{Liveness, Presence, Trouble};
pub use registration::{Pending, Refusal, Registration};

use crate::pod::{Ending, Pod, SHORT_GRACE, State, USUAL_GRACE, Verdict};
use crate::time::after;

/// Removal is costly for GitHub, so a runner that is said to be busy is not asked about at once.
const TRUST_BUSY_FOR: Duration = Duration::from_mins(1);
/// GitHub holds a dead runner's job for about ten minutes, and refuses removal until then.
const LONGEST_JOB_LEASE: Duration = Duration::from_mins(15);
/// How long a finished runner keeps its place while the pool's target still includes its job.
const AWAIT_TARGET_FOR: Duration = Duration::from_secs(5);
/// These take 15 seconds, by when GitHub has announced any job that the runner took.
const REFUSALS_OUTLASTING_MESSAGES: u32 = 5;
/// A runner exits within seconds of its job's end, unless a script around it has more to do.
const EXITS_AFTER_JOB_WITHIN: Duration = Duration::from_secs(10);
/// How far a pod's status may lag behind its containers.
const POD_STATUS_LAG: Duration = Duration::from_secs(5);
const TRUST_ABSENCE_FOR: Duration = Duration::from_secs(5);
/// A pod that outstays its grace by this much is on a dead node.
const GIVE_UP_ON_NODE_AFTER: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug)]
pub struct Deadlines {
    /// For a pod that has a node to start its runner.
    pub pod_start: Duration,
    /// For a runner's container to end after its only job.
    pub pod_finish: Duration,
    /// For GitHub to answer when something is to be removed there.
    pub github: Duration,
    /// For a running pod that registers itself to appear at GitHub.
    pub registration: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate observation")]
pub struct Runner {
    /// When the runner's object was first seen to be deleted.
    pub deleted_at: Option<Timestamp>,
    pub pod: Option<Pod>,
    /// Once this is set, it gets no second pod: the first may have used up its registration.
    pub had_pod: bool,
    /// Set after a launch has failed.
    pub launch_not_before: Option<Timestamp>,
    pub job: Job,
    /// When its job was first seen to be completed.
    pub completed_at: Option<Timestamp>,
    pub verdict: Option<Verdict>,
    pub registration: Registration,
    /// Set while its removal waits its turn.
    pub paced_until: Option<Timestamp>,
    /// Whether its pool's target follows jobs, and so may for a moment still include a finished one.
    pub replaceable: bool,
    pub mode: RunnerMode,
    /// A listing shows it busy, and will show when that ends.
    pub listed_busy: bool,
    /// Its pod's node has stopped reporting. The pod's status stays as it last was.
    pub node_lost: bool,
    /// Why its pod is to leave its node.
    pub drain: Option<Drain>,
    /// What its template gives its containers to stop in.
    pub template_grace: Option<Duration>,
    /// Since when its container has been known to run on after its only job.
    pub finishing_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drain {
    Cordoned,
    /// Somebody has asked for the pod's eviction, and has been told to wait.
    Evicting,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunnerMode {
    /// It takes one job after another.
    pub persistent: bool,
    /// Its object is the user's, and stays when the runner has ended.
    pub standalone: bool,
}

impl Runner {
    /// Whether anything says that it has a job. A report of the job's end does not count: those have come early.
    pub fn may_be_busy(&self) -> bool {
        let is_busy = |why| matches!(why, Refusal::Busy | Refusal::BusyByLog);
        self.job != Job::None || matches!(self.registration, Registration::Pending(it) if is_busy(it.why))
    }

    /// Since when only GitHub has held it, for a job that died with the pod and has yet to time out there.
    /// `None` where the pool's target includes that job, since the runner then takes nobody's place.
    pub fn held_for_dead_job_since(&self) -> Option<Timestamp> {
        match self.registration {
            Registration::Pending(Pending { why: Refusal::Busy, since, .. })
                if self.pod.is_none() && !self.replaceable =>
            {
                Some(since)
            }
            _ => None,
        }
    }

    /// Whether GitHub keeps calling it busy although its pod has gone, and no job of its pool's target is its own.
    pub fn is_held_without_a_job(&self) -> bool {
        let is_held = matches!(
            self.registration,
            Registration::Pending(Pending { why: Refusal::Busy, attempts, .. }) if attempts >= REFUSALS_OUTLASTING_MESSAGES
        );
        is_held && self.pod.is_none() && (self.job == Job::None || self.completed_at.is_some())
    }

    /// Whether its live pod is to go as soon as GitHub agrees.
    ///
    /// A cordon alone spares a runner that ends with its job anyway, and one that nothing would replace.
    pub fn is_drained(&self) -> bool {
        let RunnerMode { persistent, standalone } = self.mode;
        self.pod.is_some_and(|pod| pod.is_live())
            && match self.drain {
                Some(Drain::Evicting) => true,
                Some(Drain::Cordoned) => !standalone && (persistent || self.job == Job::None),
                None => false,
            }
    }

    /// The grace with which to delete its pod. On a dead node a long one would only delay the clean-up.
    pub fn grace(&self) -> Duration {
        self.template_grace.filter(|_| !self.node_lost).unwrap_or_default().max(SHORT_GRACE)
    }

    /// Whether its container may still have work of its own, once GitHub has no registration for it.
    pub fn may_outlast_its_job(&self) -> bool {
        let runs = |pod: Pod| pod.is_live() && matches!(pod.state, State::Running { .. });
        !self.mode.persistent && !self.node_lost && self.pod.is_some_and(runs)
    }

    /// Whether its object will stay long after its pod. GitHub holds a killed runner for ten minutes, and a lone
    /// Runner stays for good.
    pub fn outlasts_its_pod(&self) -> bool {
        self.pod.is_none()
            && (matches!(self.registration, Registration::Pending(_))
                || self.paced_until.is_some()
                || self.mode.standalone && self.verdict.is_some())
    }

    /// Whether its end needs no verdict.
    pub fn is_accounted_for(&self) -> bool {
        self.verdict.is_some()
            || self.deleted_at.is_some()
            || (self.job != Job::None && !self.mode.standalone)
    }
}

/// A hint only: it never justifies deleting a live pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Job {
    #[default]
    None,
    Taken,
    /// GitHub reported its end, and the pool's target no longer includes it.
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Register at GitHub and create the pod.
    Launch,
    /// Record that the pod did not start in time.
    TimeOut,
    /// Delete the runner's object, which starts its clean-up.
    Retire,
    /// Record that the pod was taken away, since the object is not ours to delete.
    RecordLoss,
    Deregister,
    AbandonRegistration,
    /// GitHub has agreed that the runner has no job, so its pod may go in whatever state it is.
    DeletePod,
    /// Only the pod's own state shows that it has no job, so it may go only if it has not changed since.
    DeletePodIfUnchanged,
    /// Delete a pod that never registered, with its own grace in case it does so at this very moment.
    StopPod,
    /// Remove the pod without its node's confirmation, then release.
    AbandonPod,
    /// Delete what else the runner owns, and remove its finalizers.
    Release,
    /// Until something changes, or at most until the given time.
    Wait(Option<Timestamp>),
}

pub fn next_step(runner: &Runner, deadlines: Deadlines, now: Timestamp) -> Step {
    match (runner.deleted_at, runner.verdict) {
        (None, None) if !runner.is_drained() => serve(runner, deadlines, now),
        (None, None | Some(Verdict::Worked)) if !runner.mode.standalone => Step::Retire,
        // A failed runner's object stays until its pool has taken note.
        _ => match (deregister(runner, deadlines, now), runner.paced_until) {
            // Only an attempt that failed is a reason to give up.
            (Some(Step::Deregister | Step::AbandonRegistration), Some(until)) => {
                at_or_after(until, now, Step::Deregister)
            }
            (step, _) => step.unwrap_or_else(|| clean_up(runner, deadlines, now)),
        },
    }
}

fn serve(runner: &Runner, deadlines: Deadlines, now: Timestamp) -> Step {
    let over = if runner.mode.standalone { Step::RecordLoss } else { Step::Retire };
    let Some(pod) = runner.pod else {
        let launch_at = runner.launch_not_before.unwrap_or(now);
        return if runner.had_pod { over } else { at_or_after(launch_at, now, Step::Launch) };
    };
    match pod.state {
        _ if pod.deletion.is_some() => over,
        State::Ended(ending) if runner.is_accounted_for() || ending == Ending::Disrupted => over,
        // Kubernetes would wait five more minutes. A job may still be running there, and is left to GitHub.
        State::Running { .. } if runner.node_lost && runner.job == Job::None && !runner.mode.standalone => {
            Step::Retire
        }
        State::Starting { since } if runner.job == Job::None => {
            at_or_after(after(since, deadlines.pod_start), now, Step::TimeOut)
        }
        // An unscheduled pod has no deadline, because it is what makes a cluster autoscaler add a node.
        _ => runner
            .completed_at
            .map_or(Step::Wait(None), |at| at_or_after(after(at, EXITS_AFTER_JOB_WITHIN), now, over)),
    }
}

/// `None` once the registration is out of the way.
fn deregister(runner: &Runner, deadlines: Deadlines, now: Timestamp) -> Option<Step> {
    let live = runner.pod.is_some_and(|pod| pod.is_live());
    let in_its_only_job = runner.job != Job::None && runner.completed_at.is_none() && !runner.mode.persistent;
    match runner.registration {
        // It was given up for a pod that had not started, and now has.
        Registration::Abandoned if may_be_working(runner) => Some(Step::Deregister),
        Registration::Gone | Registration::Abandoned => None,
        Registration::Presumed => Some(match runner.deleted_at {
            Some(deleted_at) if live && in_its_only_job => {
                at_or_after(after(deleted_at, TRUST_BUSY_FOR), now, Step::Deregister)
            }
            _ => Step::Deregister,
        }),
        Registration::Pending(kept) if kept.why == Refusal::Unlisted => {
            await_listing(runner, kept, deadlines, now)
        }
        Registration::Pending(kept) if kept.pod_was_live && !live => Some(Step::Deregister),
        Registration::Pending(kept) if kept.why == Refusal::Busy && live && runner.listed_busy => {
            Some(Step::Wait(None))
        }
        Registration::Pending(kept) => Some(match give_up_at(runner, kept, deadlines) {
            Some(deadline) if deadline <= kept.retry_at().max(now) => {
                at_or_after(deadline, now, Step::AbandonRegistration)
            }
            _ => at_or_after(kept.retry_at(), now, Step::Deregister),
        }),
    }
}

/// A pod that registers itself gets time to do so, since only then can GitHub vouch that it is idle.
/// GitHub is asked once more after the pod has ended.
fn await_listing(runner: &Runner, kept: Pending, deadlines: Deadlines, now: Timestamp) -> Option<Step> {
    let Some(pod) = runner.pod else { return Some(Step::Deregister) };
    let hopeless_at = match pod.state {
        State::Ended(_) => return Some(Step::Deregister),
        _ if pod.deletion.is_some() => return None,
        _ if runner.job != Job::None => Timestamp::MAX,
        State::Unscheduled { .. } => kept.since,
        // The first attempt took its token away, so it has started by now or never will.
        State::Starting { .. } => after(kept.since, POD_STATUS_LAG),
        State::Running { since } => after(since, deadlines.registration),
    };
    // One answer can be wrong, and an old one may be from before a job.
    Some(
        if kept.asked_at >= hopeless_at && kept.attempts > 1 && now < after(kept.asked_at, TRUST_ABSENCE_FOR)
        {
            Step::StopPod
        } else {
            at_or_after(kept.retry_at().min(hopeless_at), now, Step::Deregister)
        },
    )
}

/// `None` while the pod may be running a job: then there is no deadline.
fn give_up_at(runner: &Runner, kept: Pending, deadlines: Deadlines) -> Option<Timestamp> {
    let deadline = if kept.why == Refusal::Busy {
        runner.pod.is_none_or(|pod| !pod.is_live()).then(|| after(kept.since, LONGEST_JOB_LEASE))
    } else {
        (!may_be_working(runner)).then(|| after(kept.since, deadlines.github))
    }?;
    // The runner stays for as long as its pod is stopping, so giving up sooner would only leave the registration.
    let stopping = runner.pod.filter(|pod| !pod.has_ended()).and_then(|pod| pod.deletion);
    Some(stopping.map_or(deadline, |it| deadline.max(after(it.due, GIVE_UP_ON_NODE_AFTER))))
}

fn may_be_working(runner: &Runner) -> bool {
    let live = runner.pod.filter(Pod::is_live);
    live.is_some_and(|pod| runner.job != Job::None || matches!(pod.state, State::Running { .. }))
}

fn clean_up(runner: &Runner, deadlines: Deadlines, now: Timestamp) -> Step {
    match (runner.pod, runner.deleted_at) {
        (Some(pod), _) if pod.is_live() => {
            let since = runner.finishing_since.filter(|_| runner.may_outlast_its_job());
            let is_vouched_for = runner.registration == Registration::Gone;
            let step = if is_vouched_for { Step::DeletePod } else { Step::DeletePodIfUnchanged };
            at_or_after(since.map_or(now, |it| after(it, deadlines.pod_finish)), now, step)
        }
        // GitHub says that there is no job, so only the template's own grace is still of use.
        (Some(pod @ Pod { deletion: Some(deletion), .. }), _)
            if runner.registration == Registration::Gone
                && !pod.has_ended()
                && deletion.grace > runner.grace().max(USUAL_GRACE) =>
        {
            Step::DeletePod
        }
        (Some(Pod { deletion: Some(deletion), .. }), Some(_)) => {
            at_or_after(after(deletion.due, GIVE_UP_ON_NODE_AFTER), now, Step::AbandonPod)
        }
        (None, Some(deleted_at)) if job_is_still_in_target(runner) => {
            at_or_after(after(deleted_at, AWAIT_TARGET_FOR), now, Step::Release)
        }
        (None, Some(_)) => Step::Release,
        _ => Step::Wait(None),
    }
}

/// If the runner went now, its pool would start another for a job that is already done.
fn job_is_still_in_target(runner: &Runner) -> bool {
    runner.replaceable
        && match runner.job {
            Job::None => runner.verdict == Some(Verdict::Worked),
            Job::Taken => true,
            Job::Completed => false,
        }
}

fn at_or_after(time: Timestamp, now: Timestamp, step: Step) -> Step {
    if now >= time { step } else { Step::Wait(Some(time)) }
}
