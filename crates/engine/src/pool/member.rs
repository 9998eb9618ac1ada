//! A runner as its pool sees it.

use std::time::Duration;

use jiff::Timestamp;

use crate::pod::{Pod, SHORT_GRACE, State, USUAL_GRACE, Verdict};
use crate::runner::{Job, Runner};
use crate::time::after;

/// Time for a finished runner to make way, or for preemption, before a rollout stops counting on more room.
const PATIENCE_WITH_SCHEDULER: Duration = Duration::from_secs(15);
/// Running for this long without a job shows that the template works.
pub const PROOF_OF_HEALTH: Duration = Duration::from_secs(30);
/// A clean exit with no trace of a job may be a short job whose messages are still on their way.
const AWAIT_JOB_MESSAGES: Duration = Duration::from_secs(5);
const STRANDED_AFTER: Duration = Duration::from_secs(30);

/// The stages up to `Occupied` can be given up, and are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// GitHub or the API server refuses to launch it. It keeps trying.
    Refused,
    /// Its pod has found no node for a while.
    Unschedulable,
    Starting,
    Idle,
    /// A persistent runner with a job. Under load it is never idle, so it is retired as it is, and finishes.
    Occupied,
    Busy,
    /// It failed before it had a job, and its pool has yet to take note.
    Failed,
    /// It will take no job, but its pod or its registration may still exist.
    Leaving,
    /// It is slow to go, and holds no place meanwhile: its containers are still at work of their own, its node is
    /// probably dead, its ended pod cannot be deleted, or GitHub still holds the job that died with its pod.
    Stranded,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Its place in the order in which the pool made its runners.
    pub sequence: u64,
    /// Which of its pool's volumes it has. The last are given up first, so that a smaller pool can drop them.
    pub slot: Option<usize>,
    /// Whether it was made from the pool's present template.
    pub current: bool,
    pub stage: Stage,
    /// Whether it has shown that its template works.
    pub proven: bool,
    /// Whether its pod was taken away, or ended for no known fault, before it was proven.
    pub lost: bool,
    /// When `stage` or `proven` will change without anything happening.
    pub changes_at: Option<Timestamp>,
}

impl Stage {
    /// Whether it is serving and can be retired.
    pub(super) fn is_up(self) -> bool {
        matches!(self, Self::Idle | Self::Occupied)
    }
}

/// What a pool knows about a runner beyond its lifecycle.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate observation")]
pub struct Origin {
    pub sequence: u64,
    pub slot: Option<usize>,
    pub current: bool,
    pub launch_refused: bool,
    /// It registers itself, and nothing shows that it has. Such a runner must not replace one that works.
    pub unlisted: bool,
    /// GitHub has listed it as online at some time.
    pub was_online: bool,
    /// Since when the placeholder that it needs before its pod has found no node.
    pub lacks_room_since: Option<Timestamp>,
    /// When it exited with code 0 and without a known job.
    pub clean_exit_at: Option<Timestamp>,
    /// How long it had run when its pod was taken away, or ended for no known fault.
    pub lost_after: Option<Duration>,
}

impl Member {
    pub fn new(runner: &Runner, origin: Origin, now: Timestamp) -> Self {
        let mut clock = Clock { now, next: None };
        let stage = stage(runner, origin, &mut clock);
        let proven = match runner.pod {
            _ if runner.job != Job::None || runner.verdict == Some(Verdict::Worked) => true,
            _ if origin.unlisted => false,
            Some(Pod { state: State::Running { since }, .. }) => clock.passed(since, PROOF_OF_HEALTH),
            _ => origin.lost_after >= Some(PROOF_OF_HEALTH),
        };
        Self {
            sequence: origin.sequence,
            slot: origin.slot,
            current: origin.current,
            stage,
            proven,
            lost: origin.lost_after.is_some() && !proven,
            changes_at: clock.next,
        }
    }
}

