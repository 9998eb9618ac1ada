//! Feeds a scale set's forecast from its messages, while a policy asks for warm runners.

use paddock_api::WarmStatus;
use paddock_autoscaling::warm::Warm;
use paddock_clock as clock;
use paddock_engine::demand::{Event, Limits};
use paddock_engine::naming::workflow_file;
use paddock_engine::time::{after, until};
use paddock_engine::warm::Run;
use paddock_github::{Job, Message};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::config::ListenerConfig;
use crate::jobs::event;

#[derive(Default)]
pub(crate) struct WarmRunners(Mutex<Option<Box<Warm>>>);

impl WarmRunners {
    pub(crate) fn heard(&self, config: &ListenerConfig, message: &Message) {
        let (Some(mut warm), now) = (self.lock(config), clock::now()) else { return };
        for (stage, job) in &message.jobs {
            match event(*stage, job) {
                Some(Event::Assigned(key)) => warm.forecast.queued(key, run_of(job), now),
                Some(Event::Started(key)) => {
                    // A start is told late, and GitHub's clock may differ from ours.
                    let wait = job
                        .started_at
                        .zip(job.assigned_at)
                        .map(|(started, assigned)| until(started, assigned));
                    let at = warm.forecast.queued_at(key).zip(wait).map(|(queued, wait)| after(queued, wait));
                    warm.forecast.started(key, at.unwrap_or(now).min(now));
                }
                Some(Event::Completed(key)) => warm.forecast.ended(key, now),
                None => {}
            }
        }
    }

    /// The limits with the spare runners as their minimum, given GitHub's count of `jobs`.
    pub(crate) fn limits(&self, config: &ListenerConfig, jobs: Option<u32>) -> (Limits, Option<WarmStatus>) {
        let (own, now) = (config.limits(), clock::now());
        let Some((mut warm, goal)) = self.lock(config).zip(config.warm()) else { return (own, None) };
        if let Some(jobs) = jobs {
            warm.forecast.counted(jobs, now);
        }
        let (min, status) = warm.spares(goal, own, now);
        (Limits { min, ..own }, Some(status))
    }

    pub(crate) fn to_store(&self, config: &ListenerConfig) -> Option<String> {
        self.lock(config)?.to_store(clock::now())
    }

    /// Without the setting, the pool forgets what it has learnt.
    fn lock(&self, config: &ListenerConfig) -> Option<MappedMutexGuard<'_, Warm>> {
        let mut warm = self.0.lock();
        let restore =
            || Box::new(Warm::restore(config.listener.status.as_ref().and_then(|it| it.forecast.clone())));
        *warm = config.warm().map(|_| warm.take().unwrap_or_else(restore));
        MutexGuard::try_map(warm, Option::as_deref_mut).ok()
    }
}

fn run_of(job: &Job) -> Option<Run> {
    Run::new(
        job.workflow_run_id,
        &format!("{}/{}", job.owner, job.repository),
        workflow_file(&job.workflow_ref),
    )
}
