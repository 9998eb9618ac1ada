//! Removing a classic runner, whose pod registers itself with a token and may do so at any moment.

use std::time::Duration;

use jiff::Timestamp;

use super::{Job, Refusal, Runner};
use crate::pod::Verdict;
use crate::runner_log::{shows_job, shows_job_under_way};
use crate::time::after;

/// GitHub ends every job on a self-hosted runner after five days.
const LONGEST_JOB: Duration = Duration::from_hours(5 * 24);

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

/// A runner that GitHub has never listed may be at work under another name, or have had its job already.
pub fn refusal_by_log(log: &str, runner: &Runner, now: Timestamp) -> Option<Refusal> {
    let has_hung = runner.deleted_at.is_some_and(|at| now >= after(at, LONGEST_JOB));
    if shows_job_under_way(log) && (runner.mode.persistent || !has_hung) {
        return Some(Refusal::BusyByLog);
    }
    (runner.mode.persistent || !shows_job(log)).then_some(Refusal::Unlisted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::{Ending, Pod, State};
    use crate::runner::RunnerMode;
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
    fn an_unlisted_runner_may_go_only_once_its_only_job_is_over() {
        let started = "2026-01-01 00:00:00Z: Running job: build\n";
        let ended = format!("{started}2026-01-01 00:01:00Z: Job build completed with result: Succeeded\n");
        let single_use = Runner { deleted_at: Some(at(0)), ..Runner::default() };
        let persistent = Runner { mode: PERSISTENT, ..single_use };
        let refusals =
            |runner, second| ["", started, &ended].map(|log| refusal_by_log(log, &runner, at(second)));
        let (unlisted, busy, five_days) = (Some(Refusal::Unlisted), Some(Refusal::BusyByLog), 432_000);
        assert_eq!(refusals(single_use, five_days - 1), [unlisted, busy, None]);
        assert_eq!(refusals(single_use, five_days), [unlisted, None, None]);
        assert_eq!(refusals(persistent, five_days), [unlisted, busy, unlisted]);
    }
}