fn stage(runner: &Runner, origin: Origin, clock: &mut Clock) -> Stage {
    let live = runner.pod.filter(Pod::is_live);
    let failed = matches!(runner.verdict, Some(Verdict::Failed | Verdict::Outdated));

    if failed && runner.deleted_at.is_none() {
        let exit = origin.clean_exit_at.filter(|exit| *exit <= clock.now);
        let certain = exit.is_none_or(|exit| clock.passed(exit, AWAIT_JOB_MESSAGES));
        return if certain || runner.job != Job::None { Stage::Failed } else { Stage::Leaving };
    }
    if runner.finishing_since.is_some() || stranding(runner).is_some_and(|(from, by)| clock.passed(from, by))
    {
        return Stage::Stranded;
    }
    match (live.map(|pod| pod.state), runner.job) {
        (Some(_), Job::Taken) if !runner.mode.persistent => Stage::Busy,
        (Some(_), Job::Taken) if runner.deleted_at.is_none() => Stage::Occupied,
        _ if runner.deleted_at.is_some() || runner.job != Job::None => Stage::Leaving,
        (Some(State::Running { .. }), _) if !origin.unlisted => Stage::Idle,
        (Some(State::Unscheduled { since }), _) if clock.passed(since, PATIENCE_WITH_SCHEDULER) => {
            Stage::Unschedulable
        }
        (None, _) if runner.had_pod || runner.pod.is_some() => Stage::Leaving,
        (None, _) if origin.launch_refused => Stage::Refused,
        (None, _) if origin.lacks_room_since.is_some_and(|it| clock.passed(it, PATIENCE_WITH_SCHEDULER)) => {
            Stage::Unschedulable
        }
        _ => Stage::Starting,
    }
}

/// When it began to go, and how long it keeps its place from then.
fn stranding(runner: &Runner) -> Option<(Timestamp, Duration)> {
    let Some(pod) = runner.pod else {
        return runner.held_for_dead_job_since().map(|since| (since, STRANDED_AFTER));
    };
    let Some(deletion) = pod.deletion else {
        // The API server refuses to delete it.
        return runner.deleted_at.filter(|_| pod.has_ended()).map(|since| (since, STRANDED_AFTER));
    };
    let keeps_place_for = match runner.job {
        _ if pod.has_ended() && deletion.grace > SHORT_GRACE => AWAIT_JOB_MESSAGES,
        Job::None => deletion.grace.min(USUAL_GRACE) + STRANDED_AFTER,
        _ => deletion.grace.saturating_add(STRANDED_AFTER),
    };
    Some((deletion.began_at(), keeps_place_for))
}

/// Answers whether a time has passed, and remembers the earliest that has not.
struct Clock {
    now: Timestamp,
    next: Option<Timestamp>,
}

