//! Keeps a deleted pool until the listener has heard how its last jobs ended.
//!
//! GitHub's message may come well after a runner's pod has gone, and the listener stops when the pool does.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{CompletedRunners, EphemeralRunner, EphemeralRunnerSet, Reason};
use paddock_clock as clock;
use paddock_engine::time::after;
use paddock_kube::Object;

use super::{ScaleSets, listener, runner_id};

const AWAIT_MESSAGES_FOR: Duration = Duration::from_mins(1);
/// No watch tells a pool that its listener has failed.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct LastJobs {
    /// By the ID of each runner that had a job. The pool itself lists an end only for a while.
    heard: HashMap<i64, bool>,
    empty_since: Option<Timestamp>,
}

impl LastJobs {
    /// When to look again, if the pool has no runner left and is to stay all the same.
    pub fn follow(
        &mut self,
        context: &ScaleSets,
        pool: &EphemeralRunnerSet,
        runners: &[impl AsRef<EphemeralRunner>],
    ) -> Option<Timestamp> {
        let now = clock::now();
        // GitHub's refusal to remove a runner may be the only sign of its job so far.
        let busy = runners.iter().map(AsRef::as_ref).filter(|runner| {
            runner.status.as_ref().is_some_and(|it| it.has_job() || it.reason == Reason::Draining.as_str())
        });
        self.note(busy.filter_map(|it| runner_id(&context.cluster, it)), &CompletedRunners::of(pool));
        (runners.is_empty() && self.awaits(now) && is_listened_for(context, pool))
            .then(|| after(now, LOOK_AGAIN_AFTER))
    }

    fn note(&mut self, busy: impl Iterator<Item = i64>, completed: &CompletedRunners) {
        for id in busy {
            self.heard.entry(id).or_default();
        }
        self.heard.iter_mut().for_each(|(id, heard)| *heard |= completed.contains(*id));
    }

    fn awaits(&mut self, now: Timestamp) -> bool {
        let since = *self.empty_since.get_or_insert(now);
        now < after(since, AWAIT_MESSAGES_FOR) && self.heard.values().any(|heard| !heard)
    }
}

fn is_listened_for(context: &ScaleSets, pool: &EphemeralRunnerSet) -> bool {
    let listeners = pool.owner_key().map(|set| listener::listening_for(context, &set)).unwrap_or_default();
    listeners.iter().any(|it| it.spec.ephemeral_runner_set_name == pool.name_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_that_was_listed_once_stays_heard() {
        let mut jobs = LastJobs::default();
        jobs.note([1, 2].into_iter(), &[1].into_iter().collect());
        assert!(jobs.awaits(Timestamp::UNIX_EPOCH));
        jobs.note([1].into_iter(), &[2].into_iter().collect());
        assert!(!jobs.awaits(Timestamp::UNIX_EPOCH));
    }

    #[test]
    fn a_lost_message_holds_the_pool_for_a_minute() {
        let mut jobs = LastJobs::default();
        jobs.note([1].into_iter(), &CompletedRunners::default());
        let awaits = |second| jobs.awaits(Timestamp::from_second(second).unwrap());
        assert_eq!([100, 159, 160].map(awaits), [true, true, false]);
    }
}
