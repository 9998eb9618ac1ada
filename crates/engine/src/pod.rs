//! A runner's pod, and what to do when it ends. None of this waits for GitHub.

use std::time::Duration;

use jiff::Timestamp;

use crate::runner_log;

/// What containers get to stop in once there is no job, unless their template asks for more.
pub const SHORT_GRACE: Duration = Duration::from_secs(2);
/// Kubernetes' default.
pub const USUAL_GRACE: Duration = Duration::from_secs(30);

/// The runner's exit code when GitHub no longer accepts its version.
const VERSION_REFUSED: i32 = 7;
/// A shell adds this to the number of the signal that ended it.
pub const SIGNALLED: i32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pod {
    pub state: State,
    pub deletion: Option<Deletion>,
}

/// The state of the `runner` container. The pod's phase says nothing while a sidecar runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The pod has no node yet.
    Unscheduled {
        since: Timestamp,
    },
    Starting {
        since: Timestamp,
    },
    Running {
        since: Timestamp,
    },
    Ended(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited {
        code: i32,
    },
    /// An init container failed, or the node turned the pod down.
    NeverStarted,
    /// The cluster took the pod away. That says nothing about the template.
    Disrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deletion {
    pub grace: Duration,
    /// When the grace ends.
    pub due: Timestamp,
}

impl Deletion {
    pub fn began_at(&self) -> Timestamp {
        self.due.checked_sub(self.grace).unwrap_or(Timestamp::MIN)
    }
}

impl Pod {
    /// Whether deleting the pod could cost a job.
    pub fn is_live(&self) -> bool {
        !self.has_ended() && self.deletion.is_none()
    }

    pub fn has_yet_to_start(&self) -> bool {
        matches!(self.state, State::Unscheduled { .. } | State::Starting { .. })
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended(_))
    }
}

/// How a runner ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Worked,
    Failed,
    Outdated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reap {
    Leave,
    Delete,
    /// Read the log and record a [`Verdict`], then delete. The log goes with the pod.
    JudgeFirst(Ending),
}

/// `accounted_for` and `grace` are those of its [`crate::runner::Runner`].
pub fn reap(pod: &Pod, accounted_for: bool, grace: Duration) -> Reap {
    match (pod.state, pod.deletion) {
        (State::Ended(_), Some(deletion)) if deletion.grace > grace => Reap::Delete,
        (State::Ended(ending), None) if accounted_for || ending == Ending::Disrupted => Reap::Delete,
        (State::Ended(ending), None) => Reap::JudgeFirst(ending),
        _ => Reap::Leave,
    }
}

