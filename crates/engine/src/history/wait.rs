//! Splits a job's wait into phases.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FullPool, JobFacts, PodFacts, Record, Span};
use crate::time::after;

/// A runner whose container has run for this long is up, so a job that comes later does not wait for its start.
const UP_WITHIN: Duration = Duration::from_mins(1);
const WORTH_A_CAUSE: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// At GitHub, or for a place in the pool.
    Held,
    Node,
    /// For images, volumes and init containers.
    Image,
    RunnerStart,
}

/// In seconds, or in whatever else is known of each phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Phases<T = Option<f64>> {
    pub held: T,
    pub node: T,
    pub image: T,
    pub runner_start: T,
}

/// What was seen to hold a job up.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Delays {
    pub full_pool: Option<FullPool>,
    /// The job waited for its persistent runner to finish another.
    pub busy_runner: bool,
    /// The scheduler's last words before it found a node.
    pub scheduler: Option<String>,
    /// The kubelet's last words on a container that it could not start.
    pub kubelet: Option<String>,
    /// The slowest one.
    pub init_container: Option<InitContainer>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct InitContainer {
    pub name: String,
    pub seconds: f64,
}

impl Phase {
    pub const ALL: [Self; 4] = [Self::Held, Self::Node, Self::Image, Self::RunnerStart];

    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Node => "node",
            Self::Image => "image and init",
            Self::RunnerStart => "runner start",
        }
    }
}

impl<T> Phases<T> {
    pub fn each(&self) -> impl Iterator<Item = (Phase, &T)> {
        Phase::ALL.into_iter().zip([&self.held, &self.node, &self.image, &self.runner_start])
    }

    pub(super) fn each_mut(&mut self) -> [&mut T; 4] {
        [&mut self.held, &mut self.node, &mut self.image, &mut self.runner_start]
    }

    pub(super) fn map<U>(&self, f: impl Fn(&T) -> U) -> Phases<U> {
        let [held, node, image, runner_start] =
            [&self.held, &self.node, &self.image, &self.runner_start].map(f);
        Phases { held, node, image, runner_start }
    }
}

impl Delays {
    pub(super) fn or(self, earlier: Self) -> Self {
        Self {
            full_pool: earlier.full_pool.or(self.full_pool),
            busy_runner: false,
            scheduler: self.scheduler.or(earlier.scheduler),
            kubelet: self.kubelet.or(earlier.kubelet),
            init_container: self.init_container.or(earlier.init_container),
        }
    }
}

/// Fills in the wait of a record that has its times. `free_since` is the end of the runner's job before this one.
pub(super) fn fill_in(
    record: &mut Record,
    job: &JobFacts,
    pod: Option<&PodFacts>,
    free_since: Option<Timestamp>,
) {
    // GitHub shows no job that a scale set has no room for, and on github.com does not say later when it was queued.
    let is_hidden = job.queued_at.is_none() && (job.full_pool.is_some() || job.assigned_at.is_none());
    let told = job.queued_at.or(job.assigned_at);
    let new_pod = pod.filter(|_| free_since.is_none());
    let is_up_at = |time: Option<Timestamp>| {
        new_pod.is_none_or(|pod| pod.started_at.is_some_and(|at| Some(after(at, UP_WITHIN)) < time))
    };
    // Without GitHub's times, a job that began as soon as its runner could take one is taken to have waited for it.
    record.queued_at = told.or(new_pod.filter(|_| !is_up_at(record.started_at)).map(|pod| pod.created_at));
    record.wait_is_partial = is_hidden;
    record.delays.full_pool = job.full_pool;

    let Some(from) = record.queued_at else { return };
    let end = record.started_at.or(record.ended_at.filter(|_| record.pod.is_none()));
    let wait = end.map(|end| Span::new(from, end));
    record.wait_seconds = wait.map(Span::seconds);
    let Some(pod) = pod else { return };

    // A job that is known only by its pod's end still waited for the pod.
    let Some(known) = wait.or(pod.started_at.map(|at| Span::new(from, at))) else { return };
    let marks = if is_up_at(Some(from)) {
        [known.to; 3]
    } else {
        let scheduled_at = pod.scheduled_at.unwrap_or(pod.created_at).max(pod.created_at);
        [pod.created_at, scheduled_at, pod.started_at.unwrap_or(known.to).max(scheduled_at)]
    };
    let [created, scheduled, started] = marks.map(|it| it.clamp(known.from, known.to));
    let [held, node, image, runner_start] =
        [(from, created), (created, scheduled), (scheduled, started), (started, known.to)]
            .map(|(from, to)| Span::new(from, to).seconds());
    record.phases = Phases {
        held: (!is_hidden).then_some(held),
        node: Some(node),
        image: Some(image),
        // An estimated start would put the status's lag here.
        runner_start: wait.filter(|_| !record.start_is_estimated).map(|_| runner_start),
    };

    let explains_hold = |it: &FullPool| {
        let overlap = Span::new(it.since, it.until).within(Span::new(from, created)).seconds();
        told.is_none() || held >= WORTH_A_CAUSE && overlap >= held / 2.0
    };
    let seen = pod.delays.clone();
    record.delays = Delays {
        full_pool: (job.full_pool.filter(|_| is_hidden || held >= WORTH_A_CAUSE))
            .or(seen.full_pool.filter(|it| new_pod.is_some() && explains_hold(it))),
        busy_runner: free_since.is_some_and(|it| Span::new(from, it).seconds() >= WORTH_A_CAUSE),
        scheduler: seen.scheduler.filter(|_| node > 0.0),
        kubelet: seen.kubelet.filter(|_| image > 0.0),
        init_container: seen.init_container.filter(|_| image > 0.0),
    };
}
