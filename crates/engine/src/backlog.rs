//! The jobs of one scale set that wait for a runner: how long they have, and whether that makes sense.
//!
//! GitHub's count says how many wait. Job messages only add since when, so a lost one is soon made up for.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::demand::{Event, JobKey};
use crate::time::after;

const MAX_NAMED: usize = 10_000;
/// GitHub gives a waiting job to an idle runner within seconds.
const UNDISPATCHED_AFTER: Duration = Duration::from_mins(2);

#[derive(Debug, Default)]
pub struct Backlog {
    named: BTreeMap<JobKey, Timestamp>,
    waiting: u32,
    /// Since when GitHub has counted more jobs than messages named.
    unnamed_since: Option<Timestamp>,
    /// Since when jobs have waited beside idle runners, with no job starting.
    undispatched_since: Option<Timestamp>,
}

impl Backlog {
    /// `since` is when its job began to wait.
    pub fn heard(&mut self, event: Event, since: Timestamp) {
        match event {
            Event::Assigned(job) if self.named.len() < MAX_NAMED => _ = self.named.insert(job, since),
            Event::Assigned(_) => {}
            Event::Started(job) => {
                self.named.remove(&job);
                self.undispatched_since = None;
            }
            Event::Completed(job) => _ = self.named.remove(&job),
        }
    }

    /// Takes in GitHub's counts, after the events that came with them.
    pub fn counted(&mut self, waiting: u32, idle_runners: u32, now: Timestamp) {
        let room = usize::try_from(waiting).unwrap_or(usize::MAX);
        if self.named.len() > room {
            // Jobs start roughly in order, so those whose start went unheard are the oldest.
            let mut newest_first: Vec<_> = std::mem::take(&mut self.named).into_iter().collect();
            newest_first.sort_unstable_by_key(|(_, since)| std::cmp::Reverse(*since));
            self.named.extend(newest_first.into_iter().take(room));
        }
        self.waiting = waiting;
        self.unnamed_since = (self.named.len() < room).then(|| self.unnamed_since.unwrap_or(now));
        self.undispatched_since =
            (waiting > 0 && idle_runners > 0).then(|| self.undispatched_since.unwrap_or(now));
    }

    pub fn waiting(&self) -> u32 {
        self.waiting
    }

    /// A job has waited at least since then.
    pub fn waiting_since(&self) -> Option<Timestamp> {
        self.named.values().copied().chain(self.unnamed_since).min()
    }

    /// Whether GitHub has long counted jobs that it gives to none of the idle runners.
    pub fn has_undispatched_jobs(&self, now: Timestamp) -> bool {
        self.undispatched_since.is_some_and(|since| after(since, UNDISPATCHED_AFTER) <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::demand::Event::{Assigned, Completed, Started};
    use crate::time::at;

    fn three_jobs() -> Backlog {
        let mut backlog = Backlog::default();
        for (job, second) in [(1, 10), (2, 20), (3, 30)] {
            backlog.heard(Assigned(job), at(second));
        }
        backlog.counted(3, 0, at(30));
        backlog
    }

    #[test]
    fn the_oldest_job_is_the_oldest_that_has_neither_started_nor_ended() {
        let mut backlog = three_jobs();
        assert_eq!(backlog.waiting_since(), Some(at(10)));
        backlog.heard(Started(1), at(10));
        backlog.heard(Completed(2), at(20));
        backlog.counted(1, 0, at(40));
        assert_eq!((backlog.waiting(), backlog.waiting_since()), (1, Some(at(30))));
    }

    #[test]
    fn the_count_makes_up_for_lost_messages() {
        let mut backlog = three_jobs();
        backlog.counted(2, 0, at(40));
        assert_eq!(backlog.waiting_since(), Some(at(20)));
        backlog.counted(0, 0, at(50));
        assert_eq!(backlog.waiting_since(), None);
        backlog.counted(1, 0, at(60));
        backlog.counted(2, 0, at(70));
        assert_eq!(backlog.waiting_since(), Some(at(60)));
    }

    #[test]
    fn jobs_that_wait_beside_idle_runners_are_undispatched_until_one_starts() {
        let mut backlog = three_jobs();
        assert!(!backlog.has_undispatched_jobs(at(999)), "no runner is idle");
        backlog.counted(3, 1, at(1000));
        backlog.counted(3, 2, at(1100));
        assert_eq!([1119, 1120].map(|second| backlog.has_undispatched_jobs(at(second))), [false, true]);
        backlog.heard(Started(1), at(10));
        backlog.counted(2, 1, at(1130));
        assert!(!backlog.has_undispatched_jobs(at(1130)));
    }

    #[test]
    fn only_so_many_jobs_are_remembered_and_all_are_counted() {
        let mut backlog = Backlog::default();
        for job in 0..10_001 {
            backlog.heard(Assigned(job), at(10));
        }
        backlog.counted(10_001, 0, at(20));
        assert_eq!((backlog.named.len(), backlog.waiting()), (10_000, 10_001));
    }
}
