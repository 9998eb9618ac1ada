//! Bounds the number of series, which job and branch names would otherwise raise for ever.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::payload::JobEvent;

/// Past each limit on label sets, new ones keep only this many of the labels that every job has.
const LEVELS: [(usize, usize); 3] = [(400, 8), (500, 5), (usize::MAX, 0)];
const LONGEST_VALUE: usize = 140;
/// Long after the last scrape, and only when the room is needed.
const STALE_AFTER: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Labels([String; 8]);

impl Labels {
    pub(super) fn of(event: &JobEvent) -> Self {
        let (job, repository) = (&event.job, &event.repository);
        let values = [
            Some(&*job.labels.join(",")),
            event.route().organization,
            Some(&repository.name),
            Some(&repository.full_name),
            Some(&repository.owner),
            job.workflow_name.as_deref(),
            job.name.as_deref(),
            job.head_branch.as_deref(),
        ]
        .map(|value| value.unwrap_or_default().chars().take(LONGEST_VALUE).collect());
        Self(values)
    }

    pub(super) fn with<'a>(&'a self, extra: &[&'a str]) -> Vec<&'a str> {
        self.0.iter().map(String::as_str).chain(extra.iter().copied()).collect()
    }
}

/// When each label set was last used.
#[derive(Default)]
pub(super) struct Series(HashMap<Labels, Instant>);

impl Series {
    /// Returns the labels to use, which are coarser than those given when there is no room for them.
    pub(super) fn admit(&mut self, mut labels: Labels, now: Instant, forget: impl Fn(&Labels)) -> Labels {
        for (limit, kept) in LEVELS {
            labels.0.iter_mut().skip(kept).for_each(|value| *value = "(other)".into());
            if self.0.contains_key(&labels) {
                break;
            }
            if self.0.len() >= limit {
                self.0.extract_if(|_, used| now - *used >= STALE_AFTER).for_each(|(stale, _)| forget(&stale));
            }
            if self.0.len() < limit {
                break;
            }
        }
        self.0.insert(labels.clone(), now);
        labels
    }
}
