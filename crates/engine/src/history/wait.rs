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

/// Fills in the wait of a record that has its times. `free_since` is the end of the runner's job before this one.
pub(super) fn fill_in(
    record: &mut Record,
    job: &JobFacts,
    pod: Option<&PodFacts>,
    free_since: Option<Timestamp>,
) {
    let new_pod = pod.filter(|_| free_since.is_none());
    let still_starting_at = |time: Option<Timestamp>| {
        new_pod.filter(|pod| {
            pod.started_at.zip(time).is_none_or(|(start, time)| time <= after(start, UP_WITHIN))
        })
    };
    // Without GitHub's times, a job that began as soon as its runner could take one is taken to have waited for it.
    let guess = still_starting_at(record.started_at.or(record.ended_at)).map(|pod| pod.created_at);
    record.queued_at = job.queued_at.or(job.assigned_at).or(guess);
    // GitHub shows no job that a scale set has no room for, and on github.com does not say later when it was queued.
    record.wait_is_partial =
        job.queued_at.is_none() && (job.full_pool.is_some() || job.assigned_at.is_none());
    record.delays.full_pool = job.full_pool;

    let Some(from) = record.queued_at else { return };
    // An estimated start has the status's lag in it, so then only the wait for the pod is known.
    let exact_start = record.started_at.filter(|_| !record.start_is_estimated);
    let end = exact_start.or(record.ended_at.filter(|_| record.pod.is_none()));
    record.wait_seconds = end.map(|end| Span::new(from, end).seconds());
    let Some((pod, to)) = pod.and_then(|pod| Some((pod, end.or(pod.started_at)?))) else { return };

    let spans = split(Span::new(from, to), still_starting_at(Some(from)));
    record.phases = spans.map(|it| Some(it.seconds()));
    record.phases.held.take_if(|_| record.wait_is_partial);
    record.phases.runner_start.take_if(|_| end.is_none());
    record.delays = Delays {
        full_pool: full_pool(job, new_pod, spans.held),
        busy_runner: free_since.is_some_and(|it| Span::new(from, it).seconds() >= WORTH_A_CAUSE),
        scheduler: pod.delays.scheduler.clone().filter(|_| spans.node.seconds() > 0.0),
        kubelet: pod.delays.kubelet.clone().filter(|_| spans.image.seconds() > 0.0),
        init_container: pod.delays.init_container.clone().filter(|_| spans.image.seconds() > 0.0),
    };
}

/// Without a pod that was still starting, all of it is held.
fn split(wait: Span, starting: Option<&PodFacts>) -> Phases<Span> {
    let marks = starting.map_or([wait.to; 3], |pod| {
        let scheduled_at = pod.scheduled_at.unwrap_or(pod.created_at).max(pod.created_at);
        [pod.created_at, scheduled_at, pod.started_at.unwrap_or(wait.to).max(scheduled_at)]
    });
    let [created, scheduled, started] = marks.map(|it| it.clamp(wait.from, wait.to));
    Phases {
        held: Span::new(wait.from, created),
        node: Span::new(created, scheduled),
        image: Span::new(scheduled, started),
        runner_start: Span::new(started, wait.to),
    }
}

/// A full pool is the cause if it explains the hold, or may hide one.
fn full_pool(job: &JobFacts, new_pod: Option<&PodFacts>, held: Span) -> Option<FullPool> {
    let is_long = held.seconds() >= WORTH_A_CAUSE;
    let explains_it = |it: &FullPool| {
        is_long && Span::new(it.since, it.until).within(held).seconds() >= held.seconds() / 2.0
    };
    let by_listener = job.full_pool.filter(|_| job.queued_at.is_none() || is_long);
    let by_pods = new_pod.and_then(|pod| pod.delays.full_pool);
    by_listener.or(by_pods.filter(|it| job.queued_at.or(job.assigned_at).is_none() || explains_it(it)))
}