/// The runner's scripts turn most fatal errors into exit code 0, so only its log can show that it worked.
///
/// `None` if nothing speaks for or against its template. Its pool counts such ends, in case they repeat.
pub fn judge(ending: Ending, log: Option<&str>) -> Option<Verdict> {
    let Ending::Exited { code } = ending else { return Some(Verdict::Failed) };
    if code == VERSION_REFUSED && !log.is_some_and(runner_log::shows_bare_refusal) {
        return Some(Verdict::Outdated);
    }
    // A runner that has had a job exits with 0, or is killed.
    let Some(log) = log else { return (1..=SIGNALLED).contains(&code).then_some(Verdict::Failed) };
    match log {
        log if runner_log::shows_job(log) || runner_log::shows_withdrawn_job(log) => Some(Verdict::Worked),
        log if runner_log::shows_bare_refusal(log) => Some(Verdict::Failed),
        // Older runners have no exit code for it, and they are the ones that GitHub refuses.
        log if log.contains("is deprecated and cannot receive messages") => Some(Verdict::Outdated),
        log if runner_log::shows_idle_to_the_end(log) => None,
        _ => Some(Verdict::Failed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const EXIT_0: Ending = Ending::Exited { code: 0 };

    fn pod(state: State, grace: Option<u64>) -> Pod {
        Pod { state, deletion: grace.map(|it| Deletion { grace: Duration::from_secs(it), due: at(0) }) }
    }

    #[test]
    fn an_ended_pod_goes_at_once_unless_its_log_is_needed() {
        assert_eq!(reap(&pod(State::Ended(EXIT_0), None), true, SHORT_GRACE), Reap::Delete);
        assert_eq!(reap(&pod(State::Ended(Ending::Disrupted), None), false, SHORT_GRACE), Reap::Delete);
        assert_eq!(reap(&pod(State::Ended(EXIT_0), None), false, SHORT_GRACE), Reap::JudgeFirst(EXIT_0));
    }

    #[test]
    fn a_pod_that_has_not_ended_is_left_alone() {
        for grace in [None, Some(3600)] {
            assert_eq!(reap(&pod(State::Running { since: at(0) }, grace), true, SHORT_GRACE), Reap::Leave);
            assert_eq!(reap(&pod(State::Starting { since: at(0) }, grace), true, SHORT_GRACE), Reap::Leave);
        }
    }

    #[test]
    fn a_long_grace_is_cut_short_once_the_runner_has_ended_unless_it_is_the_templates() {
        assert_eq!(reap(&pod(State::Ended(EXIT_0), Some(3600)), false, Duration::from_hours(1)), Reap::Leave);
        assert_eq!(reap(&pod(State::Ended(EXIT_0), Some(3600)), false, SHORT_GRACE), Reap::Delete);
        assert_eq!(reap(&pod(State::Ended(EXIT_0), Some(2)), false, SHORT_GRACE), Reap::Leave);
    }

    #[test]
    fn a_runner_is_judged_by_its_log_and_not_by_its_exit_code() {
        use Verdict::{Failed, Outdated, Worked};
        const IDLE: &str = "2026-01-01 00:00:00Z: Listening for Jobs";
        const FATAL: &str = "Runner listener exit with terminated error, stop the service, no retry needed.";
        const FORBIDDEN: &str =
            "Error: Forbidden Runner version v2.336.0 is deprecated and cannot receive messages.";
        for (code, lines, verdict) in [
            (0, &[][..], Some(Failed)),
            (0, &["Job build completed with result: Failed"], Some(Worked)),
            (137, &["Running job: build"], Some(Worked)),
            (137, &["[WORKER 2026-01-01 00:00:00Z INFO Worker] Job message:"], Some(Worked)),
            (0, &[IDLE, "[RUNNER INFO] Acknowledge returned job-not-found for ephemeral"], Some(Worked)),
            (0, &[IDLE, "Exiting runner..."], None),
            (143, &[IDLE, "Exiting..."], None),
            (137, &[IDLE, "Runner connect error: reset", "Runner reconnected."], None),
            (0, &[IDLE, "The runner no longer exists on the server. Cleaning up"], None),
            (
                0,
                &[IDLE, "An error occurred: gone", "[RUNNER ERR] RunnerNotFoundException: gone", FATAL],
                None,
            ),
            (0, &[IDLE, "An error occurred: Access denied", FATAL], Some(Failed)),
            (137, &[IDLE, "Runner connect error: reset"], Some(Failed)),
            (0, &["The runner registration has been deleted from the server", FATAL], Some(Failed)),
            (7, &[], Some(Outdated)),
            (7, &[IDLE, FORBIDDEN], Some(Failed)),
            (0, &[IDLE, FORBIDDEN], Some(Failed)),
            (
                0,
                &[IDLE, "Runner version v2.324.0 is deprecated and cannot receive messages."],
                Some(Outdated),
            ),
        ] {
            assert_eq!(judge(Ending::Exited { code }, Some(&lines.join("\n"))), verdict, "{code} {lines:?}");
        }
        assert_eq!(judge(Ending::NeverStarted, Some("Running job: build")), Some(Failed));
    }

    #[test]
    fn a_missing_log_proves_nothing() {
        assert_eq!(
            [0, 137, 1].map(|code| judge(Ending::Exited { code }, None)),
            [None, None, Some(Verdict::Failed)]
        );
        assert_eq!(judge(Ending::NeverStarted, None), Some(Verdict::Failed));
    }
}
