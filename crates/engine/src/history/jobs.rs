//! Tells one job from the next, among GitHub's words and a runner's statuses.

use std::time::Duration;

use jiff::Timestamp;

use super::{JobFacts, PodFacts, RunnerFacts, Sighting};
use crate::time::after;

/// A status without a hook follows GitHub's messages or listings, which lag by up to this.
pub(super) const STATUS_LAG: Duration = Duration::from_mins(2);
/// The times of Kubernetes and of webhooks are whole seconds, by different clocks.
pub(super) const CLOCK_SKEW: Duration = Duration::from_secs(2);
/// A pod's end and its job's lie within this of each other, unless the pod goes on to something else.
pub(super) const WINDING_UP: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default)]
pub(super) struct Job {
    pub facts: JobFacts,
    /// When a status first showed it.
    pub seen_at: Option<Timestamp>,
    /// When a status no longer did.
    pub seen_until: Option<Timestamp>,
    /// Only listings tell of it, so it may have ended some time before its runner did.
    pub may_be_over: bool,
}

impl Job {
    pub fn time(&self) -> Option<Timestamp> {
        self.facts.started_at.or(self.seen_at).or(self.facts.finished_at)
    }

    pub fn finished_at(&self) -> Option<Timestamp> {
        self.facts.finished_at.or(self.seen_until)
    }
}

/// The jobs of one pod in their order, or those whose pod has not been seen.
pub(super) fn of(facts: &RunnerFacts, pod: Option<&PodFacts>) -> Vec<Job> {
    let is_ours = |time| facts.pod_at(time).map(|it| &it.uid) == pod.map(|it| &it.uid);
    let told = facts.jobs.iter().map(|job| Job { facts: job.clone(), ..Job::default() });
    let mut jobs: Vec<_> =
        told.filter(|job| facts.pod_of(job).map(|it| &it.uid) == pod.map(|it| &it.uid)).collect();
    let count = jobs.len();

    let next_ones = facts.sightings.iter().skip(1).map(Some).chain([None]);
    for (sighting, next) in facts.sightings.iter().zip(next_ones) {
        if !sighting.is_busy || !is_ours(Some(sighting.at)) {
            continue;
        }
        let next = next.filter(|it| sighting.is_persistent && is_ours(Some(it.at)));
        let finished_at = sighting.job.finished_at.or(next.and_then(|it| it.job.finished_at));
        let seen = Job {
            facts: JobFacts { finished_at, ..sighting.job.clone() },
            seen_at: Some(sighting.at),
            seen_until: next.map(|it| it.at),
            may_be_over: sighting.is_persistent && sighting.job.started_at.is_none(),
        };
        let same = jobs.iter_mut().take(count).filter(|job| is_same(&job.facts, sighting, &seen));
        let start = seen.time().unwrap_or_default();
        match same.min_by_key(|job| job.time().map(|it| it.duration_since(start).abs())) {
            Some(job) if sighting.is_persistent && job.facts.finished_at.is_some() => {}
            Some(job) => {
                job.facts.complete_from(seen.facts);
                job.seen_until = seen.seen_until;
            }
            None => jobs.push(seen),
        }
    }
    if jobs.is_empty() && pod.is_some_and(ended_as_after_a_job) {
        jobs.push(Job::default());
    }
    jobs.sort_by_key(Job::time);
    jobs
}

fn is_same(told: &JobFacts, sighting: &Sighting, seen: &Job) -> bool {
    if let (Some(one), Some(other)) = (&told.id, &sighting.job.id) {
        return one == other;
    }
    let lag = if sighting.job.started_at.is_some() { CLOCK_SKEW } else { STATUS_LAG };
    let began_in_time =
        seen.finished_at().zip(told.started_at).is_none_or(|(end, start)| start <= after(end, CLOCK_SKEW));
    let lasted = told.finished_at.zip(seen.time()).is_none_or(|(end, seen_at)| seen_at <= after(end, lag));
    !sighting.is_persistent || began_in_time && lasted
}

/// ARC takes this for a job, and a short one may leave no other sign.
fn ended_as_after_a_job(pod: &PodFacts) -> bool {
    !pod.gets_verdict && pod.exit_code == Some(0) && pod.deleted_at.is_none() && pod.interruption.is_none()
}

impl RunnerFacts {
    /// A job that began after a pod's end ran in a later pod of that name, which nobody saw.
    fn pod_of(&self, job: &Job) -> Option<&PodFacts> {
        let pod = self.pod_at(job.time())?;
        let end = pod.ended_at.filter(|_| !pod.has_vanished);
        end.zip(job.facts.started_at)
            .is_none_or(|(end, start)| start <= after(end, WINDING_UP))
            .then_some(pod)
    }

    /// The pod that had the name at this time.
    pub(super) fn pod_at(&self, time: Option<Timestamp>) -> Option<&PodFacts> {
        self.pods.iter().rfind(|pod| time.is_none_or(|time| pod.created_at <= time)).or(self.pods.first())
    }
}
