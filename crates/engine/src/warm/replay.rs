//! Plays past jobs through a pool, in virtual time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

pub use super::nodes::Cluster;
use super::nodes::Nodes;
use super::{Forecast, Goal, Run, Spares, real, seconds};
use crate::demand::{JobKey, Limits, UNLIMITED};

/// A job that came this soon after the end of another of its run waited for that one.
const FOLLOWS_WITHIN: i64 = 30;
/// GitHub queues the next stage within this. The rest of a longer gap was that stage's own wait.
const USUAL_GAP: i64 = 10;
const ASK_EVERY: i64 = 10;
const MOST_SPARES: u32 = 1000;

/// In seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    pub run: Option<Run>,
    pub queued_at: i64,
    /// The same as `queued_at` where that is not known.
    pub started_at: i64,
    pub ended_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    MinRunners(u32),
    Warm(Goal),
}

/// Waits are in seconds.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub mean_wait: f64,
    pub p95_wait: i64,
    /// Of the jobs that follow another. `None` if there are none.
    pub median_wait_of_later_stages: Option<i64>,
    /// Of runners and placeholders, with the starts of those that never got a job.
    pub idle_hours: f64,
    /// One start for each job.
    pub starting_hours: f64,
    pub busy_hours: f64,
    /// With a node for each runner, counted from when it is ordered.
    #[serde(skip)]
    pub node_hours: f64,
    pub registrations_per_job: f64,
    pub most_spares: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub idle_hours: f64,
    pub node_hours: f64,
}

/// Jobs in order. A later stage moves with the job that it follows.
pub struct Workload {
    jobs: Vec<Job>,
    /// By the job that they follow, which is `None` for those that come by themselves.
    followers: BTreeMap<Option<usize>, Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Ends,
    Follows,
    Arrives,
}

impl Workload {
    /// Where only their starts are known, `unknown_wait` is how long the jobs may have waited.
    pub fn new(mut jobs: Vec<Job>, unknown_wait: Duration) -> Self {
        let within = FOLLOWS_WITHIN + seconds(unknown_wait);
        jobs.sort_by_key(|it| (it.queued_at, it.ended_at, it.run));
        let (mut ends, mut followers) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (index, job) in jobs.iter().enumerate() {
            let just_before =
                |run| ends.range((run, job.queued_at - within)..=(run, job.queued_at)).next_back();
            followers.entry(job.run.and_then(just_before).map(|it| *it.1)).or_default().push(index);
            ends.extend(job.run.map(|run| ((run, job.ended_at), index)));
        }
        Self { jobs, followers }
    }

    /// The outcome leaves out the time to `learn`.
    pub fn replay(&self, strategy: Strategy, cluster: impl Into<Cluster>, learn: Duration) -> Outcome {
        let first = self.jobs.first().map_or(0, |it| it.queued_at);
        let mut pool = Pool {
            strategy,
            nodes: Nodes::of(cluster.into()),
            now: first,
            from: first + seconds(learn),
            ..Pool::default()
        };
        pool.events
            .extend(self.following(None).map(|(index, job)| Reverse((job.queued_at, Event::Arrives, index))));
        while !pool.events.is_empty() || !pool.queue.is_empty() {
            pool.take_events(self);
            pool.start_jobs(self);
            pool.scale();
            pool.pass_time();
        }
        pool.finish()
    }

    /// Of the best fixed minimum for this mean wait, chosen with hindsight, and interpolated between two whole numbers.
    pub fn of_fixed_minimum(&self, mean_wait: f64, cluster: impl Into<Cluster>, learn: Duration) -> Cost {
        let cluster = cluster.into();
        let fixed = |spares| self.replay(Strategy::MinRunners(spares), cluster, learn);
        let enough =
            (1..=MOST_SPARES).collect::<Vec<_>>().partition_point(|it| fixed(*it).mean_wait > mean_wait);
        let fewer = u32::try_from(enough).unwrap_or(MOST_SPARES);
        let (slow, fast) = (fixed(fewer), fixed(fewer + 1));
        let share = (slow.mean_wait - mean_wait) / (slow.mean_wait - fast.mean_wait).max(f64::EPSILON);
        let between = |slow: f64, fast: f64| slow + share.clamp(0.0, 1.0) * (fast - slow);
        Cost {
            idle_hours: between(slow.idle_hours, fast.idle_hours),
            node_hours: between(slow.node_hours, fast.node_hours),
        }
    }

    /// The jobs that follow the one with this index, or that come by themselves, each with its own index.
    pub fn following(&self, job: Option<usize>) -> impl Iterator<Item = (usize, &Job)> {
        self.followers
            .get(&job)
            .into_iter()
            .flatten()
            .filter_map(|index| Some((*index, self.jobs.get(*index)?)))
    }
}

impl Default for Strategy {
    fn default() -> Self {
        Self::MinRunners(0)
    }
}

