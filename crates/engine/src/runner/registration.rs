//! What is known about removing a runner's registration.

use std::time::Duration;

use jiff::Timestamp;

use crate::pod::Pod;
use crate::time::{after, doubling};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Registration {
    /// It may exist, whether or not its ID is known.
    #[default]
    Presumed,
    /// GitHub was asked to remove it, and has not.
    Pending(Pending),
    Gone,
    /// Given up on. It may still have a job.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    pub why: Refusal,
    /// The first of the attempts that ended this way.
    pub since: Timestamp,
    pub asked_at: Timestamp,
    pub attempts: u32,
    pub pod_was_live: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// GitHub says that the runner has a job.
    Busy,
    /// GitHub knows no such runner, but its log shows a job under way.
    BusyByLog,
    /// GitHub knows no such runner, but its pod registers itself and may be about to.
    Unlisted,
    /// GitHub could not be asked, which proves nothing.
    Unanswered,
    /// GitHub was not asked, because removals have to wait their turn. That is no attempt.
    Paced { seconds: u8 },
}

impl Registration {
    /// The state after one more attempt that did not remove it. `pod` is as it was before the attempt.
    pub fn kept(self, why: Refusal, pod: Option<Pod>, now: Timestamp) -> Self {
        if matches!(why, Refusal::Paced { .. }) {
            return self;
        }
        if why == Refusal::Unlisted && pod.is_none_or(|pod| pod.has_ended()) {
            return Self::Gone;
        }
        let pod_was_live = pod.is_some_and(|pod| pod.is_live());
        let (since, attempts) = match self {
            Self::Pending(before) if before.why == why && before.pod_was_live == pod_was_live => {
                (before.since, before.attempts.saturating_add(1))
            }
            _ => (now, 1),
        };
        Self::Pending(Pending { why, since, asked_at: now, attempts, pod_was_live })
    }
}

impl Pending {
    pub(super) fn retry_at(&self) -> Timestamp {
        after(self.asked_at, doubling(FIRST_RETRY, LONGEST_RETRY, self.attempts))
    }
}
