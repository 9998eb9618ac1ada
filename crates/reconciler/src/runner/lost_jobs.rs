//! Stores each job that the cluster ends in the status of the policy that would run it again. That outlasts the runner.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use paddock_api::names::{finalizer, label};
use paddock_api::{LostJob, Problem, Reason};
use paddock_clock as clock;
use paddock_engine::autoscale::ledger::LONGEST_REPOSITORY;
use paddock_engine::history::Ending;
use paddock_engine::pod::{self, State};
use paddock_engine::runner::Job;
use paddock_engine::time::after;
use paddock_kube::{Key, Object, OrProblem, diff, is_refusal};
use paddock_pod::RunnerPod;
use serde_json::json;

use super::RunnerKind;
use crate::cluster::{Cluster, Fleet};
use crate::top_level_pool::TopLevelPool;

/// An object holds a megabyte and a half.
pub const MOST_LOST_JOBS: usize = 1000;
/// GitHub tells of a job's start within this, while the listener runs.
const AWAIT_JOB_DETAILS: Duration = Duration::from_secs(15);

/// Brings the runner's entry up to date. Returns until when the runner should stay, for its job to become known.
pub async fn note<K: RunnerKind>(cluster: &Cluster, runner: &K) -> Result<Option<Timestamp>, Problem> {
    let (fleet, policies, policy) = (K::fleet(cluster), &cluster.policies.objects, cluster.policy_of(runner));
    let object =
        policy.rerun.as_ref().and_then(|_| policies.get(&Key::new(runner.namespace_str(), &policy.name)));
    let Some(object) = object else { return Ok(None) };
    let all = object.status.as_ref().map(|it| &it.lost_jobs);
    let before = all.and_then(|it| it.get(runner.name_str()));

    let pod = fleet.pod_of(runner);
    let taking = pod.as_ref().and_then(|pod| pod.taking()).or(fleet.notes.of(&runner.key()).taking);
    let is_well = |pod: &RunnerPod| {
        let seen = pod.observe();
        pod.is_ready() && seen.is_live() || seen.state == State::Ended(pod::Ending::Exited { code: 0 })
    };
    let is_live = pod.as_ref().is_some_and(|pod| pod.observe().is_live());
    let node_is_back = taking.is_none() && pod.is_some_and(|pod| is_well(&pod));
    let entry = match (before, taking) {
        (Some(it), _) if node_is_back && it.cause == cause(Ending::NodeLost) && it.claimed_at.is_none() => {
            None
        }
        (Some(it), _) => Some(it.clone()),
        (None, None) => return Ok(None),
        (None, Some(_)) if all.is_some_and(|it| it.len() >= MOST_LOST_JOBS) => {
            let note = format!(
                "RunnerPolicy {} holds {MOST_LOST_JOBS} lost jobs, so no further one is run again.",
                policy.name
            );
            cluster.events.warning(cluster.top_level_owner_of(runner), Reason::NoRerun, note);
            return Ok(None);
        }
        (None, Some((ending, at))) => {
            let pool = cluster.top_level_pool_of(runner).map(|it| it.reference());
            Some(LostJob {
                pool,
                cause: cause(ending),
                lost_at: at.unwrap_or_else(clock::now),
                ..LostJob::default()
            })
        }
    };
    // An entry stands for one job, so a persistent runner that has outlived its job's pod is replaced.
    if entry.is_some() && is_live && fleet.notes.of(&runner.key()).taking.is_some() {
        fleet.note(&runner.key(), |it| it.needs_renewal = true);
    }
    let entry = entry.map(|it| with_job(cluster, runner, it));

    if let Some(change) = diff(&json!({ runner.name_str(): before }), &json!({ runner.name_str(): entry })) {
        match policies.merge_status(&object, json!({ "status": { "lostJobs": change } })).await {
            // A refusal would last, and must not keep the runner and its pod.
            Err(error) if is_refusal(&error) => {
                cluster.report(&runner.key(), &paddock_kube::problem("note a lost job", &error));
            }
            outcome => outcome.or_problem("note a lost job")?,
        }
    }
    let awaited = entry.filter(|it| it.repository.is_empty()).map(|it| after(it.lost_at, AWAIT_JOB_DETAILS));
    Ok(awaited.filter(|until| (clock::now()..after(clock::now(), 2 * AWAIT_JOB_DETAILS)).contains(until)))
}

