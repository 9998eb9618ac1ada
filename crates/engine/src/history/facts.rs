//! What has been seen or told of one runner.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Delays, FullPool, Interruption, Peak, Resources};
use crate::rerun::Decision;
use crate::time::after;

const LONGEST_TEXT: usize = 300;
/// A job makes a pod for each `docker://` step.
const MOST_JOB_PODS: usize = 500;

/// Everything about the runners that have had one name in one namespace, which is nearly always one runner.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerFacts {
    pub pods: Vec<PodFacts>,
    /// The pods that the container hooks made for its jobs.
    pub job_pods: Vec<PodFacts>,
    pub jobs: Vec<JobFacts>,
    /// In order. Each is of another job than the one before, or of none.
    pub sightings: Vec<Sighting>,
    /// The records up to here are final, and their facts have been dropped.
    pub settled_until: Option<Timestamp>,
    /// What was decided about its last job, which the cluster ended.
    pub rerun: Option<Decision>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodFacts {
    pub uid: String,
    pub name: String,
    pub pool: Option<String>,
    pub pool_kind: Option<String>,
    pub node: Option<String>,
    pub image: Option<String>,
    pub requests: Resources,
    pub peak: Option<Peak>,
    pub created_at: Timestamp,
    pub scheduled_at: Option<Timestamp>,
    /// Of its main container.
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// Nobody saw it go, so `ended_at` is only the last time that it is known to have run.
    pub has_vanished: bool,
    pub exit_code: Option<i32>,
    pub seen_at: Timestamp,
    /// When its deletion was asked for, if it had not ended by then.
    pub deleted_at: Option<Timestamp>,
    pub interruption: Option<Interruption>,
    pub delays: Delays,
    /// Paddock reads the log of a runner that ends, and says in its status whether it had a job. ARC does not.
    pub gets_verdict: bool,
}

/// What GitHub or a runner's status says of a job.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobFacts {
    /// By which a scale set's messages know it.
    pub id: Option<String>,
    /// By which webhooks and links know it.
    pub number: Option<i64>,
    pub pool: Option<String>,
    pub repository: Option<String>,
    pub workflow: Option<String>,
    pub name: Option<String>,
    pub run_id: Option<i64>,
    pub queued_at: Option<Timestamp>,
    /// When GitHub gave it to the scale set.
    pub assigned_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub result: Option<String>,
    /// Set if GitHub assigned it as soon as a full scale set had room.
    pub full_pool: Option<FullPool>,
}

/// What the listener or the webhook server passes on.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Note {
    /// A webhook does not say where its runner is, but the name of a classic one may.
    pub namespace: Option<String>,
    pub runner: Option<String>,
    pub job: JobFacts,
}

/// A runner's status at one time.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sighting {
    pub at: Timestamp,
    pub is_busy: bool,
    pub is_persistent: bool,
    /// Its times are a hook's. Without them, the job may have begun a minute before `at`.
    pub job: JobFacts,
    /// Why Paddock gave the runner up before it had a job.
    pub failure: Option<String>,
}

impl RunnerFacts {
    /// `later` was seen after all that is here.
    pub fn merge(&mut self, later: Self) {
        self.rerun = later.rerun.or(self.rerun);
        let settled_until = self.settled_until.unwrap_or(Timestamp::MIN);
        let jobs = later
            .jobs
            .into_iter()
            .filter(|job| job.finished_at.or(job.started_at).is_none_or(|at| at > settled_until));
        for job in jobs {
            match self.jobs.iter_mut().find(|known| known.is_same_as(&job)) {
                Some(known) => known.complete_from(job),
                None => self.jobs.push(job),
            }
        }
        later.pods.into_iter().for_each(|pod| put(&mut self.pods, pod));
        later.job_pods.into_iter().for_each(|pod| put(&mut self.job_pods, pod));
        self.job_pods.drain(..self.job_pods.len().saturating_sub(MOST_JOB_PODS));
        for sighting in later.sightings {
            match self.sightings.last_mut().filter(|last| last.goes_on_in(&sighting)) {
                Some(last) => {
                    last.job.complete_from(sighting.job);
                    last.failure = sighting.failure.or(last.failure.take());
                }
                None => self.sightings.push(sighting),
            }
        }
    }

    /// Takes over what was told of these jobs before they had a runner.
    pub fn recall(&mut self, waiting: &Self) {
        let all = self.jobs.iter_mut().chain(self.sightings.iter_mut().map(|it| &mut it.job));
        for job in all {
            let Some(earlier) = waiting.jobs.iter().find(|it| it.id == job.id) else { continue };
            let JobFacts { queued_at, assigned_at, full_pool, .. } = *earlier;
            job.complete_from(JobFacts { queued_at, assigned_at, full_pool, ..JobFacts::default() });
        }
    }

    pub fn job_ids(&self) -> impl Iterator<Item = &str> {
        self.jobs.iter().chain(self.sightings.iter().map(|it| &it.job)).filter_map(|job| job.id.as_deref())
    }

    pub fn has_live_pod(&self) -> bool {
        self.pods.iter().chain(&self.job_pods).any(|pod| pod.ended_at.is_none())
    }

