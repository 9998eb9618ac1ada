//! Waiting for a condition. Nothing here measures speed: the deadline only turns a hang into a failure.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use crate::simulation;

/// Generous, for a loaded machine. While debugging, set fewer seconds in `PADDOCK_PATIENCE` to fail sooner.
pub static PATIENCE: LazyLock<Duration> = LazyLock::new(|| {
    let seconds = std::env::var("PADDOCK_PATIENCE").ok().and_then(|text| text.parse().ok());
    Duration::from_secs(seconds.unwrap_or(120))
});

/// Repeats `check` until it succeeds. If it never does, its last error says what was seen instead.
pub fn eventually<T>(mut check: impl FnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    let mut pause = Duration::from_millis(50);
    loop {
        match check() {
            Ok(value) => return Ok(value),
            Err(error) if started.elapsed() > *PATIENCE => {
                return Err(error.context(format!("still not so after {:?}", *PATIENCE)));
            }
            Err(_) => sleep(pause),
        }
        // A simulation's time costs next to nothing, and a look at it no less than at a real cluster.
        let longest = if simulation::current().is_some() { started.elapsed() / 10 } else { Duration::ZERO };
        pause = (pause * 2).min(longest.max(Duration::from_millis(400)));
    }
}

/// Lets time pass, which in a simulation is when everything else runs.
pub fn sleep(duration: Duration) {
    match simulation::current() {
        Some(simulation) => simulation.block_on(tokio::time::sleep(duration)),
        None => std::thread::sleep(duration),
    }
}
