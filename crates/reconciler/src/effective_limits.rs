//! What limits a pool at this moment: a suspension, a window of its timetable, a lack of room.

use std::sync::Arc;
use std::time::Duration;

use paddock_api::names::annotation;
use paddock_api::{Problem, Reason, RunnerSet, suspension};
use paddock_clock as clock;
use paddock_engine::demand::Limits;
use paddock_engine::timetable::Window;
use paddock_kube::Object;

use crate::cluster::{Cluster, TargetKey};
use crate::policy::Policy;
use crate::top_level_pool::TopLevelPool;

#[derive(Default)]
pub struct EffectiveLimits {
    pub policy: Arc<Policy>,
    pub window: Option<Window>,
    /// Who has suspended the pool, and how to end that.
    suspension: Option<String>,
    /// A rollback is draining the pool, which no minimum may undo.
    handing_back: bool,
    capacity: Option<u32>,
    replica_source: ReplicaSource,
    /// What weakens its protection from evictions.
    exposure: Option<Problem>,
}

/// What sets a pool's target.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ReplicaSource {
    Listener,
    Autoscaler,
    #[default]
    User,
}

impl EffectiveLimits {
    /// For a pool that a user has created, or one inside it.
    pub fn of(cluster: &Cluster, object: &impl Object) -> Self {
        let Some(pool) = cluster.top_level_pool_of(object) else { return Self::default() };
        let selecting = cluster.policies.selecting(&pool);
        let policy = selecting.first().cloned().unwrap_or_default();
        let window = policy.timetable.as_ref().and_then(|it| it.open_at(clock::now())).cloned();
        let replica_source = match pool.as_scale_target() {
            None => ReplicaSource::Listener,
            // The search is left out where it would make no difference.
            Some((kind, key))
                if window.is_some()
                    && !cluster
                        .classic
                        .autoscalers
                        .aimed_at(&TargetKey { kind, key: key.clone() })
                        .is_empty() =>
            {
                ReplicaSource::Autoscaler
            }
            Some(_) => ReplicaSource::User,
        };
        let capacity = match &pool {
            TopLevelPool::ScaleSet(set) if policy.fit_to_cluster => cluster
                .pools
                .owned_by(&**set)
                .iter()
                .find(|it| !it.is_deleted())
                .and_then(|it| stored_capacity(&**it)),
            _ => None,
        };
        let handing_back = matches!(&pool, TopLevelPool::RunnerSet(set) if is_handing_back(set));
        let exposure = cluster.evictions.problem().filter(|_| !policy.allow_evictions);
        let suspension = suspended_by(&pool, &selecting);
        Self { policy, window, suspension, handing_back, capacity, replica_source, exposure }
    }

    /// A scale set's limits for its listener, which tells GitHub the maximum.
    pub fn limits(&self, own: Limits) -> Limits {
        let timed = self.timed(own);
        let max =
            if self.suspension.is_some() { 0 } else { timed.max.min(self.capacity.unwrap_or(u32::MAX)) };
        Limits { min: timed.min.min(max), max }
    }

    /// By the timetable alone. An autoscaler goes on counting while its pool is suspended.
    pub fn timed(&self, own: Limits) -> Limits {
        self.window.as_ref().map_or(own, |window| window.limits(own))
    }

    /// Warns of a window that cannot get its minimum, open or not. `setting` holds the pool's own maximum.
    pub fn minimum_out_of_reach(&self, setting: &str, own_max: u32) -> Option<Problem> {
        self.policy.timetable.as_ref()?.windows.iter().find_map(|window| {
            let min = window.min.filter(|min| window.max.is_none() && *min > own_max)?;
            let message = format!(
                "The window {:?} of RunnerPolicy {} asks for a minimum of {min} runners, but {setting} is {own_max}, \
                 which wins. Raise that, or give the window its own maxRunners.",
                window.name, self.policy.name
            );
            Some(Problem::new(Reason::SettingWithoutEffect, message))
        })
    }

