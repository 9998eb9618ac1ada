//! How many spare runners keep a pool's mean wait at a target, for the least idle time.
//!
//! Two forecasts add up. [`arrivals`] knows how many jobs tend to come next, given how busy the pool has just been and
//! the time of the [`week`]. [`stages`] knows which jobs follow those of a run that is under way. Both look ahead by the
//! measured [`start_time`]. Times are in whole seconds here.

mod arrivals;
mod nodes;
pub mod replay;
mod stages;
mod start_time;
#[cfg(test)]
mod tests;
mod week;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::arrivals::Arrivals;
use self::stages::Stages;
use self::start_time::StartTime;
use crate::demand::{JobKey, Limits};
use crate::naming::fnv1a;

/// A spare runner that goes and is soon made again costs a registration, and is missing for a start time.
const KEEP_SPARES_FOR: i64 = 600;
/// Where placeholders are used, one of this many spares is still a runner.
const SPARES_PER_RUNNER: u32 = 4;
/// A target that is out of reach must not drive the spares up without end.
const CORRECTION: [f64; 2] = [-0.3, 0.05];
/// Jobs whose end is never told must not fill the memory.
const MOST_JOBS: usize = 20_000;
/// A count of jobs can be ahead of the news of their end.
const BELIEVE_COUNT_AFTER: i64 = 120;
const MOST_BYTES: usize = 64 * 1024;
const ID_BITS: u32 = 26;

/// What a policy asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goal {
    pub target_wait: Duration,
    pub max_idle: u32,
    /// Whether placeholder pods may stand in for spare runners.
    pub placeholders: bool,
}

/// A hash of a run's repository and workflow, above the end of its ID. It is small, since a ledger stores thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run(pub u64);

/// The spare runners to have now, by their purpose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spares {
    /// Never below the pool's own minimum.
    pub for_new_runs: u32,
    pub for_later_stages: u32,
    /// Those for new runs that need only a node with their images, and no registration.
    pub placeholders: u32,
    /// `None` until a job has had to wait for a runner.
    pub start_time: Option<Duration>,
}

/// What has been learnt of one pool. Its JSON stays under 64 KiB, and leaves out the jobs that are under way.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Forecast {
    start_time: StartTime,
    arrivals: Arrivals,
    stages: Stages,
    #[serde(skip)]
    jobs: BTreeMap<JobKey, Job>,
    #[serde(skip)]
    waiting: u32,
    /// The highest of the recent wishes, and then each lower one that came after it.
    wishes: VecDeque<(i64, u32)>,
    /// Added to the share of the start time to save, so that the waits that jobs really have meet the target.
    correction: f64,
    /// The jobs that have started since that was last adjusted, and their waits.
    #[serde(skip)]
    waits: (f64, f64),
    /// Since when it has had more jobs than were counted.
    #[serde(skip)]
    excess_since: Option<i64>,
    #[serde(skip)]
    has_news: bool,
}

#[derive(Clone, Copy, Debug)]
struct Job {
    run: Option<Run>,
    queued_at: i64,
    has_started: bool,
}

impl Run {
    pub fn new(id: i64, repository: &str, workflow: &str) -> Option<Self> {
        let (id, workflow) =
            (u64::try_from(id).ok().filter(|it| *it > 0)?, fnv1a(&format!("{repository} {workflow}")));
        Some(Self((u64::from(workflow >> 12) << ID_BITS) + id % (1 << ID_BITS)))
    }

    fn workflow(self) -> u64 {
        self.0 >> ID_BITS
    }
}

impl Spares {
    pub fn total(self) -> u32 {
        self.for_new_runs.saturating_add(self.for_later_stages)
    }

    pub fn runners(self) -> u32 {
        self.total().saturating_sub(self.placeholders)
    }
}

impl Forecast {
    /// From [`Self::take_news`]. What cannot be read is learnt anew.
    pub fn restore(json: &str) -> Self {
        Some(json)
            .filter(|it| it.len() <= MOST_BYTES)
            .and_then(|it| serde_json::from_str(it).ok())
            .unwrap_or_default()
    }

    /// Its JSON, if jobs have come or gone since the last call. The time between needs no record.
    pub fn take_news(&mut self) -> Option<String> {
        std::mem::take(&mut self.has_news).then(|| serde_json::to_string(self).ok()).flatten()
    }

    /// News that is repeated changes nothing, here and below.
    pub fn queued(&mut self, key: JobKey, run: Option<Run>, now: Timestamp) {
        if self.jobs.len() >= MOST_JOBS || self.jobs.contains_key(&key) {
            return;
        }
        let now = now.as_second();
        self.jobs.insert(key, Job { run, queued_at: now, has_started: false });
        (self.waiting, self.has_news) = (self.waiting.saturating_add(1), true);
        let was_expected = run.is_some_and(|run| self.stages.queued(run, now));
        self.arrivals.queued(was_expected, self.start_time.or_usual(), now);
    }

