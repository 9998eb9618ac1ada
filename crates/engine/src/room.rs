//! Holding room on a node for a runner and its job's pod.
//!
//! A runner first gets one placeholder of the size of both, so that the scheduler finds a node for both. In a handover,
//! the runner's pod and a placeholder of the job pod's size take its place. Another waiting placeholder may slip into
//! that room meanwhile. It harms no job, since any real pod preempts it, as long as no runner is started on its word.

use std::time::Duration;

use jiff::Timestamp;

use crate::time::after;

/// The pods of other runners wake nobody, so what depends on them is looked at this often.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// The scheduler has tried a pod a second time by then.
const SCHEDULED_WITHIN: Duration = Duration::from_secs(3);
/// Room that a placeholder has not won back by then has gone to a real pod.
pub const ROOM_IS_LOST_AFTER: Duration = Duration::from_secs(20);
/// A handover that takes longer has stalled, and must not keep other pools off its node.
const HANDED_OVER_WITHIN: Duration = Duration::from_mins(1);
/// A job's pod that has not preempted its placeholder by then is not allowed to.
const PREEMPTS_WITHIN: Duration = Duration::from_secs(10);

/// A pod, as far as the scheduler has got with it.
#[derive(Clone, Copy, Debug)]
pub struct Scheduling {
    pub created_at: Timestamp,
    pub scheduled_at: Option<Timestamp>,
}

/// What takes the place of one runner's first placeholder.
#[derive(Clone, Copy, Debug)]
pub struct Handover {
    /// For its job's pod.
    pub placeholder: Scheduling,
    pub runner: Option<Scheduling>,
    /// The runner's pod needs no room on this node.
    pub runs_apart: bool,
}

/// For a runner whose first placeholder has a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Start,
    Wait(Timestamp),
    /// The placeholder is in another runner's room, and has to look for its own.
    Reschedule,
}

/// For a runner that has a pod, and whose job's pod is not running yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upkeep {
    /// It should have a placeholder. Look again then.
    Hold(Option<Timestamp>),
    Release,
    /// The room has gone, so it must take no job.
    Lost,
}

impl Scheduling {
    pub fn waiting_since(self) -> Option<Timestamp> {
        self.scheduled_at.is_none().then_some(self.created_at)
    }
}

impl Handover {
    /// `None` once all have their room. A placeholder that was preempted and made again dates from its runner.
    fn under_way_since(&self, now: Timestamp) -> Option<Timestamp> {
        let of_runner = self.runner.map_or(Some(self.placeholder.created_at), Scheduling::waiting_since);
        let mut waits =
            of_runner.filter(|_| !self.runs_apart).into_iter().chain(self.placeholder.waiting_since());
        let began_at =
            self.runner.map_or(Timestamp::MAX, |it| it.created_at).min(self.placeholder.created_at);
        waits.any(|since| now < after(since, HANDED_OVER_WITHIN)).then_some(began_at)
    }

    /// `grace` is how long the runner's pod may wait, as it does while its volume is made.
    pub fn upkeep(&self, job_pod: Option<Scheduling>, grace: Duration, now: Timestamp) -> Upkeep {
        if let Some(pod) = job_pod {
            let until = pod.waiting_since().map(|since| after(since, PREEMPTS_WITHIN)).filter(|it| now < *it);
            return until.map_or(Upkeep::Release, |until| Upkeep::Hold(Some(until)));
        }
        let of_runner = self.runner.and_then(Scheduling::waiting_since).filter(|_| !self.runs_apart);
        let of_placeholder = self.placeholder.waiting_since().map(|since| after(since, ROOM_IS_LOST_AFTER));
        match of_runner
            .map(|since| after(since, grace.max(ROOM_IS_LOST_AFTER)))
            .into_iter()
            .chain(of_placeholder)
            .min()
        {
            Some(deadline) if deadline <= now => Upkeep::Lost,
            deadline => Upkeep::Hold(deadline.map(|_| after(now, LOOK_AGAIN_AFTER))),
        }
    }
}

