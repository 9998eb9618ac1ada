//! What is known about removing a runner's registration.

use std::time::Duration;

use jiff::Timestamp;

use crate::time::{after, doubling};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Registration {
    /// It may exist, whether or not its ID is known.
    #[default]
    Presumed,
    /// GitHub was asked to remove it, and has not.
    Kept(Kept),
    /// Removed, or given up on.
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kept {
    pub why: Refusal,
    /// The first of the attempts that ended this way.
    pub since: Timestamp,
    pub attempts: u32,
    pub retry_at: Timestamp,
    pub pod_was_live: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// GitHub says that the runner has a job.
    Busy,
    /// GitHub could not be asked, which proves nothing.
    Unanswered,
}

impl Registration {
    /// The state after one more attempt that did not remove it.
    pub fn kept(self, why: Refusal, pod_is_live: bool, now: Timestamp) -> Self {
        let (since, attempts) = match self {
            Self::Kept(before) if before.why == why && before.pod_was_live == pod_is_live => {
                (before.since, before.attempts.saturating_add(1))
            }
            _ => (now, 1),
        };
        let retry_at = after(now, doubling(FIRST_RETRY, LONGEST_RETRY, attempts));
        Self::Kept(Kept { why, since, attempts, retry_at, pod_was_live: pod_is_live })
    }
}
