//! When a pool was last at its limit.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::time::after;

/// A place that comes free in a pool with a queue is taken again within this.
const REFILLED_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FullPool {
    pub max_runners: u32,
    pub since: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Fullness {
    latest: Option<FullPool>,
    is_full: bool,
}

impl Fullness {
    pub fn update(&mut self, in_use: u32, max_runners: Option<u32>, now: Timestamp) {
        let (lasting, reached) = (self.just_before(now), max_runners.filter(|max| in_use >= *max));
        let since = lasting.map_or(now, |it| it.since);
        self.latest = reached.map(|max_runners| FullPool { max_runners, since, until: now }).or(lasting);
        self.is_full = reached.is_some();
    }

    /// The stretch at the limit that lasted until `time`, or nearly.
    pub fn just_before(self, time: Timestamp) -> Option<FullPool> {
        let latest = self.latest.map(|it| if self.is_full { FullPool { until: time, ..it } } else { it });
        latest.filter(|it| it.since <= time && time <= after(it.until, REFILLED_WITHIN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn a_place_that_is_taken_again_at_once_does_not_end_the_stretch() {
        let mut pool = Fullness::default();
        for (in_use, second) in [(1, 0), (2, 10), (1, 20), (2, 22), (1, 30)] {
            pool.update(in_use, Some(2), at(second));
        }
        assert_eq!(pool.just_before(at(35)), Some(FullPool { max_runners: 2, since: at(10), until: at(30) }));
        assert_eq!([9, 36].map(|second| pool.just_before(at(second))), [None, None]);

        pool.update(2, Some(2), at(40));
        assert_eq!(pool.just_before(at(99)), Some(FullPool { max_runners: 2, since: at(40), until: at(99) }));
    }
}
