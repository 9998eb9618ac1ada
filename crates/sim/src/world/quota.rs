//! The REST API's hourly quota, which all tokens of one credential share, and each scope's limit on registrations.

use std::time::Instant;

use jiff::Timestamp;

use super::{Credential, Outcome, Refusal, Scope, World, timers::after};

const WINDOW_SECONDS: i64 = 3600;

#[derive(Default)]
pub(crate) struct Quota {
    pub used: u32,
    /// Seconds since the epoch.
    pub reset: i64,
}

impl Quota {
    pub fn headers(&self, limit: u32) -> [(&'static str, String); 5] {
        [
            ("x-ratelimit-limit", limit.to_string()),
            ("x-ratelimit-remaining", limit.saturating_sub(self.used).to_string()),
            ("x-ratelimit-used", self.used.to_string()),
            ("x-ratelimit-reset", self.reset.to_string()),
            ("x-ratelimit-resource", "core".to_owned()),
        ]
    }
}

impl World {
    /// The current window, which begins with the first request after the last one has ended.
    pub fn quota(&mut self, credential: &Credential) -> &mut Quota {
        let (quota, now) = (self.quotas.entry(credential.clone()).or_default(), Timestamp::now().as_second());
        if quota.reset <= now {
            *quota = Quota { used: 0, reset: now + WINDOW_SECONDS };
        }
        quota
    }

    pub(super) fn count_registration(&mut self, scope: &Scope) -> Outcome<()> {
        let (limit, now) = (self.settings.registration_limit, Instant::now());
        if limit == 0 {
            return Ok(());
        }
        let expiries = self.registration_expiries.entry(scope.clone()).or_default();
        while expiries.pop_front_if(|expiry| *expiry <= now).is_some() {}
        if let Some(soonest) = expiries.front().filter(|_| expiries.len() >= limit) {
            return Err(Refusal::too_many(
                "The rate limit for registering runners is exceeded.",
                *soonest - now,
            ));
        }
        expiries.push_back(after(self.settings.registration_window));
        Ok(())
    }
}