impl Clock {
    fn passed(&mut self, start: Timestamp, delay: Duration) -> bool {
        let time = after(start, delay);
        if time > self.now {
            self.next = Some(self.next.map_or(time, |next| next.min(time)));
        }
        time <= self.now
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::{Deletion, Ending};
    use crate::runner::RunnerMode;
    use crate::time::at;

    fn with_pod(state: State) -> Runner {
        Runner { pod: Some(Pod { state, deletion: None }), had_pod: true, ..Runner::default() }
    }

    fn seen(runner: Runner, origin: Origin, second: i64) -> (Stage, bool, Option<i64>) {
        let member = Member::new(&runner, origin, at(second));
        (member.stage, member.proven, member.changes_at.map(Timestamp::as_second))
    }

    #[test]
    fn a_runner_is_proven_by_a_job_or_by_staying_up() {
        let idle = with_pod(State::Running { since: at(0) });
        assert_eq!(seen(idle, Origin::default(), 1), (Stage::Idle, false, Some(30)));
        assert_eq!(seen(idle, Origin::default(), 30), (Stage::Idle, true, None));
        assert_eq!(seen(Runner { job: Job::Taken, ..idle }, Origin::default(), 1), (Stage::Busy, true, None));
    }

    #[test]
    fn a_runner_is_lost_only_if_it_had_neither_a_job_nor_stayed_up() {
        let is_lost = |job, seconds| {
            let origin = Origin { lost_after: Some(Duration::from_secs(seconds)), ..Origin::default() };
            Member::new(&Runner { job, ..with_pod(State::Ended(Ending::Disrupted)) }, origin, at(99)).lost
        };
        assert_eq!(
            [is_lost(Job::None, 29), is_lost(Job::None, 30), is_lost(Job::Taken, 0)],
            [true, false, false]
        );
    }

    #[test]
    fn an_ended_pod_that_cannot_be_deleted_frees_its_place() {
        let runner = Runner { deleted_at: Some(at(0)), ..with_pod(State::Ended(Ending::Exited { code: 0 })) };
        assert_eq!(
            [29, 30].map(|now| seen(runner, Origin::default(), now).0),
            [Stage::Leaving, Stage::Stranded]
        );
    }

    #[test]
    fn a_runner_that_registers_itself_is_starting_until_it_is_listed() {
        let (running, unlisted) =
            (with_pod(State::Running { since: at(0) }), Origin { unlisted: true, ..Origin::default() });
        assert_eq!(seen(running, unlisted, 86_400), (Stage::Starting, false, None));
    }

    #[test]
    fn a_persistent_runner_with_a_job_can_be_retired() {
        let mode = RunnerMode { persistent: true, standalone: false };
        let busy = Runner { job: Job::Taken, mode, ..with_pod(State::Running { since: at(0) }) };
        assert_eq!(seen(busy, Origin::default(), 1).0, Stage::Occupied);
        assert_eq!(seen(Runner { deleted_at: Some(at(1)), ..busy }, Origin::default(), 1).0, Stage::Leaving);
    }

    #[test]
    fn a_runner_leaves_whether_its_exit_or_its_completion_comes_first() {
        let completed = Runner { job: Job::Completed, ..with_pod(State::Running { since: at(0) }) };
        let exited = Runner { job: Job::Taken, ..with_pod(State::Ended(Ending::Exited { code: 0 })) };
        for runner in [completed, exited] {
            assert_eq!(seen(runner, Origin::default(), 1).0, Stage::Leaving);
        }
    }

    #[test]
    fn a_clean_exit_becomes_a_failure_only_after_job_messages_had_their_chance() {
        let failed = Runner { verdict: Some(Verdict::Failed), had_pod: true, ..Runner::default() };
        let clean = Origin { clean_exit_at: Some(at(10)), ..Origin::default() };
        assert_eq!(seen(failed, Origin::default(), 10), (Stage::Failed, false, None));
        assert_eq!(seen(failed, clean, 10), (Stage::Leaving, false, Some(15)));
        assert_eq!(seen(failed, clean, 15), (Stage::Failed, false, None));
        assert_eq!(seen(failed, clean, 9), (Stage::Failed, false, None));
        assert_eq!(
            seen(Runner { job: Job::Completed, ..failed }, clean, 11),
            (Stage::Failed, true, Some(15))
        );
    }

    #[test]
    fn a_pod_at_work_of_its_own_frees_its_place() {
        let after_its_job = Runner { job: Job::Taken, ..with_pod(State::Running { since: at(0) }) };
        let finishing = Runner { finishing_since: Some(at(9)), ..after_its_job };
        assert_eq!(seen(finishing, Origin::default(), 9).0, Stage::Stranded);

        let deletion = Some(Deletion { grace: Duration::from_hours(1), due: at(3600) });
        let stranded_at = |state, job| {
            seen(Runner { pod: Some(Pod { state, deletion }), job, ..after_its_job }, Origin::default(), 0).2
        };
        assert_eq!(stranded_at(State::Ended(Ending::Exited { code: 0 }), Job::Taken), Some(5));
        assert_eq!(stranded_at(State::Starting { since: at(0) }, Job::None), Some(60));
        assert_eq!(stranded_at(State::Running { since: at(0) }, Job::Taken), Some(3630));
    }

    #[test]
    fn waiting_pods_are_named_only_after_a_while() {
        let unscheduled = with_pod(State::Unscheduled { since: at(0) });
        assert_eq!(seen(unscheduled, Origin::default(), 14), (Stage::Starting, false, Some(15)));
        assert_eq!(seen(unscheduled, Origin::default(), 15).0, Stage::Unschedulable);

        let deletion = Some(Deletion { grace: Duration::from_secs(2), due: at(2) });
        let pod = Some(Pod { state: State::Ended(Ending::Disrupted), deletion });
        assert_eq!(
            seen(Runner { pod, ..unscheduled }, Origin::default(), 31),
            (Stage::Leaving, false, Some(32))
        );
        assert_eq!(seen(Runner { pod, ..unscheduled }, Origin::default(), 32).0, Stage::Stranded);
    }
}
