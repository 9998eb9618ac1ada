//! When the listener leaves a message of started jobs unacknowledged, and takes it up later.
//!
//! In a burst, recording a job's start slows down the runners that other jobs still wait for. A held message holds up
//! the later ones, so it is held only while its set's own runners are being registered: new jobs would queue behind
//! those anyway.

use std::time::Duration;

use jiff::Timestamp;

use crate::runner::LONGEST_DELAY;
use crate::time::{after, until};

/// Each of hundreds of sets registers a runner more often than this. Counts that stand still may be out of date.
const AWAIT_REGISTRATION_FOR: Duration = Duration::from_secs(30);
/// A set that lacks fewer runners has no burst of its own, and its next job should not wait.
const MISSING_RUNNERS: u32 = 8;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// What GitHub counts for a scale set.
#[derive(Clone, Copy, Debug)]
pub struct Counts {
    pub offered: u32,
    pub assigned: u32,
    pub registered: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Hold {
    began_at: Timestamp,
    counts: Counts,
    registered_at: Timestamp,
}

impl Hold {
    /// `None` if the message is not to be held. At its maximum, a set's count stays the same as jobs come and go.
    pub fn begin(counts: Counts, max_runners: u32, now: Timestamp) -> Option<Self> {
        let is_bursting = counts.assigned.saturating_sub(counts.registered) >= MISSING_RUNNERS;
        (is_bursting && counts.assigned < max_runners).then_some(Self {
            began_at: now,
            counts,
            registered_at: now,
        })
    }

    /// How long to wait before asking for the counts again. `None` once the message should be handled.
    pub fn pause(&mut self, counts: Counts, now: Timestamp) -> Option<Duration> {
        let before = std::mem::replace(&mut self.counts, counts);
        if counts.registered > before.registered {
            self.registered_at = now;
        }
        // A later message tells of any job that has come or gone.
        let goes_on = (counts.offered, counts.assigned) == (0, before.assigned)
            && counts.registered < counts.assigned
            && now
                < after(self.registered_at, AWAIT_REGISTRATION_FOR).min(after(self.began_at, LONGEST_DELAY));
        goes_on.then(|| (until(now, self.began_at) / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn counts(assigned: u32, registered: u32) -> Counts {
        Counts { offered: 0, assigned, registered }
    }

    fn hold(counts: Counts) -> Hold {
        Hold::begin(counts, u32::MAX, at(0)).unwrap()
    }

    #[test]
    fn only_a_set_that_lacks_many_runners_and_is_below_its_maximum_holds() {
        let begins = |counts, max| Hold::begin(counts, max, at(0)).is_some();
        assert_eq!([begins(counts(20, 12), 21), begins(counts(20, 13), 21)], [true, false]);
        assert!(!begins(counts(20, 12), 20));
    }

    #[test]
    fn a_message_is_held_only_while_runners_are_missing_and_the_jobs_stay_the_same() {
        let goes_on = |now| hold(counts(200, 50)).pause(now, at(1)).is_some();
        assert!(goes_on(counts(200, 50)) && goes_on(counts(200, 199)));
        assert!(!goes_on(counts(200, 200)) && !goes_on(counts(199, 60)) && !goes_on(counts(201, 60)));
        let offered = Counts { offered: 1, ..counts(200, 60) };
        assert!(!goes_on(offered) && hold(offered).pause(offered, at(0)).is_none());
    }

    #[test]
    fn a_hold_ends_when_no_runner_registers_and_in_any_case_after_five_minutes() {
        let mut hold = hold(counts(900, 0));
        let mut pause = |registered, now| hold.pause(counts(900, registered), at(now)).map(|it| it.as_secs());
        assert_eq!(
            [pause(1, 1), pause(1, 12), pause(1, 30), pause(1, 31)],
            [Some(1), Some(3), Some(5), None]
        );
        assert_eq!([pause(2, 299), pause(3, 300)], [Some(5), None]);
    }
}
