//! What a worker knows of its scale set's jobs.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use paddock_api::{JobCounts, Problem, Reason};
use paddock_clock as clock;
use paddock_engine::backlog::Backlog;
use paddock_engine::demand::{Demand, Event, JobKey};
use paddock_github::{Job, JobStage, Message, Statistics};

/// Jobs whose end is never told must not fill the memory.
const MAX_FOLLOWED: usize = 20_000;

#[derive(Default)]
pub(crate) struct Jobs {
    pub(crate) demand: Demand,
    backlog: Backlog,
    statistics: Statistics,
    /// The counts that came with the last message.
    announced: Statistics,
    /// The jobs that messages have named, each with the runner ID that its start gave.
    followed: HashMap<JobKey, Progress>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Assigned,
    Started(Option<i64>),
}

impl Jobs {
    pub(crate) fn heard(&mut self, message: &Message) {
        let now = clock::now();
        self.announced = message.statistics.unwrap_or(self.announced);
        if self.followed.len() > MAX_FOLLOWED {
            self.followed.clear();
        }
        for (stage, job) in &message.jobs {
            let Some(event) = event(*stage, job) else { continue };
            self.backlog.heard(event, job.assigned_at.unwrap_or(now));
            match event {
                Event::Assigned(key) => _ = self.followed.entry(key).or_insert(Progress::Assigned),
                Event::Started(key) => _ = self.followed.insert(key, Progress::Started(job.runner_id)),
                Event::Completed(_) => {}
            }
        }
    }

    /// Forgets a job that has ended. Returns whether its start and its end give the same runner ID.
    pub(crate) fn end(&mut self, job: &Job) -> bool {
        self.followed.remove(&key(job)) == Some(Progress::Started(job.runner_id))
    }

    /// The counts alone are not enough: they can show a job as running before its start is in the queue.
    pub(crate) fn is_start_due(&self) -> bool {
        let is_unheard = || self.followed.values().any(|it| *it == Progress::Assigned);
        self.backlog.waiting() > 0 || (self.demand.jobs() > Some(0) && is_unheard())
    }

    /// Whether GitHub's counts have changed with no message since this was last asked.
    pub(crate) fn changed_unannounced(&mut self) -> bool {
        let jobs = |it: Statistics| (it.available_jobs, it.assigned_jobs, it.running_jobs);
        jobs(std::mem::replace(&mut self.announced, self.statistics)) != jobs(self.statistics)
    }

    /// Takes in the count of a refresh that was made while the queue was empty.
    pub(crate) fn rechecked(&mut self, count: Option<u32>) {
        let now = clock::now();
        if self.backlog.has_undispatched_jobs(now) {
            self.demand.doubt_messages();
        }
        self.demand.rechecked(count, now);
    }

    /// The demand must have taken in the same statistics.
    pub(crate) fn counted(&mut self, statistics: Statistics) {
        let waiting = self.demand.jobs().unwrap_or_default().saturating_sub(statistics.running_jobs);
        self.backlog.counted(waiting, statistics.idle_runners, clock::now());
        self.statistics = statistics;
        // Their ends may have been lost. A job that has started stays, since its end may be in this very message.
        if self.demand.jobs() == Some(0) {
            self.followed.retain(|_, progress| *progress != Progress::Assigned);
        }
    }

    /// `None` until GitHub has given a count.
    pub(crate) fn counts(&self) -> Option<JobCounts> {
        let (assigned, waiting_since) = (self.demand.jobs()?, self.backlog.waiting_since());
        Some(JobCounts { assigned, offered: self.statistics.available_jobs, waiting_since, warm: None })
    }

    /// How GitHub's count contradicts what else it says, if it has for some time.
    pub(crate) fn dispute(&self) -> Option<Problem> {
        let message = if self.demand.is_disputed() {
            "GitHub assigned jobs to this scale set but counts none. They get runners for five minutes all \
             the same. If they still wait then, cancel them and run them again."
        } else if self.backlog.has_undispatched_jobs(clock::now()) {
            "GitHub counts jobs for this scale set but gives them to none of its idle runners, which stay. \
             If that lasts, cancel the jobs and run them again."
        } else {
            return None;
        };
        Some(Problem::new(Reason::JobCountDisputed, message))
    }
}

fn key(job: &Job) -> JobKey {
    // Some servers send no job ID and others no request ID. The time tells a requeued job's assignments
    // apart.
    let mut hasher = DefaultHasher::new();
    (&job.id, job.request_id, job.assigned_at).hash(&mut hasher);
    hasher.finish()
}

pub(crate) fn event(stage: JobStage, job: &Job) -> Option<Event> {
    let key = key(job);
    match stage {
        JobStage::Available => None,
        JobStage::Assigned => Some(Event::Assigned(key)),
        JobStage::Started => Some(Event::Started(key)),
        JobStage::Completed => Some(Event::Completed(key)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_whose_end_was_lost_is_not_awaited_once_github_has_counted_none() {
        let mut jobs = Jobs::default();
        jobs.followed.insert(1, Progress::Assigned);
        let is_due = [1, 0, 1].map(|count| {
            jobs.demand.connected(Some(count));
            jobs.counted(Statistics { assigned_jobs: count, running_jobs: count, ..Statistics::default() });
            jobs.is_start_due()
        });
        assert_eq!(is_due, [true, false, false]);
    }
}
