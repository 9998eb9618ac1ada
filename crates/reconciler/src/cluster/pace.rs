//! Spreads out the work that grows with a pool: passes over its runners, and writes of its counts.

use std::time::Duration;

use jiff::Timestamp;
use paddock_engine::time::after;
use parking_lot::Mutex;

/// Hundreds of busy pools would otherwise spend more writes on their counts than on their runners.
const ANY_POOLS_COUNTS_EVERY: Duration = Duration::from_millis(100);
const COUNTS_WAIT_AT_MOST: Duration = Duration::from_secs(30);
const REST_PER_RUNNER: Duration = Duration::from_micros(50);

/// A pass reads every runner, so a large pool lets changes gather between passes.
pub async fn rest(runners: usize) {
    let rest = REST_PER_RUNNER.saturating_mul(runners.try_into().unwrap_or(u32::MAX));
    if rest >= Duration::from_millis(1) {
        tokio::time::sleep(rest).await;
    }
}

/// Gives all pools' counts their times to be written, first come, first served.
#[derive(Default)]
pub struct CountsPace {
    free_at: Mutex<Timestamp>,
}

impl CountsPace {
    pub fn book(&self, now: Timestamp) -> Timestamp {
        let mut free_at = self.free_at.lock();
        let booked = (*free_at).clamp(now, after(now, COUNTS_WAIT_AT_MOST));
        *free_at = after(booked, ANY_POOLS_COUNTS_EVERY);
        booked
    }
}
