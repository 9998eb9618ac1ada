//! Follows one workflow run to its end, and repeats it if the engine says so.
//!
//! The attempt is stored as claimed before GitHub is asked. Whoever finds a claim compares it with the run's attempt,
//! which shows whether the call arrived, so a crash neither repeats a run twice nor drops it.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{LostJob, Problem, Reason, RunnerPolicy};
use paddock_clock as clock;
use paddock_engine::rerun::{Decision, Job, Rule, Run};
use paddock_engine::time::{after, until};
use paddock_github::WorkflowRun;
use paddock_kube::{Key, Object};
use serde_json::{Value, json};

use super::access::Access;
use super::{Entry, Reruns, RunKey, entries};
use crate::cluster::Context;

/// A call that was under way in a crash has arrived by then.
const CALL_ARRIVES_WITHIN: Duration = Duration::from_secs(8);
/// Another job's loss may have yet to be stored, as after a restart.
const AWAIT_OTHER_LOSSES: Duration = Duration::from_mins(1);
/// Nobody waits for a run that could not be followed for this long.
const GIVE_UP_AFTER: Duration = Duration::from_hours(24);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct RunWatch {
    pub next_poll: Timestamp,
    known: Option<WorkflowRun>,
    /// When it was first seen as it is now.
    known_since: Timestamp,
    failing_since: Option<Timestamp>,
}

