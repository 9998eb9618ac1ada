//! Everything that happens because time has passed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::World;
use crate::MessageKind;

pub(super) enum Timer {
    Requeue { job: i64, requeues: u32 },
    GiveUpOnJob(i64),
    CheckRunner(i64),
    Deregister(i64),
    SendMessage { set: i64, kind: MessageKind, message: Value },
}

/// Timers are never cancelled. Each checks, when it fires, whether it still applies.
#[derive(Default)]
pub(super) struct Timers {
    due: BTreeMap<(Instant, u64), Timer>,
    started: u64,
}

impl Timers {
    pub fn start(&mut self, delay: Duration, timer: Timer) {
        self.started += 1;
        self.due.insert((after(delay), self.started), timer);
    }

    fn pop_due(&mut self, now: Instant) -> Option<Timer> {
        self.due.first_entry().filter(|entry| entry.key().0 <= now).map(|entry| entry.remove_entry().1)
    }
}

/// The instant `delay` from now. The cap keeps any setting from overflowing the clock.
pub(super) fn after(delay: Duration) -> Instant {
    Instant::now() + delay.min(Duration::from_hours(24 * 365 * 10))
}

/// Whether a client that long-polls is still there.
pub(super) struct Presence {
    open_polls: u32,
    expires: Instant,
}

impl Presence {
    pub fn new(patience: Duration) -> Self {
        Self { open_polls: 0, expires: after(patience) }
    }

    pub fn renew(&mut self, patience: Duration) {
        self.expires = after(patience);
    }

    pub fn poll_opened(&mut self) {
        self.open_polls += 1;
    }

    pub fn poll_closed(&mut self) {
        self.open_polls = self.open_polls.saturating_sub(1);
    }

    pub fn is_polling(&self) -> bool {
        self.open_polls > 0
    }

    pub fn has_lapsed(&self) -> bool {
        !self.is_polling() && self.expires <= Instant::now()
    }
}

impl World {
    pub fn tick(&mut self) {
        let now = Instant::now();
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Requeue { job, requeues } => self.requeue(job, requeues),
                Timer::GiveUpOnJob(job) => self.cancel_waiting_job(job),
                Timer::CheckRunner(runner) => self.check_runner(runner),
                Timer::Deregister(runner) if self.is_stuck(runner) => {
                    self.timers.start(Duration::from_secs(1), Timer::Deregister(runner));
                }
                Timer::Deregister(runner) => self.forget_runner(runner),
                Timer::SendMessage { set, kind, message } => {
                    if let Some(set) = self.sets.get_mut(&set) {
                        set.queue.send(self.faults.wakes_poll(kind), [message]);
                    }
                }
            }
        }
        self.expire_sessions();
        self.forget_dormant_sets();
    }
}
