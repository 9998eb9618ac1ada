//! A pool's back-off, and when its status is written.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{BackoffStatus, Problem, Reason};
use paddock_engine::pool::{Backoff, review};
use paddock_engine::time::after;

use super::{Members, PoolKind, Record};
use crate::cluster::OrProblem;
use crate::context::Context;
use crate::report;
use crate::runner::RunnerKind;

/// Counts change with every step of every runner. Conditions are written at once.
const COUNTS_EVERY: Duration = Duration::from_secs(1);

/// The engine's back-off, with the words of the failure behind it.
#[derive(Clone)]
pub struct Failing(pub BackoffStatus);

impl Failing {
    pub fn review(
        before: Option<Self>,
        members: &Members<impl RunnerKind>,
        next_sequence: u64,
        now: Timestamp,
    ) -> Option<Self> {
        let before = before.filter(|it| it.0.revision == members.revision);
        let review = review(before.as_ref().map(Self::backoff), &members.states, next_sequence, now);
        let Backoff { strikes, failed_at, failed_sequence, probe_sequence } = review.backoff?;

        let unexplained = || Problem::new(Reason::RunnerFailed, "A runner failed before it had a job.");
        let Problem { reason, message } = match review.culprit.and_then(|index| members.runners.get(index)) {
            Some(culprit) => culprit.fault().unwrap_or_else(unexplained),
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

#[derive(Default)]
pub struct StatusWriter {
    counts_due: Timestamp,
}

impl StatusWriter {
    /// Returns when to try again, if the write was put off.
    pub async fn write<P: PoolKind>(
        &mut self,
        context: &Context,
        pool: &P,
        record: Record,
        members: &Members<P::Runner>,
    ) -> Result<Option<Timestamp>, Problem> {
        let (before, conditions, now) = (pool.record(), record.conditions.clone(), Timestamp::now());
        let same_news =
            before.backoff == record.backoff && before.conditions.problem() == conditions.problem();
        let status = pool.summarise(record, members);
        if pool.status() == Some(&status) {
            return Ok(None);
        }
        if same_news && now < self.counts_due {
            return Ok(Some(self.counts_due));
        }
        P::store(context)
            .patch_status(pool, pool.status(), &status, false)
            .await
            .or_problem("update a pool's status")?;
        self.counts_due = after(now, COUNTS_EVERY);
        if pool.owner().is_none() {
            report::announce(context, pool, &before.conditions, &conditions);
        }
        Ok(None)
    }
}
