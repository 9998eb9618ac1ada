//! A pool's forecast, between the engine and the status that keeps it.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::WarmStatus;
use paddock_engine::demand::Limits;
use paddock_engine::time::after;
use paddock_engine::warm::{Forecast, Goal};

/// How often to ask for the spares while nothing happens.
pub const ASK_EVERY: Duration = Duration::from_secs(5);
const STORE_EVERY: Duration = Duration::from_mins(1);

pub struct Warm {
    pub forecast: Forecast,
    status: Option<WarmStatus>,
    stored: Option<String>,
    store_at: Timestamp,
}

impl Warm {
    pub fn restore(stored: Option<String>) -> Self {
        let forecast = stored.as_deref().map(Forecast::restore).unwrap_or_default();
        Self { forecast, status: None, stored, store_at: Timestamp::MIN }
    }

    /// The spare runners to have, and why.
    pub fn spares(&mut self, goal: Goal, limits: Limits, now: Timestamp) -> (u32, WarmStatus) {
        let spares = self.forecast.spares(goal, limits, now);
        let status = WarmStatus {
            for_new_runs: spares.for_new_runs,
            for_later_stages: spares.for_later_stages,
            placeholders: spares.placeholders,
            start_seconds: spares.start_time.and_then(|it| it.as_secs().try_into().ok()),
        };
        (spares.runners(), *self.status.insert(status.or_as(self.status)))
    }

    /// What the status should hold. It changes at most once a minute, and not while there are no jobs.
    pub fn to_store(&mut self, now: Timestamp) -> Option<String> {
        if self.store_at <= now
            && let Some(news) = self.forecast.take_news()
        {
            (self.stored, self.store_at) = (Some(news), after(now, STORE_EVERY));
        }
        self.stored.clone()
    }
}
