//! A pool's effective size: its own limits, within a timetable, a suspension and the cluster's capacity.

use crate::demand::Limits;
use crate::timetable::Window;

/// What holds for a pool at one moment, whatever its spec says.
#[derive(Clone, Default)]
pub struct Constraints {
    pub window: Option<Window>,
    pub suspended: bool,
    /// A rollback is draining the pool, which no minimum may undo.
    pub handing_back: bool,
    pub capacity: Option<u32>,
    pub replica_source: ReplicaSource,
}

/// What sets a pool's target.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ReplicaSource {
    Listener,
    Autoscaler,
    #[default]
    User,
}

/// What sets a pool's maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limiter {
    Spec,
    Timetable,
    Capacity,
    Suspension,
}

impl Constraints {
    /// The limits to show for a pool. One whose user sets its size has that size as both of its `own`.
    pub fn in_force(&self, own: Limits) -> (Limits, Limiter) {
        let limits = if self.replica_source == ReplicaSource::User {
            let (size, _) = self.size(own.max, None);
            Limits { min: size, max: size }
        } else {
            self.limits(own)
        };
        let limiter = match Some(limits.max) {
            _ if self.suspended => Limiter::Suspension,
            max if max == self.capacity => Limiter::Capacity,
            max if max == self.window.as_ref().and_then(|it| it.max) => Limiter::Timetable,
            _ => Limiter::Spec,
        };
        (limits, limiter)
    }

    /// A scale set's limits for its listener, which tells GitHub the maximum.
    pub fn limits(&self, own: Limits) -> Limits {
        let timed = self.timed(own);
        let max = if self.suspended { 0 } else { timed.max.min(self.capacity.unwrap_or(u32::MAX)) };
        Limits { min: timed.min.min(max), max }
    }

    /// By the timetable alone. An autoscaler goes on counting while its pool is suspended.
    pub fn timed(&self, own: Limits) -> Limits {
        self.window.as_ref().map_or(own, |window| window.limits(own))
    }

    /// The runners to have, and the most that even a rollout may have, given those of the pool's spec.
    pub fn size(&self, target: u32, ceiling: Option<u32>) -> (u32, u32) {
        if self.suspended || self.handing_back {
            return (0, 0);
        }
        let max = self.window.as_ref().and_then(|it| it.max);
        // A listener or an autoscaler has applied the minimum already, within a maximum of its own.
        let min =
            self.window.as_ref().and_then(|it| it.min).filter(|_| self.replica_source == ReplicaSource::User);
        let target = target.max(min.unwrap_or(0)).min(max.unwrap_or(u32::MAX));
        let ceiling = match self.replica_source {
            ReplicaSource::Listener => max.or(ceiling),
            // A classic pool's ceiling only ever forbids a surge.
            _ => ceiling.map(|_| target).or(max),
        };
        let ceiling = ceiling.unwrap_or(u32::MAX);
        (target.min(ceiling), ceiling)
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::{Date, Time};

    use super::*;

    const ANY: u32 = u32::MAX;

    fn during(min: Option<u32>, max: Option<u32>, replica_source: ReplicaSource) -> Constraints {
        let (dates, start, end) = (Date::MIN..=Date::MAX, Time::MIN, Time::MIN);
        let window = Window { name: "w".into(), days: Vec::new(), dates, start, end, min, max };
        Constraints { window: Some(window), replica_source, ..Constraints::default() }
    }

    #[test]
    fn a_fixed_size_is_kept_within_the_window() {
        let constraints = during(Some(2), Some(5), ReplicaSource::User);
        assert_eq!([0, 3, 9].map(|target| constraints.size(target, None)), [(2, 5), (3, 5), (5, 5)]);
        assert_eq!(constraints.size(1, Some(1)), (2, 2), "a set with claims has no surge");
        assert_eq!(Constraints::default().size(3, None), (3, ANY));
    }

    #[test]
    fn the_limits_in_force_name_what_sets_the_maximum() {
        let in_force = |constraints: &Constraints, min, max| {
            let (limits, limiter) = constraints.in_force(Limits { min, max });
            (limits.min, limits.max, limiter)
        };
        let fixed = during(Some(2), Some(5), ReplicaSource::User);
        assert_eq!(in_force(&fixed, 0, 0), (2, 2, Limiter::Spec));
        assert_eq!(in_force(&fixed, 3, 3), (3, 3, Limiter::Spec));
        assert_eq!(in_force(&fixed, 9, 9), (5, 5, Limiter::Timetable));
        assert_eq!(
            in_force(&during(Some(20), None, ReplicaSource::Autoscaler), 1, 10),
            (10, 10, Limiter::Spec)
        );

        let open = during(None, Some(9), ReplicaSource::Listener);
        assert_eq!(in_force(&open, 1, 4), (1, 9, Limiter::Timetable));
        let short = Constraints { capacity: Some(3), ..open };
        assert_eq!(in_force(&short, 1, 4), (1, 3, Limiter::Capacity));
        assert_eq!(in_force(&Constraints { suspended: true, ..short }, 1, 4), (0, 0, Limiter::Suspension));
    }

    #[test]
    fn no_window_refills_a_pool_that_is_being_handed_back() {
        for replica_source in [ReplicaSource::User, ReplicaSource::Autoscaler] {
            let constraints = Constraints { handing_back: true, ..during(Some(2), Some(5), replica_source) };
            assert_eq!([0, 3].map(|target| constraints.size(target, None)), [(0, 0); 2]);
        }
    }

    #[test]
    fn a_steered_pool_is_not_raised_past_its_own_maximum() {
        assert_eq!(during(Some(9), None, ReplicaSource::Autoscaler).size(4, None), (4, ANY));
        assert_eq!(during(Some(9), None, ReplicaSource::Listener).size(4, Some(4)), (4, 4));
        assert_eq!(during(None, Some(20), ReplicaSource::Listener).size(12, Some(4)), (12, 20));
    }

    #[test]
    fn room_and_suspension_lower_both_limits_and_leave_an_autoscaler_alone() {
        let (own, open) = (Limits { min: 1, max: 4 }, during(Some(6), Some(9), ReplicaSource::Listener));
        assert_eq!(open.limits(own), Limits { min: 6, max: 9 });
        let short = Constraints { capacity: Some(3), ..open };
        assert_eq!(short.limits(own), Limits { min: 3, max: 3 });
        let suspended = Constraints { suspended: true, ..short };
        assert_eq!((suspended.limits(own), suspended.size(7, None)), (Limits { min: 0, max: 0 }, (0, 0)));
        assert_eq!(suspended.timed(own), Limits { min: 6, max: 9 });
    }
}
