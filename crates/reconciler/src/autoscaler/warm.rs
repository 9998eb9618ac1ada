//! Feeds a classic pool's forecast from its autoscaler's ledger, while a policy asks for warm runners.

use jiff::SignedDuration;
use paddock_api::AutoscalerStatus;
use paddock_autoscaling::warm::Warm;
use paddock_engine::autoscale::ledger::Ledger;
use paddock_engine::demand::Limits;
use paddock_engine::warm::Goal;

const JUST_ARRIVED: SignedDuration = SignedDuration::from_secs(10);

#[derive(Default)]
pub struct WarmRunners(Option<Box<Warm>>);

impl WarmRunners {
    /// Returns the spare runners to have. Without a goal, the pool forgets what it has learnt.
    pub fn spares(
        &mut self,
        wanted: Option<(Goal, &Ledger)>,
        limits: Limits,
        status: &mut AutoscalerStatus,
    ) -> Option<u32> {
        let Some((goal, ledger)) = wanted else {
            (self.0, status.warm, status.forecast) = (None, None, None);
            return None;
        };
        let (warm, now) = (
            self.0.get_or_insert_with(|| Box::new(Warm::restore(status.forecast.take()))),
            paddock_clock::now(),
        );
        // A short job can start and end between two evaluations.
        for (id, _) in ledger.0.iter().filter(|(_, it)| it.runner.is_some() && it.ended_at.is_some()) {
            warm.forecast.started(id.cast_unsigned(), now);
        }
        // An end comes before the stage that follows it.
        warm.forecast
            .keep_only(|key| ledger.0.get(&key.cast_signed()).is_some_and(|it| it.ended_at.is_none()), now);
        for (id, job) in ledger.open() {
            // An idle runner can take a job before it is first seen here. An older one was seen before a restart.
            if job.runner.is_none() || now.duration_since(job.seen_at) < JUST_ARRIVED {
                warm.forecast.queued(id.cast_unsigned(), job.run, now);
            }
            if job.runner.is_some() {
                warm.forecast.started(id.cast_unsigned(), now);
            }
        }
        let (spares, why) = warm.spares(goal, limits, now);
        (status.warm, status.forecast) = (Some(why), warm.to_store(now));
        Some(spares)
    }
}
