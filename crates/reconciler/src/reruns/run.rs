//! Follows one workflow run to its end, and repeats it if the engine says so.
//!
//! The attempt is stored as claimed before GitHub is asked. Whoever finds a claim compares it with the run's attempt,
//! which shows whether the call arrived, so a crash neither repeats a run twice nor drops it.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{LostJob, Problem, Reason, RunnerPolicy};
use paddock_clock as clock;
use paddock_engine::rerun::{Decision, Job, Rule, Run};
use paddock_engine::time::after;
use paddock_github::WorkflowRun;
use paddock_kube::{Key, Object};
use serde_json::json;

use super::access::Access;
use super::{Entry, Reruns, RunKey, entries};
use crate::cluster::Context;

/// A call that was under way in a crash has arrived by then.
const CALL_ARRIVES_WITHIN: Duration = Duration::from_secs(8);
/// Another job's loss may have yet to be stored, as after a restart.
const AWAIT_OTHER_LOSSES: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct RunWatch {
    pub next_poll: Timestamp,
    known: Option<WorkflowRun>,
    /// When it was first seen as it is now.
    known_since: Timestamp,
}

/// One look at one run.
struct Poll<'a> {
    context: &'a Reruns,
    policy: &'a RunnerPolicy,
    access: Access,
    key: &'a RunKey,
    /// The policy's undecided jobs in it.
    open: Vec<Entry<'a>>,
}

impl RunWatch {
    pub async fn poll(
        &mut self,
        context: &Reruns,
        policy: &Key,
        rule: &Rule,
        key: &RunKey,
    ) -> Result<(), Problem> {
        let _turn = context.runs.take(&format!("{} {:?}", key.0, key.1)).await;
        let Some(policy) = &context.cluster().policies.objects.get(policy) else { return Ok(()) };
        let open: Vec<_> = entries(policy)
            .filter(|(_, it)| it.decision.is_none() && RunKey::of(it).as_ref() == Some(key))
            .collect();
        let all = |decision| open.iter().map(|it| (*it, decision)).collect::<Vec<_>>();
        let access =
            match open.iter().find_map(|(_, it)| context.pool(policy.namespace_str(), it.pool.as_ref())) {
                Some(pool) => Access::of(context, &pool).await?,
                None => None,
            };
        let Some(access) = access.filter(|it| it.reaches(&key.0)) else {
            return context.decide(policy, &all(Decision::RunUnknown), "").await;
        };
        let poll = Poll { context, policy, access, key, open: open.clone() };
        let outcome = match key.1 {
            Ok(run) => self.follow(&poll, rule, run).await,
            Err(job) => poll.find_run(job).await,
        };
        match outcome {
            Err(it) if [Reason::CredentialRefused, Reason::ScopeNotFound].contains(&it.reason) => {
                context.decide(policy, &all(Decision::NotPermitted), &format!("It {}.", it.message)).await
            }
            outcome => outcome,
        }
    }

    async fn follow(&mut self, poll: &Poll<'_>, rule: &Rule, id: i64) -> Result<(), Problem> {
        let Poll { context, policy, access, key: RunKey(repository, _), open } = poll;
        let (run, now) = (access.rest.run(repository, id, self.known.as_ref()).await?, clock::now());
        if self
            .known
            .replace(run.clone())
            .is_none_or(|it| (it.attempt, it.conclusion) != (run.attempt, run.conclusion.clone()))
        {
            self.known_since = now;
        }
        let settled = open.iter().filter_map(|entry| match entry.1.claimed_attempt {
            Some(attempt) if attempt < run.attempt => Some((*entry, Decision::Repeated)),
            _ => (!rule.names(&run.path)).then_some((*entry, Decision::WorkflowNotNamed)),
        });
        let settled: Vec<_> = settled.collect();
        let is_calling = open
            .iter()
            .filter_map(|it| it.1.claimed_at)
            .any(|at| (at..after(at, CALL_ARRIVES_WITHIN)).contains(&now));
        let Some(conclusion) = run.conclusion.as_deref().filter(|_| settled.is_empty() && !is_calling) else {
            return context.decide(policy, &settled, "").await;
        };

        let losses = poll.all_losses();
        let is_ours = losses.iter().any(|it| it.1.claimed_attempt == Some(run.attempt - 1));
        let jobs = access.rest.jobs_of_attempt(repository, id, run.attempt).await?.into_iter().map(|job| {
            let is_own = open.iter().any(|it| it.0 == job.runner);
            let loss = losses
                .iter()
                .find(|it| it.0 == job.runner)
                .filter(|_| !is_own || access.could_have_run(&job));
            let completed_at = job.completed_at.unwrap_or_default();
            Job {
                lost_at: loss.map(|it| it.1.lost_at),
                runner: job.runner,
                conclusion: job.conclusion,
                completed_at,
            }
        });
        let ended = Run { attempt: run.attempt, is_ours, conclusion, jobs: &jobs.collect::<Vec<_>>() };
        let decisions = open.iter().map(|entry| (*entry, rule.decide(&ended, entry.0)));
        let is_final = |it: &(Entry, Decision)| {
            it.1 != Decision::OtherJobFailed || after(self.known_since, AWAIT_OTHER_LOSSES) <= now
        };
        let (repeated, others): (Vec<_>, Vec<_>) =
            decisions.filter(is_final).partition(|it| it.1 == Decision::Repeated);
        context.decide(policy, &others, "").await?;
        if repeated.is_empty() {
            return Ok(());
        }

        let claim = json!({ "claimedAttempt": run.attempt, "claimedAt": clock::now() });
        context.write(policy, repeated.iter().map(|(it, _)| (it.0, claim.clone())).collect()).await?;
        // The write may have taken long, and a person's own attempt may have ended meanwhile.
        let is_unchanged = access.rest.run(repository, id, Some(&run)).await?.attempt == run.attempt;
        if is_unchanged && access.rest.rerun_failed_jobs(repository, id).await? {
            context.decide(policy, &repeated, "").await?;
        }
        Ok(())
    }
}

impl Poll<'_> {
    /// Under every policy, since a run's jobs may be in several pools.
    fn all_losses(&self) -> Vec<(String, LostJob)> {
        let policies = self.context.cluster().policies.objects.filter(|_| true);
        let of_run = policies
            .iter()
            .flat_map(|it| entries(it))
            .filter(|it| RunKey::of(it.1).as_ref() == Some(self.key));
        of_run.map(|(runner, job)| (runner.to_owned(), job.clone())).collect()
    }

    async fn find_run(&self, job: i64) -> Result<(), Problem> {
        let Some(job) = self.access.rest.job(&self.key.0, job).await?.filter(|it| it.run_id > 0) else {
            let unseen: Vec<_> = self.open.iter().map(|it| (*it, Decision::NotPermitted)).collect();
            return self.context.decide(self.policy, &unseen, "").await;
        };
        self.context
            .write(self.policy, self.open.iter().map(|it| (it.0, json!({ "runId": job.run_id }))).collect())
            .await
    }
}