    /// The news that the pods which no longer exist have gone unseen.
    pub fn vanished(&self, exists: impl Fn(&PodFacts) -> bool) -> Self {
        let ended = |pods: &[PodFacts]| {
            let gone = pods.iter().filter(|pod| pod.ended_at.is_none() && !exists(pod));
            gone.map(|pod| PodFacts { has_vanished: true, ..pod.clone() }).collect()
        };
        Self { pods: ended(&self.pods), job_pods: ended(&self.job_pods), ..Self::default() }
    }
}

fn put(pods: &mut Vec<PodFacts>, later: PodFacts) {
    let Some(known) = pods.iter_mut().find(|it| it.uid == later.uid) else {
        pods.push(later);
        return pods.sort_by_key(|it| it.created_at);
    };
    if later.has_vanished && known.ended_at.is_some() {
        return;
    }
    let earlier = std::mem::take(known);
    let earlier_end = earlier.ended_at.filter(|_| !earlier.has_vanished);
    // A node may come back, so what troubled a pod that still runs no longer counts once its status is clear.
    let interruption =
        earlier.interruption.filter(|_| later.ended_at.is_some() || later.deleted_at.is_some());
    *known = PodFacts {
        peak: earlier.peak.into_iter().chain(later.peak).reduce(Peak::max),
        // A time is known best when it is first seen.
        created_at: earlier.created_at,
        scheduled_at: earlier.scheduled_at.or(later.scheduled_at),
        started_at: earlier.started_at.or(later.started_at),
        ended_at: if later.has_vanished { Some(earlier.seen_at) } else { earlier_end.or(later.ended_at) },
        seen_at: if later.has_vanished { earlier.seen_at } else { later.seen_at },
        deleted_at: earlier.deleted_at.or(later.deleted_at),
        interruption: interruption.or(later.interruption),
        delays: Delays {
            full_pool: earlier.delays.full_pool.or(later.delays.full_pool),
            scheduler: later.delays.scheduler.or(earlier.delays.scheduler),
            kubelet: later.delays.kubelet.or(earlier.delays.kubelet),
            ..later.delays
        },
        ..later
    };
}

impl Sighting {
    /// The idle status between two jobs of a persistent runner may have been missed.
    fn goes_on_in(&self, next: &Self) -> bool {
        let is_another_job =
            self.job.started_at.zip(next.job.started_at).is_some_and(|(one, other)| one != other);
        self.is_busy == next.is_busy && !(self.is_persistent && is_another_job)
    }
}

impl JobFacts {
    /// Both are of one runner. A scale set's runner has one job, so a message and a webhook tell of the same.
    fn is_same_as(&self, other: &Self) -> bool {
        let agree = self.id.as_ref().zip(other.id.as_ref()).is_none_or(|(one, other)| one == other);
        agree && self.number.zip(other.number).is_none_or(|(one, other)| one == other)
    }

    pub(super) fn complete_from(&mut self, other: Self) {
        // GitHub takes back a job that finds no runner, tells of that as a cancellation, and assigns it again.
        let is_assigned_again =
            self.finished_at.zip(other.assigned_at).is_some_and(|(end, assigned)| assigned >= end);
        if self.started_at.is_none() && is_assigned_again {
            (self.finished_at, self.result) = (None, None);
        }
        // A message has finer times than a webhook, and names a workflow by its file as a runner's status does.
        let this = std::mem::take(self);
        let (this, other) =
            if this.id.is_none() && other.id.is_some() { (other, this) } else { (this, other) };
        *self = Self {
            id: this.id.or(other.id),
            number: this.number.or(other.number),
            pool: this.pool.or(other.pool),
            repository: this.repository.or(other.repository),
            workflow: this.workflow.or(other.workflow),
            name: this.name.or(other.name),
            run_id: this.run_id.or(other.run_id),
            queued_at: this.queued_at.or(other.queued_at),
            assigned_at: this.assigned_at.into_iter().chain(other.assigned_at).min(),
            started_at: this.started_at.or(other.started_at),
            finished_at: this.finished_at.or(other.finished_at),
            result: this.result.or(other.result),
            full_pool: this.full_pool.or(other.full_pool),
        };
    }

    /// Some servers send no job ID, and others no request ID.
    pub fn id_from(job_id: &str, request_id: i64) -> Option<String> {
        text(job_id).or((request_id > 0).then(|| format!("request-{request_id}")))
    }

    /// Messages and webhooks spell a result differently. Records have the messages' spelling.
    pub fn result_from(told: &str) -> Option<String> {
        match told.to_lowercase().as_str() {
            "success" => text("succeeded"),
            "failure" => text("failed"),
            "cancelled" => text("canceled"),
            other => text(other),
        }
    }
}

/// Kubernetes and webhooks cut their times to whole seconds, which would be much of a short job. Most news is prompt,
/// so its arrival stands for the time. Late news is put short of the second's end, or the span between a late time and
/// a prompt one could be off by a whole second.
pub fn uncut(cut: Timestamp, heard_at: Timestamp) -> Timestamp {
    heard_at.clamp(cut, after(cut, Duration::from_millis(900)))
}

/// Outside text as a record keeps it: short, on one line, and `None` if empty.
pub fn text(told: &str) -> Option<String> {
    let spaced = told.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    Some(spaced.take(LONGEST_TEXT).collect::<String>()).filter(|it| !it.is_empty())
}
