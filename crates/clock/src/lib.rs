//! The services' one source of time and randomness, so that a test can replace both.
//!
//! Durations are measured with Tokio's `Instant`, which follows a paused runtime. `clippy.toml` forbids the other sources.
#![expect(clippy::disallowed_methods, reason = "this crate stands in for them")]

use std::cell::Cell;
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinError;
use tokio::time::Instant;

thread_local! {
    static VIRTUAL_START: Cell<Option<(Timestamp, Instant)>> = const { Cell::new(None) };
}

pub fn now() -> Timestamp {
    VIRTUAL_START
        .get()
        .map_or_else(Timestamp::now, |(start, at)| start.checked_add(at.elapsed()).unwrap_or(Timestamp::MAX))
}

/// For names. It is not fit for secrets.
pub fn random() -> u32 {
    fastrand::u32(..)
}

/// Scales a wait by a random factor, so that those who failed together do not retry together.
pub fn jitter(wait: Duration, factors: Range<f64>) -> Duration {
    let factor = factors.start + fastrand::f64() * (factors.end - factors.start);
    Duration::try_from_secs_f64(wait.as_secs_f64() * factor).unwrap_or(wait)
}

/// Runs slow work on another thread. A simulation runs it in place, which keeps the order of its events fixed.
pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, JoinError> {
    if VIRTUAL_START.get().is_some() { Ok(work()) } else { tokio::task::spawn_blocking(work).await }
}

/// From here on, this thread's time runs from `start` at the pace of its runtime, and its randomness follows `seed`.
pub fn simulate(start: Timestamp, seed: u64) {
    VIRTUAL_START.set(Some((start, Instant::now())));
    fastrand::seed(seed);
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_mins(1);

    #[test]
    fn a_simulated_thread_has_its_own_time_and_repeats_its_seed() {
        let run = |seed| {
            let simulated = move || {
                simulate(Timestamp::UNIX_EPOCH, seed);
                (now().strftime("%F").to_string(), random(), jitter(MINUTE, 0.5..1.0))
            };
            std::thread::spawn(simulated).join().unwrap()
        };
        assert_eq!((run(1).0.as_str(), run(1)), ("1970-01-01", run(1)));
        assert_ne!(run(1), run(2));
        assert!(now() > "2025-01-01T00:00:00Z".parse().unwrap());
    }

    #[test]
    fn jitter_keeps_to_its_range_and_never_overflows() {
        assert!((0..1_000).all(|_| (MINUTE / 2..=MINUTE).contains(&jitter(MINUTE, 0.5..1.0))));
        assert_eq!(jitter(Duration::MAX, 2.0..3.0), Duration::MAX);
    }
}
