//! The one runner with which a pool tries a new template, beside those that serve its jobs.

use std::time::Duration;

use jiff::Timestamp;

use super::{Member, Stage};
use crate::pod::State;
use crate::runner::Runner;
use crate::time::after;

/// How long the only job of a pool waits for the trial runner, before another is started for it.
const STANDS_IN_FOR: Duration = Duration::from_secs(20);
/// From when and until when a trial runner that lacks room is offered that of an idle runner.
const BORROWS_ROOM: [Duration; 2] = [Duration::from_secs(15), Duration::from_secs(28)];
/// A kubelet tries a pull or a container a second time within this.
const PATIENCE_WITH_OBSTACLE: Duration = Duration::from_secs(30);

/// A trial runner that has yet to come online.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    pub created_at: Timestamp,
    /// Since when no node or no quota has had room for it.
    pub lacks_room_since: Option<Timestamp>,
}

/// Whether the pool should have a trial runner. One that is under way is finished, even if its job has gone.
pub fn is_wanted(target: usize, ceiling: usize, at_zero: bool, trials: &[Member]) -> bool {
    let is_under_way = trials.iter().any(|it| it.current && it.stage <= Stage::Starting);
    ceiling > 0 && (target > 0 || at_zero || is_under_way)
}

impl Trial {
    /// The target of the `others`, and when it will change. A trial runner usually comes on top of the pool's.
    pub fn leaves(
        self,
        target: usize,
        others: &[Member],
        has_failed: bool,
        now: Timestamp,
    ) -> (usize, Option<Timestamp>) {
        let is_alone = target == 1 && !has_failed && others.iter().all(|it| it.stage > Stage::Busy);
        let standing_in = is_alone.then(|| [Timestamp::MIN, after(self.created_at, STANDS_IN_FOR)]);
        // A runner that is on its way may be for a job.
        let all_are_up = others.iter().all(|it| it.stage > Stage::Starting);
        let borrowing =
            self.lacks_room_since.filter(|_| all_are_up).map(|since| BORROWS_ROOM.map(|it| after(since, it)));
        let spans = standing_in.into_iter().chain(borrowing);
        let takes_a_place = spans.clone().any(|[from, to]| (from..to).contains(&now));
        (target.saturating_sub(takes_a_place.into()), spans.flatten().filter(|it| *it > now).min())
    }

    /// When it has failed, unless it comes online first. `grace` is for finding room, and `connect` for a running container.
    pub fn deadline(
        self,
        runner: &Runner,
        obstacle_since: Option<Timestamp>,
        grace: Duration,
        connect: Duration,
    ) -> Option<Timestamp> {
        match (runner.pod.map(|pod| pod.state), self.lacks_room_since) {
            (_, Some(since)) => Some(after(since, grace)),
            (None | Some(State::Starting { .. }), _) => {
                obstacle_since.map(|it| after(it, PATIENCE_WITH_OBSTACLE))
            }
            (Some(State::Running { since }), _) => Some(after(since, connect)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::Pod;
    use crate::time::at;

    fn member(stage: Stage) -> Member {
        Member { sequence: 0, slot: None, current: true, stage, proven: false, lost: false, changes_at: None }
    }

    #[test]
    fn a_pool_at_zero_starts_none_unless_asked_and_a_closed_one_never() {
        let wanted = |target, ceiling, at_zero| is_wanted(target, ceiling, at_zero, &[]);
        assert_eq!(
            [wanted(1, 1, false), wanted(0, 9, false), wanted(0, 9, true), wanted(0, 0, true)],
            [true, false, true, false]
        );
        assert_eq!(
            [Stage::Starting, Stage::Unschedulable, Stage::Failed].map(|it| is_wanted(
                0,
                9,
                false,
                &[member(it)]
            )),
            [true, true, false]
        );
    }

    #[test]
    fn a_lone_job_waits_for_the_trial_briefly_and_not_for_one_that_has_failed_before() {
        let leaves = |target, others: &[Member], has_failed, now| {
            Trial::default().leaves(target, others, has_failed, at(now))
        };
        assert_eq!(leaves(1, &[member(Stage::Leaving)], false, 19), (0, Some(at(20))));
        assert_eq!(leaves(1, &[], false, 20), (1, None));
        assert_eq!(leaves(1, &[], true, 0), (1, None));
        assert_eq!(leaves(1, &[member(Stage::Idle)], false, 0), (1, None));
        assert_eq!(leaves(5, &[], false, 0), (5, None));
    }

    #[test]
    fn a_trial_without_room_is_offered_one_place_for_a_while() {
        let trial = Trial { lacks_room_since: Some(at(100)), ..Trial::default() };
        assert_eq!(
            [114, 115, 128].map(|now| trial.leaves(3, &[], false, at(now))),
            [(3, Some(at(115))), (2, Some(at(128))), (3, None)]
        );
        assert_eq!(trial.leaves(3, &[member(Stage::Starting)], false, at(115)), (3, None));
    }

    #[test]
    fn a_slow_pull_is_no_failure_and_a_failing_one_soon_is() {
        let deadline = |state, obstacle_since, lacks_room_since| {
            let runner = Runner { pod: Some(Pod { state, deletion: None }), ..Runner::default() };
            let trial = Trial { lacks_room_since, ..Trial::default() };
            trial
                .deadline(&runner, obstacle_since, Duration::from_mins(5), Duration::from_mins(1))
                .map(Timestamp::as_second)
        };
        let since = at(10);
        assert_eq!(
            [None, Some(at(50))].map(|it| deadline(State::Starting { since }, it, None)),
            [None, Some(80)]
        );
        assert_eq!(deadline(State::Running { since }, None, None), Some(70));
        assert_eq!(deadline(State::Unscheduled { since }, None, Some(since)), Some(310));
    }
}