#[derive(Default)]
struct Pool {
    strategy: Strategy,
    nodes: Nodes,
    now: i64,
    /// When the outcome begins.
    from: i64,
    events: BinaryHeap<Reverse<(i64, Event, usize)>>,
    queue: VecDeque<(i64, Event, usize)>,
    /// When each runner without a job was made.
    runners: VecDeque<i64>,
    placeholders: usize,
    forecast: Forecast,
    waits: Vec<(i64, Event)>,
    outcome: Outcome,
}

impl Pool {
    fn time(&self) -> Timestamp {
        Timestamp::from_second(self.now).unwrap_or(Timestamp::MAX)
    }

    fn up_at(&self, runner: usize) -> Option<i64> {
        let has_node_at = self.runners.get(runner)?.max(self.nodes.ready_at.get(runner)?);
        Some(has_node_at + seconds(self.nodes.cluster.runner_start))
    }

    fn take_events(&mut self, workload: &Workload) {
        while let Some(Reverse(event @ (_, kind, index))) =
            self.events.peek().copied().filter(|it| it.0.0 <= self.now)
        {
            self.events.pop();
            let Some(job) = workload.jobs.get(index) else { continue };
            if kind == Event::Ends {
                self.forecast.ended(index as JobKey, self.time());
                self.nodes.vacate(self.now);
                let due = |(index, it): (_, &Job)| {
                    Reverse((self.now + (it.queued_at - job.ended_at).min(USUAL_GAP), Event::Follows, index))
                };
                self.events.extend(workload.following(Some(index)).map(due).collect::<Vec<_>>());
            } else {
                self.queue.push_back(event);
                if let Strategy::Warm(_) = self.strategy {
                    self.forecast.queued(index as JobKey, job.run, self.time());
                }
            }
        }
    }

    fn start_jobs(&mut self, workload: &Workload) {
        while let Some(up) = self.up_at(0).filter(|up| *up <= self.now)
            && let Some((queued_at, kind, index)) = self.queue.pop_front()
        {
            let made_at = self.runners.pop_front().unwrap_or(up);
            self.nodes.ready_at.pop_front();
            self.forecast.started(index as JobKey, self.time());
            let length = workload.jobs.get(index).map_or(1, |it| (it.ended_at - it.started_at).max(1));
            self.events.push(Reverse((self.now + length, Event::Ends, index)));
            if self.now >= self.from {
                self.waits.push((self.now - queued_at, kind));
                self.outcome.busy_hours += real(length) / 3600.0;
                self.outcome.starting_hours += real(up - made_at) / 3600.0;
            }
        }
    }

    fn scale(&mut self) {
        let spares = match self.strategy {
            Strategy::MinRunners(for_new_runs) => Spares { for_new_runs, ..Spares::default() },
            Strategy::Warm(goal) => {
                self.forecast.spares(goal, Limits { min: 0, max: UNLIMITED }, self.time())
            }
        };
        let wanted = self.queue.len() + spares.runners() as usize;
        if self.now >= self.from {
            self.outcome.registrations_per_job += count(wanted.saturating_sub(self.runners.len()));
            self.outcome.most_spares = self.outcome.most_spares.max(spares.total());
        }
        self.runners.resize(wanted, self.now);
        self.placeholders = spares.placeholders as usize;
        self.nodes.scale(wanted + self.placeholders, self.now);
    }

    fn pass_time(&mut self) {
        let ask_at = matches!(self.strategy, Strategy::Warm(_)).then_some(self.now + ASK_EVERY);
        let awaited = self.up_at(0).filter(|_| !self.queue.is_empty());
        let next = [self.events.peek().map(|it| it.0.0), awaited, ask_at, self.nodes.next_removal()];
        let next = next.into_iter().flatten().min().unwrap_or(0).max(self.now + 1);
        let hours = real((next - self.now.max(self.from)).max(0)) / 3600.0;
        self.outcome.idle_hours += count(self.runners.len() + self.placeholders) * hours;
        self.outcome.node_hours += count(self.nodes.ready_at.len()) * hours;
        self.now = next;
    }

    fn finish(mut self) -> Outcome {
        self.waits.sort_unstable();
        let later: Vec<_> = self.waits.iter().filter(|it| it.1 == Event::Follows).collect();
        let jobs = count(self.waits.len().max(1));
        let Outcome { idle_hours, starting_hours, busy_hours, node_hours, .. } = self.outcome;
        Outcome {
            node_hours: node_hours + busy_hours,
            // Rounding leaves a trace where there was no idle time at all.
            idle_hours: ((idle_hours - starting_hours).max(0.0) * 1e4).round() / 1e4,
            mean_wait: real(self.waits.iter().map(|it| it.0).sum()) / jobs,
            p95_wait: self.waits.get(self.waits.len() * 95 / 100).map_or(0, |it| it.0),
            median_wait_of_later_stages: later.get(later.len() / 2).map(|it| it.0),
            registrations_per_job: self.outcome.registrations_per_job / jobs,
            ..self.outcome
        }
    }
}

fn count(items: usize) -> f64 {
    real(items.try_into().unwrap_or(i64::MAX))
}
