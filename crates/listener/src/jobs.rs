//! What a worker knows of its scale set's jobs.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use paddock_api::{JobCounts, Problem, Reason};
use paddock_engine::backlog::Backlog;
use paddock_engine::demand::{Demand, Event};
use paddock_github::{Job, JobStage, Message, Statistics};

#[derive(Default)]
pub(crate) struct Jobs {
    pub(crate) demand: Demand,
    backlog: Backlog,
    offered: u32,
}

impl Jobs {
    pub(crate) fn heard(&mut self, message: &Message) {
        let now = Timestamp::now();
        for (stage, job) in &message.jobs {
            if let Some(event) = event(*stage, job) {
                self.backlog.heard(event, job.assigned_at.unwrap_or(now));
            }
        }
    }

    /// The demand must have taken in the same statistics.
    pub(crate) fn counted(&mut self, statistics: Statistics) {
        let waiting = self.demand.jobs().unwrap_or_default().saturating_sub(statistics.running_jobs);
        self.backlog.counted(waiting, statistics.idle_runners, Timestamp::now());
        self.offered = statistics.available_jobs;
    }

    /// `None` until GitHub has given a count.
    pub(crate) fn counts(&self) -> Option<JobCounts> {
        let (assigned, waiting_since) = (self.demand.jobs()?, self.backlog.waiting_since());
        Some(JobCounts { assigned, offered: self.offered, waiting_since })
    }

    /// How GitHub's count contradicts what else it says, if it has for some time.
    pub(crate) fn dispute(&self) -> Option<Problem> {
        let message = if self.demand.is_disputed() {
            "GitHub assigned jobs to this scale set but counts none. They get runners for five minutes all \
             the same. If they still wait then, cancel them and run them again."
        } else if self.backlog.is_standoff(Timestamp::now()) {
            "GitHub counts jobs for this scale set but gives them to none of its idle runners, which stay. \
             If that lasts, cancel the jobs and run them again."
        } else {
            return None;
        };
        Some(Problem::new(Reason::JobCountDisputed, message))
    }
}

pub(crate) fn event(stage: JobStage, job: &Job) -> Option<Event> {
    // Some servers send no job ID and others no request ID. The time tells a requeued job's assignments
    // apart.
    let mut hasher = DefaultHasher::new();
    (&job.id, job.request_id, job.assigned_at).hash(&mut hasher);
    let key = hasher.finish();
    match stage {
        JobStage::Available => None,
        JobStage::Assigned => Some(Event::Assigned(key)),
        JobStage::Started => Some(Event::Started(key)),
        JobStage::Completed => Some(Event::Completed(key)),
    }
}
