//! ARC's two polled metrics.

/// Grows or shrinks a pool by the share of it that is busy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BusyRule {
    pub up_threshold: f64,
    pub down_threshold: f64,
    pub up: Change,
    pub down: Change,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Factor(f64),
    Runners(u32),
}

impl Default for BusyRule {
    fn default() -> Self {
        Self { up_threshold: 0.8, down_threshold: 0.3, up: Change::Factor(1.3), down: Change::Factor(0.7) }
    }
}

impl BusyRule {
    /// The next size of a pool that was asked for `before` runners, of which `up` can take a job or have one.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "these casts saturate")]
    fn next(&self, before: u32, up: u32, busy: u32) -> u32 {
        // An empty pool gives NaN, so it does not grow.
        let share = f64::from(busy) / f64::from(before);
        // Runners that are still on their way are not idle. Counting them would drop them as they come up.
        let share_of_up = f64::from(busy) / f64::from(up.clamp(1, before.max(1)));
        if share >= self.up_threshold {
            match self.up {
                Change::Factor(factor) => (f64::from(before) * factor).ceil() as u32,
                Change::Runners(more) => before.saturating_add(more),
            }
        } else if share_of_up < self.down_threshold {
            match self.down {
                Change::Factor(factor) => (f64::from(before) * factor) as u32,
                Change::Runners(fewer) => before.saturating_sub(fewer),
            }
        } else {
            before
        }
    }
}

/// What an autoscaler polls.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Metrics {
    pub busy: Option<BusyRule>,
    /// Whether to count queued and running jobs: alone, or as the fallback of `busy`.
    pub queue: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The pool's `replicas`.
    pub replicas: u32,
    /// The runners that GitHub lists, the busy ones included.
    pub up: u32,
    pub busy: u32,
    /// The part of `replicas` that reservations and jobs account for.
    pub reserved: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// `None` leaves it to the minimum.
    Suggests(Option<u32>),
    /// The queue has to be counted, and passed to [`Metrics::with_queue`].
    NeedsQueue,
}

impl Metrics {
    pub fn is_empty(&self) -> bool {
        self.busy.is_none() && !self.queue
    }

    pub fn read(&self, sample: Sample) -> Reading {
        // What is reserved gets added to the suggestion. Left in, it would be added again at every poll.
        let by_share = self.busy.map(|rule| rule.next(sample.replicas, sample.up, sample.busy));
        match by_share.map(|it| it.saturating_sub(sample.reserved)).filter(|it| *it > 0) {
            None if self.queue => Reading::NeedsQueue,
            suggested => Reading::Suggests(suggested),
        }
    }

    /// As a fallback, the count stands even when it is zero.
    pub fn with_queue(&self, jobs: u32) -> Option<u32> {
        (jobs > 0 || self.busy.is_some()).then_some(jobs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_give_arcs_numbers() {
        let rule = BusyRule::default();
        assert_eq!([8, 3, 2].map(|busy| rule.next(10, 10, busy)), [13, 10, 7]);
        assert_eq!(rule.next(0, 0, 0), 0);
        assert_eq!([rule.next(1, 1, 1), rule.next(1, 1, 0)], [2, 0]);
    }

    #[test]
    fn stalled_runners_neither_grow_a_pool_nor_shrink_one_whose_others_are_busy() {
        let rule = BusyRule::default();
        assert_eq!([2, 6, 7].map(|up| rule.next(10, up, 2)), [10, 10, 7]);
        assert_eq!([0, 2].map(|up| rule.next(10, up, 0)), [7, 7]);
    }

    #[test]
    fn adjustments_add_and_subtract() {
        let rule = BusyRule { up: Change::Runners(2), down: Change::Runners(4), ..BusyRule::default() };
        let next = |(before, busy)| rule.next(before, before, busy);
        assert_eq!([(10, 8), (10, 2), (3, 0), (0, 1)].map(next), [12, 6, 0, 2]);
    }

    #[test]
    fn the_queue_is_counted_only_when_the_share_suggests_nothing() {
        let pair = Metrics { busy: Some(BusyRule::default()), queue: true };
        let sample = |replicas, busy| Sample { replicas, up: replicas, busy, reserved: 0 };
        assert_eq!(pair.read(sample(10, 8)), Reading::Suggests(Some(13)));
        assert_eq!(pair.read(sample(0, 0)), Reading::NeedsQueue);
        assert_eq!(Metrics { queue: false, ..pair }.read(sample(0, 0)), Reading::Suggests(None));

        assert_eq!([0, 4].map(|jobs| pair.with_queue(jobs)), [Some(0), Some(4)]);
        assert_eq!([0, 4].map(|jobs| Metrics { busy: None, ..pair }.with_queue(jobs)), [None, Some(4)]);
    }

    #[test]
    fn a_reservation_does_not_ratchet_a_steady_pool_up() {
        let metrics = Metrics { busy: Some(BusyRule::default()), queue: false };
        assert_eq!(
            metrics.read(Sample { replicas: 10, up: 10, busy: 5, reserved: 4 }),
            Reading::Suggests(Some(6))
        );
    }
}
