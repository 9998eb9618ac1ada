//! The jobs that an autoscaler has heard of.
//!
//! News only ever fills in fields of a job's record, and an ended record stays for a while. Writers that
//! send just the fields they filled in therefore need no lock, and neither order nor repetition matters.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::time::after;
use crate::warm::Run;

/// With [`MAX_ENDED`] more, and the longest names that GitHub allows, a ledger is about 1.4 MB of JSON.
pub const MAX_OPEN: usize = 3000;
pub const MAX_ENDED: usize = 1000;
pub const LONGEST_REPOSITORY: usize = 140;
pub const LONGEST_RUNNER: usize = 64;
/// A delivery that is later than this brings its job back, until an audit removes it.
const KEEP_ENDED_FOR: Duration = Duration::from_mins(10);

pub type JobId = i64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub repository: String,
    pub run: Option<Run>,
    pub seen_at: Timestamp,
    pub runner: Option<String>,
    pub ended_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct News {
    pub id: JobId,
    pub repository: String,
    pub run: Option<Run>,
    /// Set once the job has started.
    pub runner: Option<String>,
    pub completed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger(pub BTreeMap<JobId, Record>);

impl Ledger {
    /// The jobs that have not ended.
    pub fn open(&self) -> impl Iterator<Item = (JobId, &Record)> {
        self.0.iter().filter(|(_, record)| record.ended_at.is_none()).map(|(id, record)| (*id, record))
    }

    pub fn is_full(&self) -> bool {
        self.open().count() >= MAX_OPEN
    }

    /// Returns the jobs for which there was no room.
    pub fn record<'a>(&mut self, news: impl IntoIterator<Item = &'a News>, now: Timestamp) -> Vec<JobId> {
        let mut room = MAX_OPEN.saturating_sub(self.open().count());
        let mut refused = Vec::new();
        for news in news {
            if !news.completed && !self.0.contains_key(&news.id) {
                let Some(left) = room.checked_sub(1) else {
                    refused.push(news.id);
                    continue;
                };
                room = left;
            }
            let record =
                self.0.entry(news.id).or_insert_with(|| Record { seen_at: now, ..Record::default() });
            if record.repository.is_empty() {
                record.repository.clone_from(&news.repository);
            }
            record.run = record.run.or(news.run);
            if record.runner.is_none() {
                record.runner.clone_from(&news.runner);
            }
            if news.completed {
                record.ended_at.get_or_insert(now);
            }
        }
        refused
    }

    /// Drops the ended jobs that are old or too many. It is not worth a write of its own.
    pub fn tidy(&mut self, now: Timestamp) {
        let mut ended: Vec<_> = self.0.iter().filter_map(|(id, it)| Some((it.ended_at?, *id))).collect();
        ended.sort_unstable_by_key(|it| Reverse(*it));
        for (newer, (ended_at, id)) in ended.into_iter().enumerate() {
            if newer >= MAX_ENDED || after(ended_at, KEEP_ENDED_FOR) <= now {
                self.0.remove(&id);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn news(id: usize, completed: bool) -> News {
        News { id: id.try_into().unwrap(), repository: "acme/app".into(), run: None, runner: None, completed }
    }

    #[test]
    fn a_late_or_repeated_delivery_does_not_reopen_a_job() {
        let mut ledger = Ledger::default();
        ledger.record(&[news(1, true), news(2, false)], at(0));
        let before = ledger.clone();
        ledger.record(&[news(1, false), news(2, false), news(1, true)], at(9));
        assert_eq!(ledger, before);
        assert_eq!(ledger.open().map(|(id, _)| id).collect::<Vec<_>>(), [2]);
    }

    #[test]
    fn a_full_ledger_refuses_new_jobs_and_still_takes_completions() {
        let mut ledger = Ledger::default();
        let queued: Vec<_> = (0..=MAX_OPEN).map(|id| news(id, false)).collect();
        assert_eq!(ledger.record(&queued, at(0)), [3000]);
        assert!(ledger.is_full());
        assert!(ledger.record(&[news(0, false), news(1, true), news(9999, true)], at(1)).is_empty());
        assert!(!ledger.is_full());
    }

    #[test]
    fn the_oldest_ended_jobs_go_first() {
        let mut ledger = Ledger::default();
        ledger.record(&[news(5000, true), news(5001, false)], at(0));
        ledger.record(&(0..MAX_ENDED).map(|id| news(id, true)).collect::<Vec<_>>(), at(1));
        ledger.tidy(at(600 - 1));
        assert_eq!((ledger.0.len(), ledger.0.contains_key(&5000)), (MAX_ENDED + 1, false));
        ledger.tidy(at(601));
        assert_eq!(ledger.0.keys().collect::<Vec<_>>(), [&5001]);
    }
}
