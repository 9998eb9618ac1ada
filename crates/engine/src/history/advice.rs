//! What a pool's records suggest changing.

use serde::{Deserialize, Serialize};

use super::histogram::Histogram;
use super::{Ending, PoolGroup, Record};

/// Fewer jobs say too little of a pool's size.
const ENOUGH_JOBS: u64 = 10;
const OVERSIZED_BELOW_PERCENT: f64 = 50.0;
const NEAR_LIMIT_FROM: f64 = 0.9;
const OFTEN_FROM_PERCENT: u64 = 10;
const ENOUGH_IDLE_HOURS: f64 = 10.0;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Advice {
    pub namespace: String,
    pub pool: String,
    pub kind: AdviceKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum AdviceKind {
    NearMemoryLimit,
    OftenFull,
    Oversized,
    MostlyIdle,
    NoRequests,
}

/// What the advice for one pool rests on.
#[derive(Default)]
pub(super) struct Signs {
    /// Peaks, as a percentage of the requests.
    cpu: Histogram,
    memory: Histogram,
    near_limit: u64,
    out_of_memory: u64,
    found_it_full: u64,
    without_requests: u64,
}

impl Signs {
    pub fn add(&mut self, job: &Record) {
        // In Kubernetes mode the job's own pod is the one that matters.
        let largest = job.job_pods.iter().filter(|it| it.requests.memory_bytes > job.requests.memory_bytes);
        let (requests, peak) =
            largest.map(|it| (it.requests, it.peak)).next().unwrap_or((job.requests, job.peak));
        let percent = |used: Option<f64>, requested: Option<f64>| {
            Some(100.0 * used? / requested.filter(|it| *it > 0.0)?)
        };
        self.cpu.add(percent(peak.map(|it| it.cpu), requests.cpu));
        self.memory.add(percent(peak.map(|it| it.memory_bytes), requests.memory_bytes));

        let mut peaks = job.job_pods.iter().map(|it| it.peak).chain([job.peak]).flatten();
        let was_killed = job.ending == Some(Ending::OutOfMemory);
        self.out_of_memory += u64::from(was_killed);
        self.near_limit +=
            u64::from(!was_killed && peaks.any(|it| it.share_of_memory_limit >= Some(NEAR_LIMIT_FROM)));
        self.found_it_full += u64::from(job.delays.full_pool.is_some() || job.delays.busy_runner);
        self.without_requests +=
            u64::from(job.occupied.is_some() && requests.cpu.or(requests.memory_bytes).is_none());
    }

    pub fn advice(&self, pool: &PoolGroup) -> Vec<Advice> {
        let Self { out_of_memory, near_limit, found_it_full, without_requests, .. } = *self;
        let (jobs, mut all) = (pool.jobs, Vec::new());
        let mut advise = |kind, message| {
            all.push(Advice { namespace: pool.namespace.clone(), pool: pool.name.clone(), kind, message });
        };
        if out_of_memory + near_limit > 0 {
            let message = format!(
                "Of {jobs} jobs, {out_of_memory} ran out of memory and {near_limit} came within a tenth of the limit. Raise the memory limit."
            );
            advise(AdviceKind::NearMemoryLimit, message);
        }
        if jobs >= ENOUGH_JOBS && found_it_full * 100 >= jobs * OFTEN_FROM_PERCENT {
            advise(
                AdviceKind::OftenFull,
                format!("{found_it_full} of {jobs} jobs found the pool full. Raise its maximum."),
            );
        }
        for (resource, peaks) in [("CPU", self.cpu.percentiles()), ("memory", self.memory.percentiles())] {
            if let Some(p95) =
                peaks.p95.filter(|it| peaks.count >= ENOUGH_JOBS && *it < OVERSIZED_BELOW_PERCENT)
            {
                let message = format!(
                    "In 95% of {} measured jobs, the peak was at most {}% of the {resource} request. Lower the request.",
                    peaks.count,
                    p95.ceil()
                );
                advise(AdviceKind::Oversized, message);
            }
        }
        let (busy, idle) = (pool.busy.runner_hours, pool.idle.runner_hours - pool.idle.hours_unseen);
        if idle >= ENOUGH_IDLE_HOURS && idle > busy {
            let message = format!(
                "Its runners spent {idle:.0} hours without a job and {busy:.0} with one. Lower its minimum, or give it a timetable."
            );
            advise(AdviceKind::MostlyIdle, message);
        }
        if without_requests * 2 > jobs {
            let message = "Its pods request no CPU or memory, so they count only as runner-hours, and can crowd a node. Set requests.";
            advise(AdviceKind::NoRequests, message.to_owned());
        }
        all
    }
}
