//! A pool's status: its counts, its conditions and its back-off.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{
    BackoffStatus, EphemeralRunnerSet, EphemeralRunnerSetStatus, Health, Problem, Reason, RunnerCounts,
};
use paddock_engine::pool::{Backoff, Stage, review};
use paddock_engine::time::after;

use super::members::{Members, fault};
use crate::cluster::{Object, OrProblem};
use crate::context::Context;

/// Counts change with every step of every runner. Conditions are written at once.
const COUNTS_EVERY: Duration = Duration::from_secs(1);

/// The engine's back-off, with the words of the failure behind it.
#[derive(Clone)]
pub struct Failing(pub BackoffStatus);

impl Failing {
    pub fn review(
        before: Option<Self>,
        members: &Members,
        next_sequence: u64,
        now: Timestamp,
    ) -> Option<Self> {
        let before = before.filter(|it| it.0.revision == members.revision);
        let review = review(before.as_ref().map(Self::backoff), &members.states, next_sequence, now);
        let Backoff { strikes, failed_at, failed_sequence, probe_sequence } = review.backoff?;

        let unexplained = || Problem::new(Reason::RunnerFailed, "A runner failed before it had a job.");
        let Problem { reason, message } = match review.culprit.and_then(|index| members.runners.get(index)) {
            Some(culprit) => fault(culprit).unwrap_or_else(unexplained),
            None => before?.problem(),
        };
        let (revision, reason) = (members.revision.clone(), reason.to_string());
        Some(Self(BackoffStatus {
            revision,
            strikes,
            failed_sequence,
            probe_sequence,
            failed_at,
            reason,
            message,
        }))
    }

    pub fn backoff(&self) -> Backoff {
        let BackoffStatus { strikes, failed_at, failed_sequence, probe_sequence, .. } = self.0;
        Backoff { strikes, failed_at, failed_sequence, probe_sequence }
    }

    pub fn problem(&self) -> Problem {
        Problem::new(Reason::parse(&self.0.reason).unwrap_or(Reason::RunnerFailed), &self.0.message)
    }
}

pub fn summarise(
    pool: &EphemeralRunnerSet,
    members: &Members,
    problem: Option<Problem>,
    now: Timestamp,
) -> EphemeralRunnerSetStatus {
    let (mut pending, mut running, mut failed, mut finished, mut deleting) = (0, 0, 0, 0, 0);
    for (member, runner) in members.iter() {
        *match member.stage {
            _ if runner.is_deleted() => &mut deleting,
            Stage::Refused | Stage::Unschedulable | Stage::Starting => &mut pending,
            Stage::Idle | Stage::Busy => &mut running,
            Stage::Failed => &mut failed,
            Stage::Leaving | Stage::Stranded => &mut finished,
        } += 1;
    }
    let outdated = problem.as_ref().is_some_and(|it| it.reason == Reason::RunnerOutdated);
    let health = problem.map_or(Health::Ready(Reason::Serving), Health::NotReady);
    let before = pool.status.clone().unwrap_or_default();
    EphemeralRunnerSetStatus {
        observed_generation: pool.metadata.generation,
        conditions: before.conditions.updated(&health, None, pool.metadata.generation, now),
        phase: if outdated { "Outdated" } else { "Running" }.into(),
        current_replicas: Some(pending + running + failed),
        runners: RunnerCounts {
            pending: Some(pending),
            running: Some(running),
            failed: Some(failed),
            finished: Some(finished),
            deleting: Some(deleting),
        },
        ..before
    }
}

#[derive(Default)]
pub struct StatusWriter {
    counts_due: Timestamp,
}

impl StatusWriter {
    /// Returns when to try again, if the write was put off.
    pub async fn write(
        &mut self,
        context: &Context,
        pool: &EphemeralRunnerSet,
        status: &EphemeralRunnerSetStatus,
    ) -> Result<Option<Timestamp>, Problem> {
        let (before, now) = (pool.status.as_ref(), Timestamp::now());
        if before == Some(status) {
            return Ok(None);
        }
        let same_news = before.is_some_and(|it| {
            it.backoff == status.backoff && it.conditions.problem() == status.conditions.problem()
        });
        if same_news && now < self.counts_due {
            return Ok(Some(self.counts_due));
        }
        context
            .pools
            .patch_status(pool, before, status, false)
            .await
            .or_problem("update a runner set's status")?;
        self.counts_due = after(now, COUNTS_EVERY);
        Ok(None)
    }
}