/// Room is a placeholder's own if it was there before a handover began, or is still there after it. Times are whole
/// seconds, so one from the same second waits too.
pub fn admit(scheduled_at: Timestamp, on_its_node: &[Handover], now: Timestamp) -> Admission {
    let earlier =
        || on_its_node.iter().filter(|it| it.under_way_since(now).is_some_and(|it| it <= scheduled_at));
    let is_crowded_out = |since: Timestamp| after(since.max(scheduled_at), SCHEDULED_WITHIN) <= now;
    if earlier().filter_map(|it| it.placeholder.waiting_since()).any(is_crowded_out) {
        Admission::Reschedule
    } else if earlier().next().is_some() {
        Admission::Wait(after(now, LOOK_AGAIN_AFTER))
    } else {
        Admission::Start
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const GRACE: Duration = Duration::from_mins(5);

    fn pod(created_at: i64, is_scheduled: bool) -> Scheduling {
        Scheduling { created_at: at(created_at), scheduled_at: is_scheduled.then(|| at(created_at)) }
    }

    fn handover(placeholder: Scheduling, runner: Option<Scheduling>) -> Handover {
        Handover { placeholder, runner, runs_apart: false }
    }

    #[test]
    fn a_placeholder_that_came_during_a_handover_starts_no_runner_until_that_is_over() {
        let waits_for_volume = handover(pod(10, true), Some(pod(11, false)));
        let admit = |scheduled_at, it| admit(at(scheduled_at), &[it], at(60));
        assert_eq!(
            [9, 10].map(|it| admit(it, waits_for_volume)),
            [Admission::Start, Admission::Wait(at(61))]
        );
        assert_eq!(admit(10, handover(pod(10, true), None)), Admission::Wait(at(61)));
        assert_eq!(admit(10, handover(pod(10, true), Some(pod(11, true)))), Admission::Start);
        assert_eq!(admit(10, Handover { runs_apart: true, ..waits_for_volume }), Admission::Start);
    }

    #[test]
    fn one_that_keeps_a_jobs_placeholder_out_makes_way() {
        let preempted = [handover(pod(50, false), Some(pod(10, true)))];
        assert_eq!(
            [(9, 99), (49, 52), (49, 53)].map(|(scheduled_at, now)| admit(
                at(scheduled_at),
                &preempted,
                at(now)
            )),
            [Admission::Start, Admission::Wait(at(53)), Admission::Reschedule]
        );
    }

    #[test]
    fn a_handover_that_has_stalled_holds_up_no_other() {
        for stalled in
            [handover(pod(10, true), Some(pod(10, false))), handover(pod(10, false), Some(pod(0, true)))]
        {
            assert_eq!(
                [69, 70].map(|now| admit(at(20), &[stalled], at(now)) == Admission::Start),
                [false, true]
            );
        }
    }

    #[test]
    fn room_is_held_until_the_jobs_pod_has_it() {
        let upkeep =
            |job_pod, now| handover(pod(0, true), Some(pod(0, true))).upkeep(job_pod, GRACE, at(now));
        assert_eq!(upkeep(None, 9999), Upkeep::Hold(None));
        assert_eq!(upkeep(Some(pod(5, true)), 5), Upkeep::Release);
        assert_eq!(
            [14, 15].map(|now| upkeep(Some(pod(5, false)), now)),
            [Upkeep::Hold(Some(at(15))), Upkeep::Release]
        );
    }

    #[test]
    fn room_that_does_not_come_back_is_lost() {
        let is_lost = |it: Handover, now| it.upkeep(None, GRACE, at(now)) == Upkeep::Lost;
        let (preempted, unscheduled) =
            (handover(pod(50, false), Some(pod(0, true))), handover(pod(0, true), Some(pod(0, false))));
        assert_eq!([69, 70].map(|now| is_lost(preempted, now)), [false, true]);
        assert_eq!([299, 300].map(|now| is_lost(unscheduled, now)), [false, true]);
        assert!(!is_lost(Handover { runs_apart: true, ..unscheduled }, 300));
    }
}
