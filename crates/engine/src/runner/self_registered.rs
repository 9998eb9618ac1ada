//! Removing a classic runner, whose pod registers itself with a token and may do so at any moment.

use std::time::Duration;

use jiff::Timestamp;

use super::{Job, Liveness, Refusal, Runner, RunnerMode};
use crate::pod::Verdict;
use crate::runner_log::{shows_job, shows_job_under_way};
use crate::time::after;

/// GitHub ends every job on a self-hosted runner after five days.
const LONGEST_JOB: Duration = Duration::from_hours(5 * 24);
/// Until then an unlisted runner in a job is left alone, since most jobs are shorter.
const UNLISTED_JOB_PATIENCE: Duration = Duration::from_hours(1);

/// How far this process has got with the runner. A later variant compares as greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    #[default]
    Untried,
    Launching,
    /// The Secret is gone, so that a pod that has not started never will.
    TokenWithdrawn,
    /// A busy persistent runner has lost its labels, so that no further job matches it.
    Unlabelled,
}

impl Progress {
    pub fn cannot_have_registered(self, runner: &Runner) -> bool {
        !runner.had_pod && self == Self::Untried
    }

    pub fn must_withdraw_token(self, runner: &Runner) -> bool {
        runner.pod.is_some_and(|pod| pod.has_yet_to_start()) && self < Self::TokenWithdrawn
    }

    /// This is asked once GitHub has refused to remove the runner.
    pub fn must_remove_labels(self, runner: &Runner) -> bool {
        runner.mode.persistent && self < Self::Unlabelled
    }
}

/// GitHub removes an ephemeral runner after its job. Once the pod has ended, a wrong answer costs no job.
pub fn is_absence_final(runner: &Runner) -> bool {
    let has_worked = runner.job != Job::None || runner.verdict == Some(Verdict::Worked);
    has_worked && !runner.mode.persistent && runner.pod.is_none_or(|pod| pod.has_ended())
}

/// Whether to give up an unlisted ephemeral runner in its job. [`RunnerLog`] then keeps its pod while that job can last.
pub fn may_have_hung(runner: &Runner, now: Timestamp) -> bool {
    Liveness::applies_since(runner).is_some_and(|since| now >= after(since, UNLISTED_JOB_PATIENCE))
}

/// The log of a runner that GitHub has never listed. It may be at work under another name, or have had its job already.
#[derive(Default)]
pub struct RunnerLog {
    /// When the log was first seen to show a job under way.
    job_since: Option<Timestamp>,
}

impl RunnerLog {
    /// A runner that seems to be in its only job for longer than any job lasts has hung.
    pub fn refusal(&mut self, log: &str, mode: RunnerMode, now: Timestamp) -> Option<Refusal> {
        // The job's start may have been rotated out of the log.
        if shows_job_under_way(log) || self.job_since.is_some() && !mode.persistent && !shows_job(log) {
            let over_by = after(*self.job_since.get_or_insert(now), LONGEST_JOB);
            return (mode.persistent || now < over_by).then_some(Refusal::BusyByLog);
        }
        (mode.persistent || !shows_job(log)).then_some(Refusal::Unlisted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::{Ending, Pod, State};
    use crate::time::at;

    const PERSISTENT: RunnerMode = RunnerMode { persistent: true, standalone: false };

    fn with_pod(state: State) -> Runner {
        Runner { pod: Some(Pod { state, deletion: None }), had_pod: true, ..Runner::default() }
    }

    #[test]
    fn a_token_is_withdrawn_once_and_only_before_the_runner_starts() {
        let [starting, running] =
            [State::Starting { since: at(0) }, State::Running { since: at(0) }].map(with_pod);
        assert!(Progress::Launching.must_withdraw_token(&starting));
        assert!(!Progress::TokenWithdrawn.must_withdraw_token(&starting));
        assert!(!Progress::Launching.must_withdraw_token(&running));
    }

    #[test]
    fn a_launch_that_was_tried_may_have_made_a_pod() {
        assert!(Progress::Untried.cannot_have_registered(&Runner::default()));
        assert!(!Progress::Launching.cannot_have_registered(&Runner::default()));
        assert!(!Progress::Untried.cannot_have_registered(&Runner { had_pod: true, ..Runner::default() }));
    }

    #[test]
    fn absence_is_believed_only_of_an_ephemeral_runner_that_has_worked_and_ended() {
        let ended = with_pod(State::Ended(Ending::Exited { code: 0 }));
        let worked = Runner { verdict: Some(Verdict::Worked), ..ended };
        let running = Runner { pod: with_pod(State::Running { since: at(0) }).pod, ..worked };
        let runners = [worked, ended, running, Runner { mode: PERSISTENT, ..worked }];
        assert_eq!(runners.each_ref().map(is_absence_final), [true, false, false, false]);
    }

    #[test]
    fn an_unlisted_runner_is_given_up_after_an_hour_and_a_rotated_log_does_not_end_its_job() {
        let running = with_pod(State::Running { since: at(0) });
        assert_eq!([3599, 3600].map(|second| may_have_hung(&running, at(second))), [false, true]);
        let mut judge = RunnerLog::default();
        let refusals =
            ["Running job: build\n", "other output\n"].map(|log| judge.refusal(log, running.mode, at(3600)));
        assert_eq!(refusals, [Some(Refusal::BusyByLog); 2]);
    }

    #[test]
    fn an_unlisted_runner_may_go_only_once_its_only_job_is_over() {
        let started = "2026-01-01 00:00:00Z: Running job: build\n";
        let ended = format!("{started}2026-01-01 00:01:00Z: Job build completed with result: Succeeded\n");
        let refusals = |mode| {
            let mut judge = RunnerLog::default();
            // The five days count from the job's start, however long the runner was idle before.
            let looks = [
                ("", 0),
                (started, 900_000),
                (started, 1_331_999),
                (started, 1_332_000),
                (&ended, 1_332_000),
            ];
            looks.map(|(log, second)| judge.refusal(log, mode, at(second)))
        };
        let (unlisted, busy) = (Some(Refusal::Unlisted), Some(Refusal::BusyByLog));
        assert_eq!(refusals(RunnerMode::default()), [unlisted, busy, busy, None, None]);
        assert_eq!(refusals(PERSISTENT), [unlisted, busy, busy, busy, unlisted]);
    }
}
