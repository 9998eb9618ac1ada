//! A limit on each pod's calls. A job's own code can read the pod's token, and each call costs API reads.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering};

use governor::clock::{Clock, DefaultClock};
use governor::middleware::NoOpMiddleware;
use governor::state::keyed::HashMapStateStore;
use governor::{Quota, RateLimiter};

use crate::refusal::Refusal;

/// A job makes two calls, and a persistent runner may get through two jobs in a second.
const QUOTA: Quota = Quota::per_second(NonZeroU32::new(4).unwrap()).allow_burst(NonZeroU32::new(10).unwrap());
const SWEEP_EVERY: usize = 1024;

/// Remembers only the pods of the last few seconds, and those of the calls since the last sweep.
pub(crate) struct RateLimit<C: Clock = DefaultClock> {
    pods: RateLimiter<String, HashMapStateStore<String>, C, NoOpMiddleware<C::Instant>>,
    calls: AtomicUsize,
}

impl<C: Clock> RateLimit<C> {
    pub fn new(clock: C) -> Self {
        Self { pods: RateLimiter::hashmap_with_clock(QUOTA, clock), calls: AtomicUsize::new(0) }
    }

    pub fn admit(&self, pod_uid: &str) -> Result<(), Refusal> {
        if self.calls.fetch_add(1, Ordering::Relaxed).is_multiple_of(SWEEP_EVERY) {
            self.pods.retain_recent();
            self.pods.shrink_to_fit();
        }
        self.pods.check_key(&pod_uid.to_owned()).map_err(|_| Refusal::RateLimited)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use governor::clock::FakeRelativeClock;

    use super::*;

    #[test]
    fn each_pod_gets_ten_calls_and_then_four_a_second() {
        let clock = FakeRelativeClock::default();
        let limit = RateLimit::new(clock.clone());
        let admitted = |pod| (0..100).filter(|_| limit.admit(pod).is_ok()).count();

        assert_eq!([admitted("a"), admitted("a"), admitted("b")], [10, 0, 10]);
        clock.advance(Duration::from_secs(2));
        assert_eq!(admitted("a"), 8);
    }

    #[test]
    fn pods_that_have_gone_quiet_are_forgotten() {
        let clock = FakeRelativeClock::default();
        let limit = RateLimit::new(clock.clone());
        for pod in 0..10 * SWEEP_EVERY {
            limit.admit(&pod.to_string()).unwrap();
            clock.advance(Duration::from_millis(10));
        }
        assert!(limit.pods.len() < 2 * SWEEP_EVERY, "{}", limit.pods.len());
    }
}
