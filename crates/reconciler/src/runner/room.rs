//! Holds room for a runner and its job's pod, in the steps that `engine::room` describes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::Problem;
use paddock_api::names::annotation;
use paddock_clock as clock;
use paddock_engine::room::{Admission, Handover, ROOM_IS_LOST_AFTER, Scheduling, Upkeep, admit};
use paddock_engine::runner::{Job, Runner};
use paddock_engine::time::after;
use paddock_kube::{Key, Object, OrProblem};
use paddock_pod::RunnerPod;
use paddock_pod::job_pod::{self, Reservation};
use paddock_pod::placeholder::{Placeholder, Purpose};
use serde_json::json;

use super::{RunnerKind, job_pods};
use crate::cluster::{Cluster, Fleet, JobPods};
use crate::placeholders;

/// Whatever keeps removing a placeholder gets another no more often than this.
const REPLACE_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Room {
    /// When a placeholder was last asked for.
    asked_at: Option<Timestamp>,
    /// Since when the job's placeholders have been refused, or have gone as fast as they came.
    unheld_since: Option<Timestamp>,
}

pub enum Search {
    NotNeeded,
    Found(Reservation),
    Wait(Timestamp),
}

/// The pod by which a runner is looking for a node, or has one.
pub fn pod_or_placeholder<K: RunnerKind>(cluster: &Cluster, runner: &K) -> Option<Arc<RunnerPod>> {
    K::fleet(cluster).pod_of(runner).or_else(|| placeholders::of(cluster, runner, Purpose::Runner).pop())
}

impl Room {
    /// For a runner without a pod. Room that it has found is handed over, so launch it at once.
    pub async fn search<K: RunnerKind>(&mut self, cluster: &Cluster, runner: &K) -> Result<Search, Problem> {
        // A handover that a launch has not completed would hold up the node's other runners.
        for pod in placeholders::of(cluster, runner, Purpose::JobPod) {
            placeholders::delete(cluster, &pod).await?;
        }
        let pool = (
            runner.owner().map_or(runner.uid_str(), |it| &it.uid),
            runner.annotation(annotation::REVISION).unwrap_or_default(),
        );
        let is_wanted = cluster.policy_of(runner).fit_to_cluster;
        let needs = if is_wanted {
            job_pods::of(cluster, pool, true, || runner.clone()).await?
        } else {
            JobPods::None
        };
        let JobPods::Room(wanted) = needs else {
            return placeholders::delete_all_of(cluster, runner).await.map(|()| Search::NotNeeded);
        };
        let Some(first) = placeholders::of(cluster, runner, Purpose::Runner).pop() else {
            if let Some(until) = self.pace() {
                return Ok(Search::Wait(until));
            }
            // A launch that fails has a back-off of its own.
            return Self::ask_for(cluster, runner, &wanted).await.inspect_err(|_| self.asked_at = None);
        };
        let is_current = Reservation::of(&*first).is_some_and(|it| it.annotations() == wanted.annotations());
        let is_usable = is_current && first.observe().is_live() && !cluster.evictions.is_cordoned_off(&first);
        let admission = match first.node().zip(first.scheduling().scheduled_at) {
            _ if !is_usable => Admission::Reschedule,
            Some((node, at)) => admit(at, &handovers_on(cluster, node), clock::now()),
            // Its template may be edited to fit.
            None => Admission::Wait(after(clock::now(), job_pods::REREAD_AFTER)),
        };
        match admission {
            Admission::Wait(until) => Ok(Search::Wait(until)),
            Admission::Reschedule => {
                placeholders::delete(cluster, &first).await?;
                Ok(Search::Wait(after(clock::now(), REPLACE_AFTER)))
            }
            Admission::Start => {
                let reservation = Reservation { node: first.node().map(str::to_owned), ..*wanted };
                hold(cluster, runner, &reservation).await?;
                placeholders::delete(cluster, &first).await?;
                Ok(Search::Found(reservation))
            }
        }
    }

    async fn ask_for<K: RunnerKind>(
        cluster: &Cluster,
        runner: &K,
        wanted: &Reservation,
    ) -> Result<Search, Problem> {
        let pod = runner.draft_pod(cluster)?;
        let both = Placeholder::for_runner(&pod, wanted, &runner.provide_claims(cluster).await?);
        let (job, metadata) = (wanted.template.containers(), named(runner, "placeholder"));
        let created = placeholders::create_within_quota(cluster, runner, metadata, &both, vec![job]).await;
        let is_over_quota = created.as_ref().is_err_and(|it| it.is_for_quota);
        K::fleet(cluster).note(&runner.key(), |it| it.is_over_quota = is_over_quota);
        created.map(|()| Search::Wait(clock::now())).map_err(|it| it.problem)
    }

