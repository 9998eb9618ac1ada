//! What a failed launch means, and how soon a successful one must show in the runner's status.

use std::time::Duration;

use jiff::Timestamp;

use super::{Runner, RunnerMode};
use crate::pod::State;
use crate::time::after;

/// A pod that starts within this time is never reported as pending.
const AWAIT_START_FOR: Duration = Duration::from_secs(5);
/// In a burst, the API server's time goes to pods first.
const YIELD_TO_BURST_FOR: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchFailure {
    /// The runner has failed, and its pool backs off.
    Fatal,
    /// It is tried again, and one failure is not worth stopping the pool for.
    Transient,
    /// It is tried again, and its pool makes no further runner meanwhile.
    Repeated,
}

impl LaunchFailure {
    /// `failures` includes this one. The user of a standalone runner can still correct its template.
    pub fn judge(is_template_invalid: bool, mode: RunnerMode, failures: u32) -> Self {
        match failures {
            _ if is_template_invalid && !mode.standalone => Self::Fatal,
            ..=1 => Self::Transient,
            _ => Self::Repeated,
        }
    }
}

/// Since when a healthy runner's first status has been put off, or `None` if it is due.
pub fn first_status_may_wait_since(runner: &Runner, is_in_burst: bool, now: Timestamp) -> Option<Timestamp> {
    let (since, delay) = match runner.pod?.state {
        State::Unscheduled { since } | State::Starting { since } | State::Running { since }
            if is_in_burst =>
        {
            (since, YIELD_TO_BURST_FOR)
        }
        State::Running { .. } | State::Ended(_) => return None,
        State::Unscheduled { since } | State::Starting { since } => (since, AWAIT_START_FOR),
    };
    (now < after(since, delay)).then_some(since)
}