/// One look at one run.
struct Poll<'a> {
    context: &'a Reruns,
    policy: &'a RunnerPolicy,
    access: Access,
    key: &'a RunKey,
    /// One pool's undecided jobs in it.
    open: &'a [Entry<'a>],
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
        let mut open: Vec<_> = entries(policy)
            .filter(|(_, it)| it.decision.is_none() && RunKey::of(it).as_ref() == Some(key))
            .collect();
        // Each pool has a credential of its own, so they take turns.
        let pool = open.first().and_then(|it| it.1.pool.as_ref());
        open.retain(|it| it.1.pool.as_ref() == pool);
        let outcome = async {
            let access = match context.pool(policy.namespace_str(), pool) {
                Some(pool) => Access::of(context, &pool).await?,
                None => None,
            };
            let Some(access) = access.filter(|it| it.reaches(&key.0)) else {
                return context.decide(policy, &all(&open, Decision::RunUnknown), "").await;
            };
            self.look(&Poll { context, policy, access, key, open: &open }, rule).await
        };
        let (outcome, now) = (outcome.await, clock::now());
        self.failing_since = outcome.is_err().then(|| self.failing_since.unwrap_or(now));
        match outcome {
            Err(problem) if self.failing_since.is_some_and(|since| after(since, GIVE_UP_AFTER) <= now) => {
                context.decide(policy, &all(&open, Decision::RunUnknown), &problem.message).await
            }
            outcome => outcome,
        }
    }

    pub fn pause_after_errors(&self) -> Duration {
        self.failing_since.map_or(Duration::ZERO, |since| (until(clock::now(), since) / 4).min(LONGEST_PAUSE))
    }

    async fn look(&mut self, poll: &Poll<'_>, rule: &Rule) -> Result<(), Problem> {
        let outcome = match poll.key.1 {
            Ok(run) => self.follow(poll, rule, run).await,
            Err(job) => poll.find_run(job).await,
        };
        match outcome {
            // A credential that has read the run before, or that GitHub refuses altogether, may be replaced in time.
            Err(it) if self.known.is_none() && poll.access.rest.check_health().await.is_ok() => {
                poll.refuse(poll.open, it).await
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
        let losses = poll.all_losses();
        // The claim may be for another of the run's jobs, since GitHub repeats them together.
        let was_repeated = |job: &LostJob| {
            let is_its_claim = |it: &LostJob| it == job || it.claimed_at > Some(job.lost_at);
            losses
                .iter()
                .any(|(_, it)| it.claimed_attempt.is_some_and(|it| it < run.attempt) && is_its_claim(it))
        };
        let settled = open.iter().filter_map(|entry| {
            let unnamed = (!rule.names(&run.path)).then_some(Decision::WorkflowNotNamed);
            Some((*entry, was_repeated(entry.1).then_some(Decision::Repeated).or(unnamed)?))
        });
        let settled: Vec<_> = settled.collect();
        let is_calling = open
            .iter()
            .filter_map(|it| it.1.claimed_at)
            .any(|at| (at..after(at, CALL_ARRIVES_WITHIN)).contains(&now));
        let Some(conclusion) = run.conclusion.as_deref().filter(|_| settled.is_empty() && !is_calling) else {
            return context.decide(policy, &settled, "").await;
        };

        let is_ours = losses.iter().any(|it| it.1.claimed_attempt == Some(run.attempt - 1));
        let jobs = access.rest.jobs_of_attempt(repository, id, run.attempt).await?.into_iter().map(|job| {
            let is_own = open.iter().any(|it| it.0 == job.runner);
            let loss = losses
                .iter()
                .find(|it| it.0 == job.runner)
                .filter(|_| !is_own || access.could_have_run(&job));
            Job {
                lost_at: loss.map(|it| it.1.lost_at),
                runner: job.runner,
                conclusion: job.conclusion,
                started_at: job.started_at.unwrap_or_default(),
                completed_at: job.completed_at.unwrap_or_default(),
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
        let repeated: Vec<_> = repeated.into_iter().map(|it| it.0).collect();
        if repeated.is_empty() { Ok(()) } else { poll.repeat(id, &run, &repeated).await }
    }
}

fn all<'a>(entries: &[Entry<'a>], decision: Decision) -> Vec<(Entry<'a>, Decision)> {
    entries.iter().map(|it| (*it, decision)).collect()
}

impl Poll<'_> {
    /// A claim stays only while the call may have arrived, or a person's next attempt would pass for ours.
    async fn repeat(&self, id: i64, run: &WorkflowRun, jobs: &[Entry<'_>]) -> Result<(), Problem> {
        let (rest, repository) = (&self.access.rest, &self.key.0);
        let claim = |attempt: Option<i64>| {
            let claim = json!({ "claimedAttempt": attempt, "claimedAt": attempt.map(|_| clock::now()) });
            self.write(jobs, claim)
        };
        claim(Some(run.attempt)).await?;
        // The write may have taken long, and a person's own attempt may have ended meanwhile.
        let is_unchanged = rest.run(repository, id, Some(run)).await?.attempt == run.attempt;
        let called = if is_unchanged { rest.rerun_failed_jobs(repository, id).await } else { Ok(false) };
        match called.map_err(Problem::from) {
            Ok(true) => self.context.decide(self.policy, &all(jobs, Decision::Repeated), "").await,
            // An earlier call of ours may only now show.
            Ok(false) if jobs.iter().any(|it| it.1.claimed_attempt == Some(run.attempt)) => Ok(()),
            Ok(false) => claim(None).await,
            Err(problem) if problem.reason == Reason::GitHubUnavailable => Err(problem),
            Err(problem) => {
                claim(None).await?;
                self.refuse(jobs, problem).await
            }
        }
    }

    /// Passes on any problem but a missing permission.
    async fn refuse(&self, jobs: &[Entry<'_>], problem: Problem) -> Result<(), Problem> {
        if ![Reason::CredentialRefused, Reason::ScopeNotFound].contains(&problem.reason) {
            return Err(problem);
        }
        let detail = format!("It {}.", problem.message);
        self.context.decide(self.policy, &all(jobs, Decision::NotPermitted), &detail).await
    }

    async fn write(&self, jobs: &[Entry<'_>], change: Value) -> Result<(), Problem> {
        self.context.write(self.policy, jobs.iter().map(|it| (it.0, change.clone())).collect()).await
    }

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
        match self.access.rest.job(&self.key.0, job).await?.filter(|it| it.run_id > 0) {
            Some(job) => self.write(self.open, json!({ "runId": job.run_id })).await,
            None => self.context.decide(self.policy, &all(self.open, Decision::NotPermitted), "").await,
        }
    }
}