    /// Keeps the room of a runner that has a pod, until its job's pod has that room. Returns when to come back.
    pub async fn keep<K: RunnerKind>(
        &mut self,
        cluster: &Cluster,
        runner: &K,
        seen: &Runner,
    ) -> Result<Option<Timestamp>, Problem> {
        let fleet = K::fleet(cluster);
        let pod = fleet.pod_of(runner).filter(|it| it.observe().is_live());
        let Some((pod, node)) = pod.as_ref().and_then(|it| Some((it, it.annotation(annotation::JOB_NODE)?)))
        else {
            let is_searching = !seen.had_pod && seen.deleted_at.is_none() && seen.verdict.is_none();
            if !is_searching {
                placeholders::delete_all_of(cluster, runner).await?;
            }
            return Ok(None);
        };
        let is_usable = |it: &RunnerPod| {
            placeholders::is_for(it, Purpose::JobPod)
                && it.observe().is_live()
                && it.annotation(annotation::JOB_NODE) == Some(node)
        };
        let (mut held, others): (Vec<_>, Vec<_>) =
            cluster.placeholders.pods.owned_by(runner).into_iter().partition(|it| is_usable(it));
        for other in others {
            placeholders::delete(cluster, &other).await?;
        }

        let held = held.pop();
        match self.upkeep(cluster, runner, pod, held.as_deref()) {
            Upkeep::Release => release(cluster, runner, pod, seen).await.map(|()| None),
            Upkeep::Lost if seen.job == Job::None && !seen.mode.standalone && !runner.is_deleted() => {
                let why = pod.scheduler_message().map(|it| format!(": {it}")).unwrap_or_default();
                fleet.note_loss(pod, format!("lost its room on node {node}{why}"));
                fleet.runners.delete(runner).await.or_problem("delete a runner").map(|()| None)
            }
            _ if held.is_none() => self.hold_again(cluster, runner, pod).await,
            Upkeep::Hold(until) => Ok(until),
            Upkeep::Lost => Ok(None),
        }
    }

    fn upkeep<K: RunnerKind>(
        &mut self,
        cluster: &Cluster,
        runner: &K,
        pod: &RunnerPod,
        held: Option<&RunnerPod>,
    ) -> Upkeep {
        if K::fleet(cluster).notes.of(&runner.key()).had_job_pod {
            return Upkeep::Release;
        }
        let now = clock::now();
        let is_repeated = self.asked_at.is_some_and(|it| now < after(it, ROOM_IS_LOST_AFTER));
        if held.is_none() {
            self.unheld_since = self.unheld_since.filter(|_| is_repeated).or(Some(now));
        }
        K::fleet(cluster)
            .note(&runner.key(), |it| it.unheld_since = self.unheld_since.filter(|_| held.is_none()));
        let job_pod = job_pod_of(cluster, runner).map(|it| it.scheduling());
        let node = pod.annotation(annotation::JOB_NODE).unwrap_or_default();
        // A cordon from before the runner's pod is one that it tolerates, or one that keeps it waiting for nothing.
        let grace = match cluster.evictions.cordons.read().get(node) {
            Some(since) if job_pod.is_none() && *since >= pod.scheduling().created_at && runs_apart(pod) => {
                return Upkeep::Lost;
            }
            Some(_) => Duration::ZERO,
            None => cluster.policy_of(runner).capacity_grace(),
        };
        handover(held, Some(pod), self.unheld_since.unwrap_or(now)).upkeep(job_pod, grace, now)
    }

    async fn hold_again(
        &mut self,
        cluster: &Cluster,
        runner: &impl RunnerKind,
        pod: &RunnerPod,
    ) -> Result<Option<Timestamp>, Problem> {
        // The garbage collector would delete each one at once.
        let is_collected = runner.finalizers().iter().any(|it| it == "foregroundDeletion");
        let Some(reservation) = Reservation::of(pod).filter(|_| !is_collected) else { return Ok(None) };
        match self.pace() {
            None => hold(cluster, runner, &reservation).await.map(|()| None),
            until => Ok(until),
        }
    }

