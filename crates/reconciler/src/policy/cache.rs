//! The policies that exist, checked once for each edit. Their CRD may be absent, or come later.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::api::{ListParams, ObjectMeta};
use kube::{Api, Client, Resource, ResourceExt};
use paddock_api::{PoolRefKind, RunnerPolicy};
use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

use super::Policy;
use super::claim::Claim;
use crate::cluster::{Key, Object, Store, code};
use crate::context::Context;

const LOOK_FOR_CRD_EVERY: Duration = Duration::from_secs(5);

pub struct Policies {
    pub objects: Store<RunnerPolicy>,
    /// By namespace, then by name.
    claims: RwLock<HashMap<String, HashMap<String, Claim>>>,
    probe: Api<RunnerPolicy>,
    /// Cancelled once the API server has said that it serves us no policies.
    unavailable: CancellationToken,
}

impl Policies {
    pub fn new(client: &Client, watched: &[String]) -> Self {
        let in_namespace = |namespace: &String| Api::namespaced(client.clone(), namespace);
        Self {
            objects: Store::new(client, watched),
            claims: RwLock::default(),
            probe: watched.first().map_or_else(|| Api::all(client.clone()), in_namespace),
            unavailable: CancellationToken::new(),
        }
    }

    /// Until every policy is known, or there can be none. A pool that ran before that would ignore a suspension.
    pub async fn filled(&self) {
        self.unavailable.run_until_cancelled(self.objects.filled()).await;
    }

    fn governing(&self, kind: PoolRefKind, pool: &ObjectMeta) -> Option<Arc<Policy>> {
        let claims = self.claims.read();
        let neighbours = claims.get(pool.namespace.as_ref()?)?.values();
        let ranked = neighbours.filter_map(|claim| Some((claim.rank(kind, pool)?, claim)));
        ranked.min_by(|(one, _), (other, _)| one.cmp(other)).map(|(_, claim)| Arc::clone(&claim.policy))
    }

    /// Returns whether the policy is new, edited or gone.
    fn refresh(&self, key: &Key) -> bool {
        let mut claims = self.claims.write();
        let neighbours = claims.entry(key.namespace.clone()).or_default();
        let Some(object) = self.objects.get(key).filter(|it| !it.is_deleted()) else {
            let existed = neighbours.remove(&key.name).is_some();
            claims.retain(|_, neighbours| !neighbours.is_empty());
            return existed;
        };
        let version = (object.uid(), object.metadata.generation);
        let changed = neighbours.get(&key.name).is_none_or(|claim| claim.version != version);
        if changed {
            neighbours.insert(key.name.clone(), Claim::of(&object));
        }
        changed
    }

    async fn until_served(&self) {
        while let Err(error) = self.probe.list_metadata(&ListParams::default().limit(1)).await {
            if matches!(code(&error), Some(403 | 404)) && !self.unavailable.is_cancelled() {
                tracing::warn!(
                    "serving without RunnerPolicies until their CRD and the right to list them exist: {error}"
                );
                self.unavailable.cancel();
            }
            tokio::time::sleep(LOOK_FOR_CRD_EVERY).await;
        }
    }
}

/// The policy that governs a pool, or the pool that a runner or an inner pool belongs to. Else the default.
pub fn of<K: Object>(context: &Context, object: &K) -> Arc<Policy> {
    in_users_pool(context, object, |kind, pool| context.policies.governing(kind, pool)).unwrap_or_default()
}

/// Follows the owners up to the pool that the user created.
fn in_users_pool<T, K: Object>(
    context: &Context,
    object: &K,
    read: impl FnOnce(PoolRefKind, &ObjectMeta) -> Option<T>,
) -> Option<T> {
    let classic = &context.classic;
    match &*K::kind(&()) {
        "AutoscalingRunnerSet" => read(PoolRefKind::AutoscalingRunnerSet, object.meta()),
        "RunnerDeployment" => read(PoolRefKind::RunnerDeployment, object.meta()),
        "RunnerSet" => read(PoolRefKind::RunnerSet, object.meta()),
        "EphemeralRunnerSet" => {
            read(PoolRefKind::AutoscalingRunnerSet, context.scale_sets.owner_of(object)?.meta())
        }
        "RunnerReplicaSet" => {
            read(PoolRefKind::RunnerDeployment, classic.deployments.owner_of(object)?.meta())
        }
        "EphemeralRunner" => {
            let pool = context.pools.owner_of(object)?;
            read(PoolRefKind::AutoscalingRunnerSet, context.scale_sets.owner_of(&*pool)?.meta())
        }
        _ => match classic.replica_sets.owner_of(object) {
            Some(pool) => read(PoolRefKind::RunnerDeployment, classic.deployments.owner_of(&*pool)?.meta()),
            None => read(PoolRefKind::RunnerSet, classic.runner_sets.owner_of(object)?.meta()),
        },
    }
}

pub async fn watch(context: &Context) {
    let policies = &context.policies;
    policies.until_served().await;
    let changed = |policy: &RunnerPolicy| {
        if policies.refresh(&policy.key()) {
            wake_namespace(context, policy.namespace_str());
        }
    };
    policies.objects.watch("", changed).await;
}

/// An edit can move any pool of the namespace from one policy to another.
fn wake_namespace(context: &Context, namespace: &str) {
    let here = |keys: Vec<Key>| keys.into_iter().filter(|key| key.namespace == namespace);
    here(context.scale_sets.keys()).for_each(|key| context.queues.scale_sets.wake(key));
    here(context.pools.keys()).for_each(|key| context.queues.pools.wake(key));
    here(context.fleet.runners.keys()).for_each(|key| context.fleet.wake(key));
    context.classic.wake_pools(|key| key.namespace == namespace);
    here(context.classic.fleet.runners.keys()).for_each(|key| context.classic.fleet.wake(key));
}
