//! Removing a classic runner, whose pod registers itself with a token and may do so at any moment.

use std::time::Duration;

use jiff::Timestamp;

use super::{Job, Refusal, Runner, RunnerMode};
use crate::pod::{State, Verdict};
use crate::runner_log::{begins_at, last_job_started_at, shows_job, shows_job_under_way, shows_listening};
use crate::time::after;

/// GitHub ends every job on a self-hosted runner after five days.
const LONGEST_JOB: Duration = Duration::from_hours(5 * 24);

/// A runner's container prints its first line sooner than this, and cannot start a job and fill a log as well.
const FIRST_LINE_WITHIN: Duration = Duration::from_secs(30);

/// Kubernetes gives a node that has stopped reporting this long to come back.
const NODE_MAY_RETURN_FOR: Duration = Duration::from_mins(5);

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

/// Whether an ephemeral runner's latest job began longer ago than any job lasts. If it still runs, it has hung.
pub fn has_outlasted_its_job(log: &str, now: Timestamp) -> bool {
    last_job_started_at(log).is_some_and(|start| now >= after(start, LONGEST_JOB))
}

/// A job may go on behind a node that only the API server cannot reach, where no log can be read.
pub fn has_waited_for_its_node(runner: &Runner, now: Timestamp) -> bool {
    runner.deleted_at.is_some_and(|at| now >= after(at, NODE_MAY_RETURN_FOR))
}

/// The part of a log that says whether there is a job. `None` while a job's line may be among those that were not
/// read, or that the node has rotated away. `head` has the node's timestamps.
pub fn telling_part<'a>(
    runner: &Runner,
    (head, reaches_the_end): (&'a str, bool),
    tail: &'a str,
    now: Timestamp,
) -> Option<&'a str> {
    let Some(State::Running { since }) = runner.pod.map(|pod| pod.state) else { return Some(tail) };
    if shows_job(tail) || shows_listening(tail) {
        return Some(tail);
    }
    let is_whole = reaches_the_end && begins_at(head).is_none_or(|at| at < after(since, FIRST_LINE_WITHIN));
    let has_waited_out_any_job = runner.deleted_at.is_some_and(|at| now >= after(at, LONGEST_JOB));
    (is_whole || has_waited_out_any_job || shows_job(head) && !runner.mode.persistent).then_some(head)
}

/// A runner that GitHub has never listed may be at work under another name, or have had its job already.
pub fn refusal_by_log(log: &str, mode: RunnerMode) -> Option<Refusal> {
    if shows_job_under_way(log) {
        return Some(Refusal::BusyByLog);
    }
    (mode.persistent || !shows_job(log)).then_some(Refusal::Unlisted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::{Ending, Pod};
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
    fn five_days_count_from_the_time_on_the_jobs_own_line_and_an_unreadable_time_never_ends() {
        let outlasts = |log| [432_059, 432_060].map(|second| has_outlasted_its_job(log, at(second)));
        assert_eq!(
            outlasts("1970-01-01 00:00:00Z: Listening for Jobs\n1970-01-01 00:01:00Z: Running job: a"),
            [false, true]
        );
        assert_eq!(
            outlasts("[RUNNER INFO Terminal] WRITE LINE: 1970-01-01 00:01:00Z: Running job: a"),
            [false, true]
        );
        assert_eq!(
            outlasts("1970-01-01 00:00:00Z: Running job: a\n1970-01-02 00:00:00Z: Running job: b"),
            [false; 2]
        );
        for log in
            ["", "1970-01-01 00:00:00Z: Listening for Jobs", "Running job: a", "ééééééééééé.: Running job: a"]
        {
            assert_eq!(outlasts(log), [false; 2], "{log}");
        }
    }

    #[test]
    fn a_log_without_a_job_proves_nothing_unless_all_of_it_was_read() {
        let runner = Runner { deleted_at: Some(at(0)), ..with_pod(State::Running { since: at(0) }) };
        let [first, rotated] = ["1970-01-01T00:00:29.5Z noise", "1970-01-01T00:00:30.5Z noise"];
        let told = |head, tail, second| telling_part(&runner, head, tail, at(second));
        assert_eq!(told((first, true), "noise", 60), Some(first));
        assert_eq!(told(("", true), "", 60), Some(""));
        assert_eq!(told((first, false), "noise", 60), None);
        assert_eq!(told((rotated, true), "noise", 431_999), None);
        assert_eq!(told((rotated, true), "noise", 432_000), Some(rotated));
        assert_eq!(told((rotated, false), "Listening for Jobs", 60), Some("Listening for Jobs"));

        let with_job = ("1970-01-01T00:00:09Z Job a completed with result: Succeeded", false);
        assert_eq!(told(with_job, "noise", 60), Some(with_job.0));
        assert_eq!(telling_part(&Runner { mode: PERSISTENT, ..runner }, with_job, "noise", at(60)), None);
    }

    #[test]
    fn an_unlisted_runner_may_go_only_once_its_only_job_is_over() {
        let started = "2026-01-01 00:00:00Z: Running job: build\n";
        let ended = format!("{started}2026-01-01 00:01:00Z: Job build completed with result: Succeeded\n");
        let refusals = |mode| ["", started, &ended].map(|log| refusal_by_log(log, mode));
        let (unlisted, busy) = (Some(Refusal::Unlisted), Some(Refusal::BusyByLog));
        assert_eq!(refusals(RunnerMode::default()), [unlisted, busy, None]);
        assert_eq!(refusals(PERSISTENT), [unlisted, busy, unlisted]);
    }
}
