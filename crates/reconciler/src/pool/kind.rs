//! What differs between the kinds of pool: where the target comes from, and which fields carry the status.

use jiff::Timestamp;
use kube::core::object::HasStatus;
use paddock_api::{
    BackoffStatus, Conditions, CredentialStatus, Health, Problem, ProvenTemplate, Reason, RolloutStatus,
    RunnerVersionStatus,
};
use paddock_engine::pool::Place;
use paddock_engine::runner::Runner;
use paddock_kube::{Object, Queue, Store};
use serde::Serialize;
use serde_json::Value;

use super::Members;
use crate::cluster::Cluster;
use crate::runner::RunnerKind;

/// What the API of a kind of pool needs to call GitHub.
pub type ContextOf<P> = <<P as PoolKind>::Runner as RunnerKind>::Context;

pub trait PoolKind: Object + Default + HasStatus<Status: Serialize + PartialEq + Send + Sync> {
    type Runner: RunnerKind;
    /// What [`Self::inspect`] and [`Self::linger`] remember.
    type Inspector: Default + Send + Sync;

    /// The first is added unless one is there, and all are removed once the last runner has gone.
    const FINALIZERS: &[&str] = &[];

    fn store(cluster: &Cluster) -> &Store<Self>;

    fn wake(&self, cluster: &Cluster);

    /// The queue of its liveness check.
    fn checks(cluster: &Cluster) -> &Queue;

    /// The runners wanted, busy ones included.
    fn target(&self) -> i64;

    /// What not even a rollout may exceed.
    fn ceiling(&self, cluster: &Cluster) -> Option<i64>;

    /// How many slots a pool with this target has. While a stranded runner holds one, its successor waits.
    fn slots(&self, _target: usize) -> usize {
        usize::MAX
    }

    /// The hash of what runners are made from.
    fn revision(&self) -> String;

    /// What runners are made from.
    fn template(&self) -> Value;

    /// The pool as it would be with another [`Self::template`].
    fn with_template(&self, template: Value) -> Option<Self>;

    /// Whether a runner that does not carry the present revision is nonetheless the same as a new one.
    fn matches(&self, _runner: &Self::Runner) -> bool {
        false
    }

    /// Whether a runner whose pool has gone was made for the same user's object as this pool.
    fn may_adopt(&self, runner: &Self::Runner) -> bool;

    fn observer(&self, cluster: &Cluster) -> impl Fn(&Self::Runner) -> Runner;

    /// The pool adds the namespace, the owner, the finalizers and its own annotations.
    fn new_runner(&self, place: Place) -> Self::Runner;

    fn record(&self) -> Record;

    /// What the conditions say when nothing is wrong.
    fn health(&self, _members: &Members<Self::Runner>) -> Health {
        Health::Ready(Reason::Serving)
    }

    fn summarise(&self, record: Record, members: &Members<Self::Runner>) -> Self::Status;

    /// Looks for what would keep runners from working, on every pass.
    fn inspect(
        &self,
        _context: &ContextOf<Self>,
        _inspector: &mut Self::Inspector,
        _members: &Members<Self::Runner>,
    ) -> impl Future<Output = Inspection> + Send {
        async { Inspection::default() }
    }

    /// Called on every pass of a deletion. Once the last runner has gone, it may keep the pool until a later time.
    fn linger(
        &self,
        _context: &ContextOf<Self>,
        _inspector: &mut Self::Inspector,
        _members: &Members<Self::Runner>,
    ) -> Option<Timestamp> {
        None
    }

    /// Deletes what the pool has made beside its runners.
    fn delete_leftovers(&self, _cluster: &Cluster) -> impl Future<Output = Result<(), Problem>> + Send {
        async { Ok(()) }
    }
}

/// The part of the status that every kind of pool has.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub conditions: Conditions,
    pub runners_created: u64,
    pub backoff: Option<BackoffStatus>,
    pub proven_template: Option<ProvenTemplate>,
    pub rollout: Option<RolloutStatus>,
    /// The liveness check writes it.
    pub runner_version: Option<RunnerVersionStatus>,
    /// A classic pool has these two. A scale set has its own.
    pub credential: Option<CredentialStatus>,
    pub exposed_secrets: Vec<String>,
}

#[derive(Default)]
pub struct Inspection {
    /// While there is one, no runner is made or replaced.
    pub blocker: Option<Problem>,
    /// Reported unless something worse is.
    pub problem: Option<Problem>,
    pub warnings: Vec<Problem>,
    /// Whether idle runners must go too.
    pub stops: bool,
    pub credential: Option<CredentialStatus>,
    pub exposed_secrets: Vec<String>,
    pub wake_at: Option<Timestamp>,
}
