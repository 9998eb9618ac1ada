//! How many jobs a pool should take while the cluster has no room for all its runners.
//!
//! The capacity follows the runners that have found a node. A pool that fills it keeps a few spare runners
//! waiting as headroom: they keep a node autoscaler at work, and each that finds room raises the capacity. So no
//! job is taken to find out whether it fits.

use std::time::Duration;

use jiff::Timestamp;

use crate::time::after;

/// Every pod waits for a moment. One that waits this long shows that room is still short.
pub(super) const NOTICEABLE_WAIT: Duration = Duration::from_secs(5);
/// One spare runner for this many runners, so that the capacity grows by a quarter at each step.
const RUNNERS_PER_SPARE: usize = 4;

/// A runner's place in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// No node has room for its pod, or the quota has none.
    Wanted {
        since: Timestamp,
    },
    Taken,
    /// Its pod is on its way out, and a waiting one will get its place.
    Vacating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapacityLimit {
    pub capacity: usize,
    /// Since when no runner has had to wait.
    pub eased_at: Option<Timestamp>,
}

impl CapacityLimit {
    /// The runners to have when the jobs call for `wanted`.
    pub fn target(&self, wanted: usize) -> usize {
        wanted.min(self.capacity).saturating_add(self.headroom(wanted))
    }

    fn headroom(&self, wanted: usize) -> usize {
        if wanted < self.capacity { 0 } else { self.capacity.div_ceil(RUNNERS_PER_SPARE).max(1) }
    }
}

/// The limit that should hold now, if any, and when to look again. It begins when a runner has waited for
/// `grace`, and ends when none has had to wait for as long.
pub fn review(
    before: Option<CapacityLimit>,
    placements: &[Placement],
    wanted: usize,
    grace: Duration,
    now: Timestamp,
) -> (Option<CapacityLimit>, Option<Timestamp>) {
    let count = |placement| placements.iter().filter(|it| **it == placement).count();
    let waits_end = |wait| {
        placements.iter().filter_map(move |placement| match placement {
            Placement::Wanted { since } => Some(after(*since, wait)),
            _ => None,
        })
    };
    let have_waited = |wait| waits_end(wait).filter(|end| *end <= now).count();
    let (taken, noticeable) = (count(Placement::Taken), NOTICEABLE_WAIT.min(grace));
    let found = taken + count(Placement::Vacating);

    let room = match before {
        None => (have_waited(grace) > 0).then_some(CapacityLimit { capacity: found, eased_at: None }),
        Some(before) => {
            let has_shrunk = have_waited(grace) > before.headroom(wanted);
            let capacity = if has_shrunk { before.capacity.min(found) } else { before.capacity.max(taken) };
            let eased_at = (have_waited(noticeable) == 0).then(|| before.eased_at.unwrap_or(now));
            eased_at
                .is_none_or(|since| now < after(since, grace))
                .then_some(CapacityLimit { capacity, eased_at })
        }
    };
    let lifts_at = room.and_then(|it| it.eased_at).map(|since| after(since, grace));
    let timers = waits_end(grace).chain(waits_end(noticeable)).chain(lifts_at);
    (room, timers.filter(|time| *time > now).min())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const GRACE: Duration = Duration::from_mins(1);

    /// A pool with `jobs` to do in a cluster that holds `size` pods, a second at a time.
    #[derive(Default)]
    struct World {
        placements: Vec<Placement>,
        room: Option<CapacityLimit>,
        second: i64,
    }

    impl World {
        /// Returns each capacity that held in turn.
        fn run(&mut self, seconds: i64, jobs: usize, size: usize) -> Vec<Option<usize>> {
            let mut capacities = Vec::new();
            for _ in 0..seconds {
                let now = at(self.second);
                let wanted = self.room.map_or(jobs, |it| jobs.min(it.capacity));
                self.room = review(self.room, &self.placements, wanted, GRACE, now).0;
                self.placements.resize(
                    self.room.map_or(wanted, |it| it.target(wanted)),
                    Placement::Wanted { since: now },
                );
                for (place, placement) in self.placements.iter_mut().enumerate() {
                    if place < size {
                        *placement = Placement::Taken;
                    } else if *placement == Placement::Taken {
                        *placement = Placement::Wanted { since: now };
                    }
                }
                capacities.push(self.room.map(|it| it.capacity));
                self.second += 1;
            }
            capacities.dedup();
            capacities
        }
    }

    #[test]
    fn nodes_that_come_within_the_grace_change_nothing() {
        let mut world = World::default();
        assert_eq!(world.run(59, 20, 8), [None]);
        assert_eq!(world.run(600, 20, 20), [None]);
    }

    #[test]
    fn the_capacity_settles_at_the_room_and_follows_it_down_and_up() {
        let mut world = World::default();
        assert_eq!(world.run(3600, 20, 8), [None, Some(8)]);
        assert_eq!(world.placements.len(), 10);
        assert_eq!(world.run(3600, 20, 5), [Some(8), Some(5)]);
        assert_eq!(world.run(3600, 20, 12), [5, 7, 9, 12].map(Some));
        assert_eq!(world.run(3600, 20, 99), [Some(12), Some(15), Some(19), Some(24), None]);
    }

    #[test]
    fn a_cluster_without_any_room_takes_no_job_until_a_spare_runner_finds_some() {
        let mut world = World::default();
        assert_eq!(world.run(3600, 3, 0), [None, Some(0)]);
        assert_eq!(world.placements.len(), 1);
        assert_eq!(world.run(3600, 0, 9), [Some(0), Some(1), None]);
        assert_eq!(world.placements, []);
    }

    #[test]
    fn the_limit_ends_a_grace_after_demand_has_fallen() {
        let mut world = World::default();
        world.run(3600, 20, 8);
        assert_eq!(world.run(60, 3, 8), [Some(8)]);
        assert_eq!(world.run(2, 3, 8), [Some(8), None]);
    }

    #[test]
    fn a_finishing_runner_neither_lowers_nor_raises_the_capacity() {
        let (room, spare) =
            (Some(CapacityLimit { capacity: 2, eased_at: None }), Placement::Wanted { since: at(0) });
        for placements in [
            &[Placement::Taken, spare][..],
            &[Placement::Taken, Placement::Taken, Placement::Vacating, spare],
        ] {
            assert_eq!(review(room, placements, 2, GRACE, at(99)), (room, None));
        }
    }

    #[test]
    fn each_change_has_a_timer() {
        let waiting = [Placement::Wanted { since: at(0) }];
        assert_eq!(review(None, &waiting, 1, GRACE, at(9)), (None, Some(at(60))));
        let room = CapacityLimit { capacity: 2, eased_at: None };
        assert_eq!(review(Some(room), &waiting, 2, GRACE, at(1)).1, Some(at(5)));
        assert_eq!(review(Some(room), &[], 0, GRACE, at(10)).1, Some(at(70)));
    }
}
