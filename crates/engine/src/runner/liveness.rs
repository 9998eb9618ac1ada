//! Finds runners whose container runs although they will never work again.
//!
//! It only ever says which runner to give up. Its pod still goes only once GitHub has removed it.

use std::time::Duration;

use jiff::Timestamp;

use super::{Job, Runner};
use crate::pod::State;
use crate::time::after;

/// What GitHub said of a runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// With a job, or with no word on that.
    Online,
    /// Online, and said to have no job.
    Idle,
    Offline,
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Offline,
    Unregistered,
    /// It was to end after its one job, which is over.
    JobGone,
}

/// What GitHub has said of one runner so far. Losing it only starts the wait again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liveness {
    doubt: Option<Doubt>,
    served: bool,
    heard_at: Timestamp,
}

/// An unbroken run of bad answers.
#[derive(Clone, Copy, Debug)]
struct Doubt {
    trouble: Trouble,
    since: Timestamp,
    latest: Timestamp,
}

impl Liveness {
    /// Since when the runner has been one that GitHub should show online, if it is one.
    pub fn applies_since(runner: &Runner) -> Option<Timestamp> {
        let serves = runner.deleted_at.is_none() && runner.verdict.is_none() && !runner.mode.standalone;
        match runner.pod.filter(|pod| serves && pod.is_live())?.state {
            State::Running { since } => Some(since),
            _ => None,
        }
    }

    /// Takes note of the answer to a question that was asked `at` some time.
    ///
    /// No answer ends any doubt: runners cannot reach GitHub either then, and need time to return.
    pub fn note(&mut self, answer: Option<Presence>, runner: &Runner, at: Timestamp) {
        if at < self.heard_at {
            return;
        }
        self.heard_at = at;
        self.served |= runner.job != Job::None || matches!(answer, Some(Presence::Online | Presence::Idle));
        let trouble = match answer {
            _ if Self::applies_since(runner).is_none_or(|since| at < since) => None,
            Some(Presence::Offline) => Some(Trouble::Offline),
            Some(Presence::Absent) => Some(Trouble::Unregistered),
            Some(Presence::Idle) if runner.job != Job::None && !runner.mode.persistent => {
                Some(Trouble::JobGone)
            }
            Some(Presence::Online | Presence::Idle) | None => None,
        };
        let since = self.doubt.map_or(at, |doubt| doubt.since);
        self.doubt = trouble.map(|trouble| Doubt { trouble, since, latest: at });
    }

    /// What GitHub has said more than once.
    pub fn trouble(&self) -> Option<Trouble> {
        self.doubt.filter(|doubt| doubt.latest > doubt.since).map(|doubt| doubt.trouble)
    }

    /// Whether the runner is to be given up. An offline one may return, but a registration never does.
    pub fn is_overdue(&self, patience: Duration) -> bool {
        self.trouble() == Some(Trouble::Unregistered)
            || self.doubt.is_some_and(|it| it.latest > it.since && it.latest >= after(it.since, patience))
    }

    pub fn doubted_since(&self) -> Option<Timestamp> {
        self.doubt.map(|doubt| doubt.since)
    }

    /// Whether it once worked. If so its loss is a disruption, and says nothing about its template.
    pub fn has_served(&self) -> bool {
        self.served
    }
}

#[cfg(test)]
mod tests {
    use super::Presence::{Absent, Idle, Offline, Online};
    use super::*;
    use crate::pod::Pod;
    use crate::runner::RunnerMode;
    use crate::time::at;

    fn running() -> Runner {
        Runner {
            pod: Some(Pod { state: State::Running { since: at(0) }, deletion: None }),
            ..Runner::default()
        }
    }

    /// The minute in which a runner is given up, with one answer a minute and five minutes' patience.
    fn given_up(runner: Runner, answers: &[Option<Presence>]) -> Option<i64> {
        let mut watch = Liveness::default();
        let overdue = (0..).zip(answers).find(|(minute, answer)| {
            watch.note(**answer, &runner, at(minute * 60));
            watch.is_overdue(Duration::from_mins(5))
        });
        overdue.map(|(minute, _)| minute)
    }

    #[test]
    fn an_offline_runner_gets_time_and_an_unregistered_one_a_second_look() {
        assert_eq!(given_up(running(), &[Some(Offline); 9]), Some(5));
        assert_eq!(given_up(running(), &[Some(Absent); 9]), Some(1));
        assert_eq!(given_up(running(), &[Some(Absent), Some(Online)].repeat(9)), None);
    }

    #[test]
    fn ten_minutes_without_github_prove_nothing_and_start_the_wait_again() {
        let answers = [vec![Some(Offline); 5], vec![None; 10], vec![Some(Offline); 9]].concat();
        assert_eq!(given_up(running(), &answers), Some(20));
    }

    #[test]
    fn only_a_runner_that_was_to_end_after_its_job_is_useless_when_idle() {
        let used = Runner { job: Job::Taken, ..running() };
        let persistent = Runner { mode: RunnerMode { persistent: true, standalone: false }, ..used };
        assert_eq!(
            [used, persistent, running()].map(|it| given_up(it, &[Some(Idle); 9])),
            [Some(5), None, None]
        );
    }

    #[test]
    fn only_a_pools_running_runner_is_watched_and_only_by_answers_since_it_started() {
        let with = |state| Runner { pod: Some(Pod { state, deletion: None }), ..running() };
        for runner in [
            with(State::Starting { since: at(0) }),
            with(State::Running { since: at(3600) }),
            Runner { deleted_at: Some(at(0)), ..running() },
            Runner { mode: RunnerMode { persistent: false, standalone: true }, ..running() },
        ] {
            assert_eq!(given_up(runner, &[Some(Absent); 9]), None, "{runner:?}");
        }
    }

    #[test]
    fn an_older_listing_does_not_overrule_a_newer_answer() {
        let mut watch = Liveness::default();
        watch.note(Some(Online), &running(), at(9));
        watch.note(Some(Absent), &running(), at(8));
        assert_eq!(watch.doubted_since(), None);
    }

    #[test]
    fn a_runner_has_served_once_it_was_online_or_had_a_job() {
        let served = |runner, answer| {
            let mut watch = Liveness::default();
            watch.note(Some(answer), &runner, at(1));
            watch.note(Some(Offline), &runner, at(2));
            watch.has_served()
        };
        assert!(!served(running(), Offline));
        assert!(served(running(), Idle) && served(Runner { job: Job::Taken, ..running() }, Offline));
    }
}
