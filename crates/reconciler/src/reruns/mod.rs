//! Runs the jobs again that a policy's status lists as lost, once their runs have ended.

mod access;
mod run;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{LostJob, PoolRef, Problem, Reason, RunnerPolicy};
use paddock_clock as clock;
use paddock_engine::rerun::Decision;
use paddock_engine::time::after;
use paddock_kube::{Key, Object, OrProblem};
use paddock_service::KeyedSemaphore;
use serde_json::{Value, json};

use self::run::RunWatch;
use crate::classic::Classic;
use crate::cluster::{Cluster, Context, Next, Reconcile, Workers};
use crate::runner::lost_jobs::MOST_LOST_JOBS;
use crate::scale_set::ScaleSets;
use crate::top_level_pool::TopLevelPool;

const POLL_EVERY: Duration = Duration::from_secs(10);
/// An unchanged run costs no quota, but GitHub also limits the calls of one minute.
const POLL_PAUSE_PER_RUN: Duration = Duration::from_millis(150);
/// How long a decision is kept. A repeat counts against its run's attempts, so it stays for as long as a run may last.
const KEEP_DECISION_FOR: Duration = Duration::from_hours(1);
const KEEP_CALL_FOR: Duration = Duration::from_hours(5 * 24);

pub struct Reruns {
    scale_sets: Arc<ScaleSets>,
    classic: Arc<Classic>,
    /// Held for a run from reading it to repeating it, since its jobs may be under several policies.
    runs: KeyedSemaphore,
}

impl Context for Reruns {
    fn cluster(&self) -> &Cluster {
        &self.scale_sets.cluster
    }
}

impl Reruns {
    pub fn new(scale_sets: Arc<ScaleSets>, classic: Arc<Classic>) -> Self {
        Self { scale_sets, classic, runs: KeyedSemaphore::new(1) }
    }

    fn pool(&self, namespace: &str, pool: Option<&PoolRef>) -> Option<TopLevelPool> {
        self.cluster().top_level_pools(|it| it == namespace).find(|it| Some(&it.reference()) == pool)
    }

    /// Merges `changes` into the entries, which go by their runner's name.
    async fn write(&self, policy: &RunnerPolicy, changes: BTreeMap<&str, Value>) -> Result<(), Problem> {
        if changes.is_empty() {
            return Ok(());
        }
        let written = self
            .cluster()
            .policies
            .objects
            .merge_status(policy, json!({ "status": { "lostJobs": changes } }));
        written.await.or_problem("update a policy's lost jobs")
    }

    /// Stores the decisions, and then tells of them. `detail` is in GitHub's words.
    async fn decide(
        &self,
        policy: &RunnerPolicy,
        decisions: &[(Entry<'_>, Decision)],
        detail: &str,
    ) -> Result<(), Problem> {
        let (cluster, now) = (self.cluster(), clock::now());
        let change = |decision: Decision| json!({ "decision": decision.name(), "decidedAt": now });
        self.write(policy, decisions.iter().map(|((runner, _), it)| (*runner, change(*it))).collect())
            .await?;
        // An idle persistent runner still names its last job.
        for ((runner, job), decision) in
            decisions.iter().filter(|(it, decision)| it.1.had_job || *decision == Decision::Repeated)
        {
            let pool = self.pool(policy.namespace_str(), job.pool.as_ref());
            let regarding =
                pool.map_or_else(|| kube::Resource::object_ref(policy, &()), |it| it.object_ref());
            let run = job.run_id.map(|id| format!(" in run {id} of {}", job.repository)).unwrap_or_default();
            let note = format!(
                "The job of runner {runner}{run} was lost ({}). {} {detail}",
                job.cause,
                decision.explanation()
            );
            tracing::info!(policy = %policy.key(), "{}", note.trim_end());
            cluster.failures.reruns.count(cluster, regarding.clone(), decision.name());
            match decision {
                Decision::Repeated => cluster.events.normal(regarding, Reason::Rerun, note.trim_end()),
                Decision::NotPermitted => {
                    cluster.events.warning(regarding, Reason::RerunRefused, note.trim_end());
                }
                _ => cluster.events.normal(regarding, Reason::NoRerun, note.trim_end()),
            }
        }
        Ok(())
    }
}

pub async fn run(context: &Arc<Reruns>, workers: &Workers) -> anyhow::Result<()> {
    let cluster = context.cluster();
    workers.stop.run_until_cancelled(cluster.all_caches_filled()).await;
    workers.run::<Reconciler>(&cluster.queues.reruns, context, || cluster.policies.objects.keys()).await
}

/// A runner's name, and its job.
type Entry<'a> = (&'a str, &'a LostJob);

fn entries(policy: &RunnerPolicy) -> impl Iterator<Item = Entry<'_>> {
    policy.status.iter().flat_map(|it| &it.lost_jobs).map(|(runner, job)| (runner.as_str(), job))
}

/// A job's repository, and its run or else its own ID.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct RunKey(String, Result<i64, i64>);

impl RunKey {
    fn of(job: &LostJob) -> Option<Self> {
        Some(Self(job.repository.to_lowercase(), job.run_id.map(Ok).or(job.job_id.map(Err))?))
    }
}

#[derive(Default)]
struct Reconciler {
    watches: BTreeMap<RunKey, RunWatch>,
}

impl Reconcile for Reconciler {
    type Context = Reruns;

