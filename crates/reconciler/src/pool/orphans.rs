//! Keeps all the runners of a user's object in one pool, where they count against its limit.
//!
//! A restore from a backup drops owner references, and a pool that is deleted by hand drains beside its successor.

use std::sync::Arc;

use kube::ResourceExt;
use paddock_api::Problem;
use paddock_engine::naming::label_value;
use paddock_kube::{Object, OrProblem, each};
use paddock_pod::is_pooled;

use super::PoolKind;
use crate::cluster::Cluster;
use crate::runner::RunnerKind;

/// Whether a pool has made or adopted the runner, and none owns it.
pub fn is_orphan(runner: &impl Object) -> bool {
    runner.owner().is_none() && is_pooled(runner)
}

/// The one of an owner's pools that serves.
pub fn newest<P: PoolKind>(pools: Vec<Arc<P>>) -> Option<Arc<P>> {
    let live = pools.into_iter().filter(|pool| !pool.is_deleted());
    live.max_by_key(|pool| (pool.creation_timestamp(), pool.name_any()))
}

/// Takes back the pools that have no owner, and `owner`'s name under `label`.
pub async fn adopt_pools<P: PoolKind>(
    cluster: &Cluster,
    owner: &impl Object,
    label: &str,
) -> Result<(), Problem> {
    let (pools, name) = (P::store(cluster), label_value(owner.name_str()));
    for pool in pools.ownerless_in(owner.namespace_str()) {
        if pool.labels().get(label) == Some(&name) {
            pools.adopt(&pool, owner).await.or_problem(&format!("adopt {}", pool.key()))?;
        }
    }
    Ok(())
}

/// Whether its owner has a newer pool, which is taking its runners.
pub fn is_superseded<P: PoolKind>(cluster: &Cluster, pool: &P) -> bool {
    !pool.is_deleted()
        && newest(P::store(cluster).siblings_of(pool)).is_some_and(|it| it.uid_str() != pool.uid_str())
}

/// Moves the runners of `pool`'s owner to its newest pool, and deletes the others.
///
/// With `search_all`, it also finds the runners of a pool that was removed by force.
pub async fn gather_runners<P: PoolKind>(cluster: &Cluster, pool: &P, search_all: bool) -> kube::Result<()> {
    let (pools, runners) = (P::store(cluster), &P::Runner::fleet(cluster).runners);
    let mut others = pools.siblings_of(pool);
    let newest = newest(others.clone());
    let home = newest.as_deref().unwrap_or(pool);
    if home.is_deleted() {
        return Ok(());
    }
    others.retain(|it| it.uid_str() != home.uid_str());

    let mut orphans = if search_all {
        runners.filter_in(pool.namespace_str(), |it| pools.owner_of(it).is_none())
    } else {
        runners.ownerless_in(pool.namespace_str())
    };
    orphans.retain(|runner| is_pooled(&**runner) && home.may_adopt(runner));
    orphans.extend(others.iter().flat_map(|other| runners.owned_by(&**other)));
    let adopted = each(orphans.iter().map(|runner| runners.adopt(runner, home))).await;
    // A pool drains the runners that it could not hand over, and one that is draining has to see that it has none.
    let deleted = each(others.iter().map(|other| pools.delete(other))).await;
    others.iter().filter(|_| !orphans.is_empty() && adopted.is_ok()).for_each(|other| other.wake(cluster));
    adopted.and(deleted)
}