    /// Until when to wait, or `None` to create a placeholder now.
    fn pace(&mut self) -> Option<Timestamp> {
        let until = self.asked_at.map(|it| after(it, REPLACE_AFTER)).filter(|it| clock::now() < *it);
        if until.is_none() {
            self.asked_at = Some(clock::now());
        }
        until
    }
}

/// A persistent runner needs the room again for its next job.
async fn release<K: RunnerKind>(
    cluster: &Cluster,
    runner: &K,
    pod: &RunnerPod,
    seen: &Runner,
) -> Result<(), Problem> {
    let fleet = K::fleet(cluster);
    placeholders::delete_all_of(cluster, runner).await?;
    fleet.note(&runner.key(), |it| it.unheld_since = None);
    let is_done = seen.mode.persistent || fleet.notes.of(&runner.key()).had_job_pod;
    let Some(reservation) = Reservation::of(pod).filter(|_| !is_done) else { return Ok(()) };
    let template = reservation.hook_template_for_steps(&runner.draft_pod(cluster)?);
    if pod.annotation(annotation::HOOK_TEMPLATE) != Some(&template) {
        let patch = json!({ "metadata": { "annotations": { annotation::HOOK_TEMPLATE: template } } });
        fleet.pods.patch(pod, patch).await.or_problem("change the container hooks' template")?;
    }
    fleet.note(&runner.key(), |it| it.had_job_pod = true);
    Ok(())
}

async fn hold(cluster: &Cluster, runner: &impl RunnerKind, reservation: &Reservation) -> Result<(), Problem> {
    let placeholder = Placeholder::for_job_pod(&runner.draft_pod(cluster)?, reservation);
    placeholders::create(cluster, runner, named(runner, "job-placeholder"), &placeholder)
        .await
        .map_err(|it| it.problem)
}

/// Those of every pool, since they share the node. A runner whose placeholder has been preempted still counts.
fn handovers_on(cluster: &Cluster, node: &str) -> Vec<Handover> {
    let is_here =
        |it: &RunnerPod| it.annotation(annotation::JOB_NODE) == Some(node) && it.observe().is_live();
    let held = cluster.placeholders.pods.filter(is_here);
    let of_pods = [&cluster.fleet.pods, &cluster.classic.fleet.pods].map(|pods| pods.filter(is_here));
    let runners: BTreeSet<_> = held
        .iter()
        .filter_map(|it| it.owner_key())
        .chain(of_pods.iter().flatten().map(|it| it.key()))
        .collect();
    let of_either =
        |key| [handover_of(cluster, &cluster.fleet, key), handover_of(cluster, &cluster.classic.fleet, key)];
    runners.iter().flat_map(of_either).flatten().collect()
}

/// Only that of a real runner counts, since a job can create pods with any label.
fn handover_of<K: Object>(cluster: &Cluster, fleet: &Fleet<K>, key: &Key) -> Option<Handover> {
    let (runner, notes) = (fleet.runners.get(key)?, fleet.notes.of(key));
    let has_room = notes.had_job_pod || job_pod_of(cluster, &*runner).is_some_and(|it| it.node().is_some());
    let (placeholder, pod) =
        (placeholders::of(cluster, &*runner, Purpose::JobPod).pop(), fleet.pod_of(&runner));
    (!has_room).then(|| {
        handover(placeholder.as_deref(), pod.as_deref(), notes.unheld_since.unwrap_or_else(clock::now))
    })
}

fn job_pod_of(cluster: &Cluster, runner: &impl Object) -> Option<Arc<RunnerPod>> {
    cluster.evictions.job_pods.get(&Key::new(runner.namespace_str(), &job_pod::name(runner.name_str())))
}

/// A placeholder that is missing counts as one that has waited `since` then.
fn handover(placeholder: Option<&RunnerPod>, pod: Option<&RunnerPod>, since: Timestamp) -> Handover {
    Handover {
        placeholder: placeholder
            .map_or(Scheduling { created_at: since, scheduled_at: None }, RunnerPod::scheduling),
        runner: pod.map(RunnerPod::scheduling),
        runs_apart: placeholder.or(pod).is_some_and(runs_apart),
    }
}

fn runs_apart(pod: &RunnerPod) -> bool {
    pod.annotation(annotation::RUNS_APART).is_some()
}

fn named(runner: &impl Object, suffix: &str) -> ObjectMeta {
    ObjectMeta { name: Some(format!("{:.200}-{suffix}", runner.name_str())), ..ObjectMeta::default() }
}
