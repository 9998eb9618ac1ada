//! The limits that all tokens of one credential share at the REST API, and each scope's limit on registrations.

use std::collections::VecDeque;
use std::time::Duration;

use http::StatusCode;
use paddock_clock as clock;
use tokio::time::Instant;

use super::timers::after;
use super::{Credential, Outcome, Refusal, Scope, World};
use crate::Endpoint;

const WINDOW_SECONDS: i64 = 3600;
const POINTS_WINDOW: Duration = Duration::from_mins(1);
const SIGN_INS_AN_HOUR: u32 = 10_000;

/// Each has an hourly quota of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Bucket {
    Core,
    /// The exchange of a registration token for the Actions service's.
    RunnerRegistration,
}

#[derive(Default)]
pub(crate) struct Quota {
    resource: &'static str,
    pub limit: u32,
    pub used: u32,
    /// Seconds since the epoch.
    pub reset: i64,
}

impl Quota {
    pub fn remaining(&self) -> u32 {
        self.limit.saturating_sub(self.used)
    }

    pub fn headers(&self) -> [(&'static str, String); 5] {
        [
            ("x-ratelimit-limit", self.limit.to_string()),
            ("x-ratelimit-remaining", self.remaining().to_string()),
            ("x-ratelimit-used", self.used.to_string()),
            ("x-ratelimit-reset", self.reset.to_string()),
            ("x-ratelimit-resource", self.resource.to_owned()),
        ]
    }
}

/// When each thing that counts against a limit stops counting, soonest first.
#[derive(Default)]
pub(super) struct Window(VecDeque<Instant>);

impl Window {
    /// A `limit` of 0 is none. Fails with the time until there is more room.
    fn spend(&mut self, cost: usize, limit: usize, counts_for: Duration) -> Result<(), Duration> {
        let now = Instant::now();
        while self.0.pop_front_if(|expiry| *expiry <= now).is_some() {}
        if limit > 0 && self.0.len() + cost > limit {
            return Err(self.0.front().map_or(counts_for, |soonest| *soonest - now));
        }
        self.0.extend(std::iter::repeat_n(after(counts_for), cost));
        Ok(())
    }
}

impl World {
    /// The current window, which begins with the first request after the last one has ended.
    pub fn quota(&mut self, credential: &Credential, bucket: Bucket) -> &mut Quota {
        let quota = self.quotas.entry((credential.clone(), bucket)).or_default();
        let now = clock::now().as_second();
        if quota.reset <= now {
            (quota.used, quota.reset) = (0, now + WINDOW_SECONDS);
        }
        (quota.resource, quota.limit) = match bucket {
            Bucket::Core => ("core", self.settings.rate_limit),
            Bucket::RunnerRegistration => ("actions_runner_registration", SIGN_INS_AN_HOUR),
        };
        quota
    }

    /// GitHub's secondary limit. A token that is not valid is left for the endpoint to refuse.
    pub fn spend_points(&mut self, token: &str, endpoint: Endpoint, points: usize) -> Outcome<()> {
        let Ok((_, credential)) = self.credentials.admit(token, Some) else { return Ok(()) };
        let route = if endpoint == Endpoint::ListRunnersByName { Endpoint::ListRunners } else { endpoint };
        let window = self.points.entry(credential).or_default().entry(route).or_default();
        window.spend(points, self.settings.points_limit, POINTS_WINDOW).map_err(|wait| {
            self.traffic.throttled += 1;
            let message = "You have exceeded a secondary rate limit.";
            Refusal::rest(StatusCode::FORBIDDEN, message).retry_after(Some(wait))
        })
    }

    pub(super) fn count_registration(&mut self, scope: &Scope) -> Outcome<()> {
        let (window, settings) = (self.registrations.entry(scope.clone()).or_default(), &self.settings);
        window.spend(1, settings.registration_limit, settings.registration_window).map_err(|wait| {
            let message = "Too many runners were configured lately.";
            Refusal::service(StatusCode::TOO_MANY_REQUESTS, "ConfigureTooManyRunnersException", message)
                .retry_after(Some(wait).filter(|_| !settings.no_registration_retry_after))
        })
    }
}