    const NAME: &str = "rerun";

    async fn reconcile(&mut self, context: &Arc<Reruns>, key: &Key) -> Result<Next, Problem> {
        let cluster = context.cluster();
        let Some(policy) = cluster.policies.objects.get(key).filter(|it| entries(it).next().is_some()) else {
            return Ok(Next::Forget);
        };
        let Some(rule) = cluster.policies.selection(key).and_then(|it| it.policy.rerun.clone()) else {
            context.write(&policy, entries(&policy).map(|it| (it.0, Value::Null)).collect()).await?;
            return Ok(Next::Forget);
        };
        let tidy_at = tidy(context, &policy).await?;

        let open = entries(&policy).filter(|it| it.1.decision.is_none()).filter_map(|it| RunKey::of(it.1));
        let mut before = std::mem::take(&mut self.watches);
        for run in open {
            self.watches.entry(run).or_insert_with_key(|run| before.remove(run).unwrap_or_default());
        }
        let pause = POLL_EVERY
            .max(POLL_PAUSE_PER_RUN.saturating_mul(self.watches.len().try_into().unwrap_or(u32::MAX)));
        for (run, watch) in self.watches.iter_mut().filter(|(_, it)| it.next_poll <= clock::now()) {
            // One run's trouble must not hold up the others.
            if let Err(problem) = watch.poll(context, key, &rule, run).await {
                cluster.report(key, &problem);
            }
            watch.next_poll = after(clock::now(), pause.max(watch.pause_after_errors()));
        }
        Ok(Next::Wait(self.watches.values().map(|it| it.next_poll).chain(tidy_at).min()))
    }
}

/// Deals with the entries that have nothing to wait for, once their runner has gone. Returns when to come back.
async fn tidy(context: &Reruns, policy: &RunnerPolicy) -> Result<Option<Timestamp>, Problem> {
    let (cluster, now) = (context.cluster(), clock::now());
    let is_crowded = entries(policy).count() > MOST_LOST_JOBS / 2;
    let (mut forgotten, mut unknown, mut times) = (BTreeMap::new(), Vec::new(), Vec::new());
    for entry @ (runner, job) in
        entries(policy).filter(|(_, it)| it.decision.is_some() || RunKey::of(it).is_none())
    {
        let keep_for = match job.decision.as_deref().and_then(Decision::parse) {
            // The history service, or another job of the run, may have yet to see it.
            _ if is_crowded => POLL_EVERY,
            Some(Decision::Repeated | Decision::NotPermitted) => KEEP_CALL_FOR,
            _ => KEEP_DECISION_FOR,
        };
        let key = Key::new(policy.namespace_str(), runner);
        match job.decided_at.map(|at| after(at, keep_for)) {
            Some(until) if now < until => times.push(until),
            _ if cluster.fleet.runners.get(&key).is_some()
                || cluster.classic.fleet.runners.get(&key).is_some() =>
            {
                times.push(after(now, POLL_EVERY));
            }
            None if job.had_job => unknown.push((entry, Decision::RunUnknown)),
            _ => _ = forgotten.insert(runner, Value::Null),
        }
    }
    context.write(policy, forgotten).await?;
    context.decide(policy, &unknown, "").await?;
    Ok(times.into_iter().min())
}
