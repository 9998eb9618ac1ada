//! Brief retries: enough to hide a blip, never enough to hide an outage.

use std::time::Duration;

use paddock_clock as clock;
use tokio::time::{Instant, sleep};

use super::limits::LONGEST_INLINE_WAIT;
use super::transport::Unanswered;
use super::{Budget, Call, Lane, Reply, Transport};
use crate::{Error, ErrorKind};

const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];

impl Transport {
    /// Sends `call`, on a budget if one is given. Rate limits and server errors come back as errors;
    /// any other answer is the caller's to judge.
    pub(crate) async fn send(&self, call: &Call, budget: Option<(&Budget, Lane)>) -> Result<Reply, Error> {
        let started = Instant::now();
        let mut pauses = PAUSES.into_iter();
        loop {
            let permit = match budget {
                Some((budget, lane)) => Some(budget.admit(lane).await?),
                None => None,
            };
            let Unanswered { error, never_sent } = match self.judged_attempt(call, budget).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            drop(permit);
            let safe = match error.kind() {
                ErrorKind::RateLimited => true,
                ErrorKind::Unavailable => call.repeatable || never_sent,
                _ => false,
            };
            let pause = pauses
                .next()
                .map(|pause| error.retry_after().unwrap_or_default() + clock::jitter(pause, 0.5..1.5));
            match pause {
                Some(pause) if safe && started.elapsed() + pause <= LONGEST_INLINE_WAIT => sleep(pause).await,
                _ => return Err(error),
            }
        }
    }

    async fn judged_attempt(
        &self,
        call: &Call,
        budget: Option<(&Budget, Lane)>,
    ) -> Result<Reply, Unanswered> {
        let reply = self.attempt(call, budget.map(|(_, lane)| lane)).await?;
        let (status, request_id) = (reply.status.as_u16(), reply.request_id());
        let now = clock::now();
        let setback = reply.setback(now);
        if setback.is_some() {
            tracing::info!(call = call.purpose, status, request_id, "the server could not serve a call");
        } else {
            tracing::debug!(call = call.purpose, status, request_id, "answered");
        }
        if let Some((budget, lane)) = budget {
            budget.learn(lane, &reply, now);
        }
        setback.map_or(Ok(reply), |error| Err(Unanswered { error, never_sent: false }))
    }
}