    /// The runners to have, and the most that even a rollout may have, given those of the pool's spec.
    pub fn size(&self, target: u32, ceiling: Option<u32>) -> (u32, u32) {
        if self.suspension.is_some() || self.handing_back {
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

    /// How long a runner may wait for room before the capacity is lowered, if that is wanted and possible.
    pub fn room_grace(&self) -> Option<Duration> {
        (self.policy.fit_to_cluster && self.replica_source == ReplicaSource::Listener)
            .then(|| self.policy.capacity_grace())
    }

    /// For the pool's conditions, the weightiest first.
    pub fn warnings(&self) -> Vec<Problem> {
        let name = &self.policy.name;
        let suspended =
            self.suspension.as_ref().map(|it| (Reason::Suspended, format!("Taking no new jobs: {it}.")));
        let closed = self.window.as_ref().filter(|it| it.max == Some(0)).map(|window| {
            let message =
                format!("Taking no new jobs during the window {:?} of RunnerPolicy {name}.", window.name);
            (Reason::ClosedByTimetable, message)
        });
        let limited = self.capacity.map(|capacity| {
            let message = format!(
                "Runners have found no node or no quota, so GitHub is told of a capacity of {capacity}. It rises \
                 again as they find room."
            );
            (Reason::CapacityLimited, message)
        });
        let invalid =
            self.policy.problem().map(|it| (it.reason, format!("RunnerPolicy {name}: {}", it.message)));
        let all = [suspended, closed, limited, invalid].into_iter().flatten();
        all.map(|(reason, message)| Problem::new(reason, message)).chain(self.exposure.clone()).collect()
    }
}

/// Whether `paddock migrate --rollback` is draining it.
pub fn is_handing_back(set: &RunnerSet) -> bool {
    set.annotation(annotation::HANDING_BACK) == Some("true")
}

pub fn stored_capacity(pool: &impl Object) -> Option<u32> {
    pool.annotation(annotation::ROOM)?.parse().ok()
}

/// Any claimant can suspend, so that one policy can stop a namespace whose pools have policies of their own.
fn suspended_by(pool: &TopLevelPool, selecting: &[Arc<Policy>]) -> Option<String> {
    let by_policy =
        selecting.iter().find(|it| it.suspend).map(|it| format!("suspended by RunnerPolicy {}", it.name));
    by_policy.or_else(|| {
        let reason =
            Some(suspension(pool.meta())?).filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("true"));
        let reason = reason.map(|it| format!(" ({it:.200})")).unwrap_or_default();
        Some(format!("suspended{reason} until `paddock resume`"))
    })
}

#[cfg(test)]
mod tests {
    use jiff::civil::{Date, Time};

    use super::*;

    const ANY: u32 = u32::MAX;

    fn during(min: Option<u32>, max: Option<u32>, replica_source: ReplicaSource) -> EffectiveLimits {
        let (dates, start, end) = (Date::MIN..=Date::MAX, Time::MIN, Time::MIN);
        let window = Window { name: "w".into(), days: Vec::new(), dates, start, end, min, max };
        EffectiveLimits { window: Some(window), replica_source, ..EffectiveLimits::default() }
    }

    #[test]
    fn a_fixed_size_is_kept_within_the_window() {
        let effective = during(Some(2), Some(5), ReplicaSource::User);
        assert_eq!([0, 3, 9].map(|target| effective.size(target, None)), [(2, 5), (3, 5), (5, 5)]);
        assert_eq!(effective.size(1, Some(1)), (2, 2), "a set with claims has no surge");
        assert_eq!(EffectiveLimits::default().size(3, None), (3, ANY));
    }

    #[test]
    fn no_window_refills_a_pool_that_is_being_handed_back() {
        for replica_source in [ReplicaSource::User, ReplicaSource::Autoscaler] {
            let effective =
                EffectiveLimits { handing_back: true, ..during(Some(2), Some(5), replica_source) };
            assert_eq!([0, 3].map(|target| effective.size(target, None)), [(0, 0); 2]);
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
        let short = EffectiveLimits { capacity: Some(3), ..open };
        assert_eq!(short.limits(own), Limits { min: 3, max: 3 });
        let suspended = EffectiveLimits { suspension: Some(String::new()), ..short };
        assert_eq!((suspended.limits(own), suspended.size(7, None)), (Limits { min: 0, max: 0 }, (0, 0)));
        assert_eq!(suspended.timed(own), Limits { min: 6, max: 9 });
    }
}
