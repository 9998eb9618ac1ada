//! What limits a pool at this moment: a suspension, a window of its timetable, a lack of room.

use std::sync::Arc;
use std::time::Duration;

use paddock_api::names::annotation;
use paddock_api::{
    AutoscalingRunnerSet, EphemeralRunnerSet, JobCounts, LimitedBy, LimitsStatus, Problem, Reason, RunnerSet,
    WarmStatus, suspension,
};
use paddock_clock as clock;
use paddock_engine::demand::{Limits, UNLIMITED, runners};
use paddock_engine::limits::{Constraints, Limiter, ReplicaSource};
use paddock_engine::warm::Goal;
use paddock_kube::Object;

use crate::cluster::{Cluster, TargetKey};
use crate::policy::Policy;
use crate::top_level_pool::TopLevelPool;

#[derive(Default)]
pub struct EffectiveLimits {
    pub policy: Arc<Policy>,
    pub constraints: Constraints,
    /// The policy's `warm`, as far as this installation can follow it.
    pub warm: Option<Goal>,
    /// The placeholder pods that its forecast asks for.
    pub warm_nodes: u32,
    /// The limits in the spec of the pool or of its autoscaler. `None` for a pool that no user has created.
    own: Option<Limits>,
    suspension: Option<Suspension>,
    /// What weakens its protection from evictions.
    exposure: Option<Problem>,
}

enum Suspension {
    ByPolicy(String),
    /// By the pool's annotation, whose value may give a reason.
    ByUser(String),
}

impl EffectiveLimits {
    /// For a pool that a user has created, or one inside it.
    pub fn of(cluster: &Cluster, object: &impl Object) -> Self {
        let Some(pool) = cluster.top_level_pool_of(object) else { return Self::default() };
        let selecting = cluster.policies.selecting(&pool);
        let policy = selecting.first().cloned().unwrap_or_default();
        let window = policy.timetable.as_ref().and_then(|it| it.open_at(clock::now())).cloned();
        let (replica_source, own) = own_limits(cluster, &pool);
        let capacity = match &pool {
            TopLevelPool::ScaleSet(set) if policy.fit_to_cluster => {
                live_pool(cluster, set).and_then(|it| stored_capacity(&*it))
            }
            _ => None,
        };
        let handing_back = matches!(&pool, TopLevelPool::RunnerSet(set) if is_handing_back(set));
        let exposure = cluster.evictions.problem().filter(|_| !policy.allow_evictions);
        let suspension = suspended_by(&pool, &selecting);
        let constraints =
            Constraints { window, suspended: suspension.is_some(), handing_back, capacity, replica_source };
        // A runner's own placeholder could not preempt one that keeps a node warm.
        let placeholders = cluster.settings.priority_class_prefix.is_some() && !policy.fit_to_cluster;
        let warm = policy.warm.map(|goal| Goal { placeholders, ..goal });
        let forecast = |goal: Goal| Some(warm_status(cluster, &pool)?.placeholders.min(goal.max_idle));
        let warm_nodes =
            warm.filter(|_| placeholders && suspension.is_none()).and_then(forecast).unwrap_or(0);
        Self { policy, constraints, warm, warm_nodes, own: Some(own), suspension, exposure }
    }

    /// As the pool's status and its metrics show them.
    pub fn status(&self) -> Option<LimitsStatus> {
        let (Limits { min, max }, limiter) = self.constraints.in_force(self.own?);
        Some(LimitsStatus {
            min_runners: min.into(),
            max_runners: (max < UNLIMITED).then_some(max.into()),
            limited_by: match limiter {
                Limiter::Spec => LimitedBy::Spec,
                Limiter::Timetable => LimitedBy::Timetable,
                Limiter::Capacity => LimitedBy::Capacity,
                Limiter::Suspension => LimitedBy::Suspension,
            },
            policy: Some(self.policy.name.clone()).filter(|it| !it.is_empty()),
            window: self.constraints.window.as_ref().map(|it| it.name.clone()),
            next_change_time: self.policy.timetable.as_ref().and_then(|it| it.changes_at(clock::now())),
            suspended_by: match &self.suspension {
                Some(Suspension::ByPolicy(name)) => Some(name.clone()),
                _ => None,
            },
        })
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
        let suspended = self.suspension.as_ref().map(|it| {
            let how = match it {
                Suspension::ByPolicy(name) => format!("by RunnerPolicy {name}"),
                Suspension::ByUser(why) if why.is_empty() => "until `paddock resume`".into(),
                Suspension::ByUser(why) => format!("({why:.200}) until `paddock resume`"),
            };
            (Reason::Suspended, format!("Taking no new jobs: suspended {how}."))
        });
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
        let unheard =
            self.warm_without_jobs().filter(|_| self.constraints.replica_source == ReplicaSource::User);
        all.map(|(reason, message)| Problem::new(reason, message))
            .chain(self.exposure.clone())
            .chain(unheard)
            .collect()
    }

