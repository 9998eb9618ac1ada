//! What limits a pool at this moment: a suspension, a window of its timetable, a lack of room.

use std::sync::Arc;
use std::time::Duration;

use paddock_api::names::annotation;
use paddock_api::{Problem, Reason, RunnerSet, suspension};
use paddock_clock as clock;
use paddock_engine::limits::{Constraints, ReplicaSource};
use paddock_kube::Object;

use crate::cluster::{Cluster, TargetKey};
use crate::policy::Policy;
use crate::top_level_pool::TopLevelPool;

#[derive(Default)]
pub struct EffectiveLimits {
    pub policy: Arc<Policy>,
    pub constraints: Constraints,
    /// Who has suspended the pool, and how to end that.
    suspension: Option<String>,
    /// What weakens its protection from evictions.
    exposure: Option<Problem>,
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
        let constraints =
            Constraints { window, suspended: suspension.is_some(), handing_back, capacity, replica_source };
        Self { policy, constraints, suspension, exposure }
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

    /// How long a runner may wait for room before the capacity is lowered, if that is wanted and possible.
    pub fn room_grace(&self) -> Option<Duration> {
        (self.policy.fit_to_cluster && self.constraints.replica_source == ReplicaSource::Listener)
            .then(|| self.policy.capacity_grace())
    }

    /// For the pool's conditions, the weightiest first.
    pub fn warnings(&self) -> Vec<Problem> {
        let name = &self.policy.name;
        let suspended =
            self.suspension.as_ref().map(|it| (Reason::Suspended, format!("Taking no new jobs: {it}.")));
        let closed = self.constraints.window.as_ref().filter(|it| it.max == Some(0)).map(|window| {
            let message =
                format!("Taking no new jobs during the window {:?} of RunnerPolicy {name}.", window.name);
            (Reason::ClosedByTimetable, message)
        });
        let limited = self.constraints.capacity.map(|capacity| {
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
