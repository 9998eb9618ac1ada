//! Arithmetic on times that come from outside, and so must not overflow.

use std::time::Duration;

use jiff::Timestamp;

pub fn after(start: Timestamp, delay: Duration) -> Timestamp {
    start.checked_add(delay).unwrap_or(Timestamp::MAX)
}

/// How long it is from `now` until `then`; zero if that has passed.
pub fn until(then: Timestamp, now: Timestamp) -> Duration {
    then.duration_since(now).try_into().unwrap_or_default()
}

/// The wait after `failures` failures in a row: `first`, doubled each time, up to `longest`.
pub fn doubling(first: Duration, longest: Duration, failures: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(longest)
}

#[cfg(test)]
pub(crate) fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extremes_saturate() {
        assert_eq!(after(Timestamp::MAX, Duration::MAX), Timestamp::MAX);
        assert_eq!(until(at(5), at(9)), Duration::ZERO);
        assert_eq!(until(at(9), at(5)), Duration::from_secs(4));
    }

    #[test]
    fn waits_double_up_to_the_longest() {
        let wait = |failures| doubling(Duration::from_secs(5), Duration::from_mins(1), failures).as_secs();
        assert_eq!([1, 2, 3, 4, 5, u32::MAX].map(wait), [5, 10, 20, 40, 60, 60]);
    }
}