    /// The warning for a classic pool that hears of no job's arrival, if its policy has `warm`.
    pub fn warm_without_jobs(&self) -> Option<Problem> {
        let message = format!(
            "The warm setting of RunnerPolicy {} needs an autoscaler with a workflowJob trigger, since it learns from each job's arrival.",
            self.policy.name
        );
        self.policy.warm.map(|_| Problem::new(Reason::SettingWithoutEffect, message))
    }
}

/// Whether `paddock migrate --rollback` is draining it.
pub fn is_handing_back(set: &RunnerSet) -> bool {
    set.annotation(annotation::HANDING_BACK) == Some("true")
}

pub fn stored_capacity(pool: &impl Object) -> Option<u32> {
    pool.annotation(annotation::ROOM)?.parse().ok()
}

fn live_pool(cluster: &Cluster, set: &AutoscalingRunnerSet) -> Option<Arc<EphemeralRunnerSet>> {
    cluster.pools.owned_by(set).into_iter().find(|it| !it.is_deleted())
}

/// From whoever hears of the pool's jobs.
fn warm_status(cluster: &Cluster, pool: &TopLevelPool) -> Option<WarmStatus> {
    if let TopLevelPool::ScaleSet(set) = pool {
        return JobCounts::of(&*live_pool(cluster, set)?)?.warm;
    }
    let (kind, key) = pool.as_scale_target()?;
    cluster.classic.autoscalers.in_charge_of(&TargetKey { kind, key })?.status.as_ref()?.warm
}

/// What sets the pool's target, and within which limits.
fn own_limits(cluster: &Cluster, pool: &TopLevelPool) -> (ReplicaSource, Limits) {
    let limits = |min: i64, max: i64| Limits { min: runners(min), max: runners(max) };
    let replicas = match pool {
        TopLevelPool::ScaleSet(set) => return (ReplicaSource::Listener, spec_limits(set)),
        TopLevelPool::Deployment(deployment) => deployment.spec.replicas.unwrap_or(1),
        TopLevelPool::RunnerSet(set) => set.spec.replicas.unwrap_or(1),
    };
    let autoscalers = &cluster.classic.autoscalers;
    let in_charge =
        pool.as_scale_target().and_then(|(kind, key)| autoscalers.in_charge_of(&TargetKey { kind, key }));
    let Some(autoscaler) = in_charge else { return (ReplicaSource::User, limits(replicas, replicas)) };
    // Only an evaluation knows what the scheduled overrides make of the minimum.
    let evaluated = autoscalers.outcomes.lock().get(&autoscaler.key()).map(|it| it.limits);
    let (min, max) = (autoscaler.spec.min_replicas, autoscaler.spec.max_replicas);
    (ReplicaSource::Autoscaler, evaluated.unwrap_or(limits(min.unwrap_or(replicas), max.unwrap_or(replicas))))
}

pub fn spec_limits(AutoscalingRunnerSet { spec, .. }: &AutoscalingRunnerSet) -> Limits {
    Limits { min: spec.min_runners.map_or(0, runners), max: spec.max_runners.map_or(UNLIMITED, runners) }
}

/// Any policy that selects a pool can suspend it, so that one can stop a namespace whose pools have their own.
fn suspended_by(pool: &TopLevelPool, selecting: &[Arc<Policy>]) -> Option<Suspension> {
    let by_policy = selecting.iter().find(|it| it.suspend).map(|it| Suspension::ByPolicy(it.name.clone()));
    by_policy.or_else(|| suspension(pool.meta()).map(|why| Suspension::ByUser(why.to_owned())))
}
