//! The autoscalers, and what each has last decided.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use kube::ResourceExt;
use paddock_api::{HorizontalRunnerAutoscaler, Runner, ScaleTargetKind};
use paddock_engine::demand::Limits;
use paddock_kube::{Key, Object, Store};
use parking_lot::Mutex;

use super::ClassicObjects;

pub struct Autoscalers {
    pub store: Store<HorizontalRunnerAutoscaler>,
    pub outcomes: Mutex<HashMap<Key, Outcome>>,
}

/// An autoscaler's latest evaluation.
#[derive(Clone)]
pub struct Outcome {
    pub target: TargetKey,
    pub replicas: i64,
    /// Its own, with its scheduled overrides.
    pub limits: Limits,
    /// The finished runners whose jobs `replicas` no longer includes. `None` if it does not follow jobs.
    pub settled: Option<BTreeSet<Key>>,
    pub readings: Readings,
}

/// What the metrics last saw, for the gauges.
#[derive(Clone, Copy, Default)]
pub struct Readings {
    pub runners: Option<RunnerCounts>,
    pub jobs: Option<JobCounts>,
}

#[derive(Clone, Copy)]
pub struct RunnerCounts {
    pub desired: u32,
    pub total: u32,
    pub registered: u32,
    pub busy: u32,
    pub terminating_busy: u32,
}

#[derive(Clone, Copy, Default)]
pub struct JobCounts {
    pub queued: u32,
    pub in_progress: u32,
    pub completed: u32,
    pub waiting: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetKey {
    pub kind: ScaleTargetKind,
    pub key: Key,
}

impl TargetKey {
    pub fn of(autoscaler: &HorizontalRunnerAutoscaler) -> Self {
        let target = &autoscaler.spec.scale_target_ref;
        Self { kind: target.kind, key: Key::new(autoscaler.namespace_str(), target.name.trim()) }
    }
}

impl fmt::Display for TargetKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}", self.kind, self.key.name)
    }
}

impl Autoscalers {
    pub fn aimed_at(&self, target: &TargetKey) -> Vec<Arc<HorizontalRunnerAutoscaler>> {
        self.store.filter_in(&target.key.namespace, |it| !it.is_deleted() && TargetKey::of(it) == *target)
    }

    /// Two autoscalers would overwrite each other's `replicas` as fast as they can, so only the oldest acts.
    pub fn in_charge_of(&self, target: &TargetKey) -> Option<Arc<HorizontalRunnerAutoscaler>> {
        self.aimed_at(target).into_iter().min_by_key(|it| (it.creation_timestamp(), it.name_any()))
    }
}

impl ClassicObjects {
    /// What an autoscaler of this runner's pool would name, and the `replicas` that the pool is working to.
    pub fn scale_target_of(&self, runner: &Runner) -> Option<(TargetKey, i64)> {
        let (kind, key, replicas) = if let Some(set) = self.runner_sets.owner_of(runner) {
            (ScaleTargetKind::RunnerSet, set.key(), set.spec.replicas)
        } else {
            let set = self.replica_sets.owner_of(runner)?;
            (ScaleTargetKind::RunnerDeployment, set.owner_key()?, set.spec.replicas)
        };
        Some((TargetKey { kind, key }, replicas.unwrap_or(1)))
    }

    /// Whether the runner's pool still counts its job, and so would start another runner if this one went now.
    pub fn still_counts(&self, runner: &Runner) -> bool {
        let Some((target, replicas)) = self.scale_target_of(runner) else { return false };
        let outcomes = self.autoscalers.outcomes.lock();
        outcomes.values().filter(|it| it.target == target).any(|outcome| {
            let is_settled =
                |settled: &BTreeSet<Key>| settled.contains(&runner.key()) && replicas <= outcome.replicas;
            outcome.settled.as_ref().is_some_and(|settled| !is_settled(settled))
        })
    }
}