    pub fn queued_at(&self, key: JobKey) -> Option<Timestamp> {
        Timestamp::from_second(self.jobs.get(&key)?.queued_at).ok()
    }

    pub fn started(&mut self, key: JobKey, at: Timestamp) {
        let Some(job) = self.jobs.get_mut(&key).filter(|it| !it.has_started) else { return };
        let queued_at = job.queued_at;
        job.has_started = true;
        (self.waiting, self.has_news) = (self.waiting.saturating_sub(1), true);
        // No spare runner helps with a longer wait.
        let wait = (at.as_second() - queued_at).clamp(0, self.start_time.or_usual());
        self.waits = (self.waits.0 + 1.0, self.waits.1 + real(wait));
        self.start_time.taken(queued_at, at.as_second());
        job.run.into_iter().for_each(|run| self.stages.started(run, at.as_second()));
    }

    pub fn ended(&mut self, key: JobKey, now: Timestamp) {
        let Some(job) = self.jobs.remove(&key) else { return };
        self.waiting = self.waiting.saturating_sub((!job.has_started).into());
        job.run.into_iter().for_each(|run| self.stages.ended(run, now.as_second()));
    }

    /// Ends the jobs whose own end was not told.
    pub fn keep_only(&mut self, is_open: impl Fn(JobKey) -> bool, now: Timestamp) {
        let gone: Vec<_> = self.jobs.keys().copied().filter(|key| !is_open(*key)).collect();
        for key in gone {
            self.ended(key, now);
        }
    }

    /// The same, where only their number is known. The oldest are taken to have ended.
    pub fn counted(&mut self, jobs: u32, now: Timestamp) {
        let excess = self.jobs.len().saturating_sub(jobs as usize);
        self.excess_since = (excess > 0).then(|| self.excess_since.unwrap_or(now.as_second()));
        if jobs == 0 || self.excess_since.is_some_and(|since| now.as_second() - since >= BELIEVE_COUNT_AFTER)
        {
            let oldest: BTreeSet<_> = self.jobs.iter().map(|(key, it)| (it.queued_at, *key)).collect();
            oldest.into_iter().take(excess).for_each(|(_, key)| self.ended(key, now));
        }
    }

    /// Ask after each batch of news, and every few seconds. `limits` are the pool's own.
    pub fn spares(&mut self, goal: Goal, limits: Limits, now: Timestamp) -> Spares {
        let (now, start) = (now.as_second(), self.start_time.or_usual());
        let start_time = self.start_time.measured();
        let share_to_save = start_time.map_or(0.0, |it| 1.0 - goal.target_wait.div_duration_f64(it));
        let jobs = u32::try_from(self.jobs.len()).unwrap_or(u32::MAX);
        let most = goal.max_idle.min(limits.max.saturating_sub(jobs));

        let (started, waited) = std::mem::take(&mut self.waits);
        let excess = (waited - started * goal.target_wait.as_secs_f64()) / real(start);
        let correction = self.correction + 2.0 * excess / self.arrivals.jobs().max(300.0);
        self.correction =
            if share_to_save > 0.0 { correction.clamp(CORRECTION[0], CORRECTION[1]) } else { 0.0 };
        let wish = self.arrivals.wish(
            share_to_save + self.correction,
            Limits { max: goal.max_idle, ..limits },
            start,
            now,
        );
        let for_new_runs = self.highest_lately(wish, now).min(most).max(limits.min);
        let left = if share_to_save > 0.0 { most.saturating_sub(for_new_runs) } else { 0 };
        let (for_later_stages, has_learnt) =
            self.stages.expected(left, self.arrivals.steady_jobs(start), start, now);
        self.has_news |= has_learnt;

        // The first spares get most of the jobs, so they are runners. The others wait for a large burst.
        let optional = for_new_runs - limits.min;
        let is_worthwhile = goal.placeholders && self.start_time.is_mostly_for_the_node();
        let placeholders = if is_worthwhile { optional - optional.div_ceil(SPARES_PER_RUNNER) } else { 0 };
        let spares = Spares { for_new_runs, for_later_stages, placeholders, start_time };
        let room = limits.max.saturating_sub(jobs.saturating_sub(self.waiting));
        self.start_time.resize(self.waiting.saturating_add(spares.total()).min(room), placeholders > 0, now);
        spares
    }

    fn highest_lately(&mut self, wish: u32, now: i64) -> u32 {
        self.wishes.retain(|(at, higher)| *higher > wish && (now - KEEP_SPARES_FOR..=now).contains(at));
        self.wishes.push_back((now, wish));
        self.wishes.front().map_or(wish, |it| it.1)
    }
}

#[expect(clippy::cast_precision_loss, reason = "spans of time and counts are far below 2^53")]
fn real(number: i64) -> f64 {
    number as f64
}

fn seconds(duration: Duration) -> i64 {
    u32::try_from(duration.as_secs()).unwrap_or(u32::MAX).into()
}
