//! The metrics about pools that more than one service exports. A query sums them, so they must be alike.

use std::time::Duration;

use super::Definition;

/// Those of the object that the user wrote.
pub const LABELS: &[&str] = &["namespace", "kind", "name"];

pub const QUEUE_TIME: Definition = Definition::histogram(
    "paddock_pool_queue_duration_seconds",
    LABELS,
    "How long the jobs that got a runner had waited for it.",
);
pub const QUEUE_BUCKETS: &[f64] =
    &[1., 2., 5., 10., 15., 30., 45., 60., 120., 300., 600., 1200., 1800., 3600., 10800.];

/// Of ARC's histograms about jobs.
pub const ARC_BUCKETS: &[f64] = &[
    0.01, 0.05, 0.1, 0.5, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 12., 15., 18., 20., 25., 30., 40., 50.,
    60., 70., 80., 90., 100., 110., 120., 150., 180., 210., 240., 300., 360., 420., 480., 540., 600., 900.,
    1200., 1800., 2400., 3000., 3600.,
];

pub const POLL_AGE: Definition = Definition::gauge(
    "paddock_pool_last_poll_age_seconds",
    LABELS,
    "Time since GitHub last answered a poll for a scale set's jobs, or for a classic pool's runners.",
);

/// The value of a gauge of time.
pub fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}
