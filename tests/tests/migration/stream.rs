//! A steady stream of short jobs.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Result, anyhow};

use crate::world::{World, job};

/// Slow enough that a pool of fixed size keeps up, so that a wait shows a gap in service and not a backlog.
const JOB_EVERY: Duration = Duration::from_secs(5);

/// Queues jobs with each of `labels` while `steps` run. Then waits for them all, and prints the longest wait.
pub fn during(world: &World, labels: &[&str], steps: impl FnOnce() -> Result<()>) -> Result<()> {
    let (stop, stopped) = channel::<()>();
    let ids = std::thread::scope(|scope| {
        let stream = scope.spawn(move || {
            let mut ids = Vec::new();
            while stopped.recv_timeout(JOB_EVERY) == Err(RecvTimeoutError::Timeout) {
                for label in labels {
                    ids.extend(world.queue(job(label).run("sleep 1"))?);
                }
            }
            anyhow::Ok(ids)
        });
        let outcome = steps();
        drop(stop);
        outcome.and(stream.join().map_err(|_| anyhow!("the stream panicked"))?)
    })?;
    world.github.wait_until_passed(&ids)?;

    let jobs = world.github.state()?.jobs;
    for label in labels {
        let of_label = jobs.iter().filter(|it| it.labels.iter().any(|it| it == label));
        let waits: Vec<_> = of_label
            .filter_map(|it| Some((it.started_at?.duration_since(it.queued_at), it.queued_at)))
            .collect();
        if let Some((longest, queued_at)) = waits.iter().max() {
            let (count, seconds) = (waits.len(), longest.as_secs_f64());
            println!(
                "{label}: {count} jobs; the longest wait was {seconds:.1} s, from {}",
                queued_at.strftime("%T")
            );
        }
    }
    Ok(())
}