fn cause(ending: Ending) -> String {
    format!("{ending:?}")
}

fn with_job(cluster: &Cluster, runner: &impl RunnerKind, entry: LostJob) -> LostJob {
    let had_job = entry.had_job || runner.observe(cluster).job != Job::None;
    let is_usable =
        |it: &LostJob| entry.repository.is_empty() && (1..=LONGEST_REPOSITORY).contains(&it.repository.len());
    match runner.find_job(cluster).filter(is_usable) {
        Some(LostJob { repository, run_id, job_id, .. }) => {
            LostJob { had_job, repository, run_id, job_id, ..entry }
        }
        None => LostJob { had_job, ..entry },
    }
}

/// A pod can go within seconds of its preemption, and the cause with it. So a finalizer keeps it until its node has
/// had its last word, and that is stored.
pub async fn keep_evidence<K: RunnerKind>(cluster: &Cluster, key: &Key) -> Result<(), Problem> {
    let fleet = K::fleet(cluster);
    let Some(pod) = fleet.pods.get(key) else { return Ok(()) };
    let runner = fleet.runner_of(&pod).filter(|it| cluster.policy_of(&**it).rerun.is_some());
    if let Some(runner) = &runner {
        note(cluster, &**runner).await?;
    }
    let can_release =
        runner.is_some_and(|it| cluster.top_level_pool_of(&*it).is_some_and(|it| keeps_rights(&it)));
    let written = if !can_release || pod.observe().deletion.is_some_and(|it| it.grace.is_zero()) {
        fleet.pods.remove_finalizers(&pod, &[finalizer::RERUN]).await
    } else {
        fleet.pods.add_finalizers(&pod, &[finalizer::RERUN]).await.map(drop)
    };
    written.or_problem("change the finalizers of a runner's pod")
}

/// Whether we can still remove a finalizer while the namespace is deleted. Beside ARC's chart, that right goes at once.
fn keeps_rights(pool: &TopLevelPool) -> bool {
    let TopLevelPool::ScaleSet(set) = pool else { return true };
    set.labels().get("helm.sh/chart").is_some_and(|it| it.starts_with("paddock-runners-"))
}

/// ARC would never remove that finalizer.
pub async fn release_pods<K: Object>(fleet: &Fleet<K>, namespace: &str) -> Result<(), Problem> {
    for pod in fleet.pods.all_in(namespace) {
        fleet.pods.remove_finalizers(&pod, &[finalizer::RERUN]).await.or_problem("release a runner's pod")?;
    }
    Ok(())
}

/// From a watch, since the pod may have left the cache before its runner is reconciled.
pub fn note_taking<K: Object>(fleet: &Fleet<K>, runner: &Key, pod: &RunnerPod) {
    if let Some(taking) = pod.taking().filter(|_| !pod.observe().is_live())
        && fleet.note(runner, |it| _ = it.taking.get_or_insert(taking))
    {
        fleet.wake(runner.clone());
    }
}

/// For a pod that the container hooks made. Its runner lives on, and fails the job.
pub fn note_job_pod(cluster: &Cluster, pod: &RunnerPod) {
    if let Some(runner) = pod.labels().get(label::RUNNER_POD) {
        let runner = Key::new(pod.namespace_str(), runner);
        note_taking(&cluster.fleet, &runner, pod);
        note_taking(&cluster.classic.fleet, &runner, pod);
    }
}
