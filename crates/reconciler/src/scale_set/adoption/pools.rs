//! Gathers the runners of all of ARC's EphemeralRunnerSets in the newest, where they count against the target.

use std::sync::Arc;

use kube::ResourceExt;
use paddock_api::names::finalizer;
use paddock_api::{
    AutoscalingRunnerSet, EphemeralRunner, EphemeralRunnerSet, EphemeralRunnerSpec, RunnerPhase,
};
use paddock_kube::{Object, diff, each};
use serde_json::json;

use crate::adoption::alike;
use crate::adoption::inherit::{add_to_pool, mark};
use crate::cluster::Cluster;
use crate::github::config_url;
use crate::ownership::is_unadopted;
use crate::scale_set::pool;
use crate::scale_set::spec::Spec;

pub async fn adopt(cluster: &Cluster, set: &AutoscalingRunnerSet) -> kube::Result<()> {
    let newest = match pool::current(cluster, set) {
        Some(pool) => normalize_template(cluster, set, pool).await?,
        None => None,
    };
    for pool in cluster.pools.owned_by(set) {
        let home = newest.as_deref().unwrap_or(&pool);
        let mut runners = cluster.fleet.runners.owned_by(&*pool);
        runners.retain(|runner| is_unadopted(&**runner) || !runner.is_owned_by(home));
        each(runners.iter().map(|runner| adopt_runner(cluster, runner, home))).await?;
        if pool.uid_str() != home.uid_str() {
            cluster.pools.delete(&pool).await?;
        }
        mark(&cluster.pools, &pool).await?;
    }
    Ok(())
}

/// Words the pool's template as we would, if it means the same, so that no later edit rolls its runners.
async fn normalize_template(
    cluster: &Cluster,
    set: &AutoscalingRunnerSet,
    pool: Arc<EphemeralRunnerSet>,
) -> kube::Result<Option<Arc<EphemeralRunnerSet>>> {
    let Ok(spec) = Spec::parse(set) else { return Ok(Some(pool)) };
    let stored = &pool.spec.ephemeral_runner_spec;
    let wanted = EphemeralRunnerSpec {
        runner_scale_set_id: stored.runner_scale_set_id,
        ..pool::manifest(cluster, &spec, Some(&pool)).spec.ephemeral_runner_spec
    };
    // ARC names the proxy Secret on each runner only.
    let completed =
        EphemeralRunnerSpec { proxy_secret_ref: wanted.proxy_secret_ref.clone(), ..stored.clone() };
    match diff(&json!(stored), &json!(wanted)).filter(|_| means_the_same(completed, &wanted)) {
        Some(changes) => {
            cluster.pools.patch(&pool, json!({ "spec": { "ephemeralRunnerSpec": changes } })).await
        }
        None => Ok(Some(pool)),
    }
}

async fn adopt_runner(
    cluster: &Cluster,
    runner: &EphemeralRunner,
    pool: &EphemeralRunnerSet,
) -> kube::Result<()> {
    let runners = &cluster.fleet.runners;
    // ARC keeps these for ever. How they ended is no news of the template, and must not slow the pool.
    let phase = runner.status.as_ref().and_then(|status| status.phase);
    if matches!(phase, Some(RunnerPhase::Failed | RunnerPhase::Outdated)) {
        runners.delete(runner).await?;
    }
    let current = means_the_same(runner.spec.clone(), &pool.spec.ephemeral_runner_spec);
    add_to_pool(runners, runner, pool, current, json!({})).await
}

fn means_the_same(mut arcs: EphemeralRunnerSpec, ours: &EphemeralRunnerSpec) -> bool {
    if config_url(&arcs.github) == config_url(&ours.github) {
        arcs.github.github_config_url.clone_from(&ours.github.github_config_url);
    }
    alike::same(&json!(arcs), &json!(ours))
}

/// Earlier versions of Paddock always used the newer name, with which an older ARC could never delete the pool.
pub async fn use_arcs_finalizer(cluster: &Cluster, set: &AutoscalingRunnerSet) -> kube::Result<()> {
    let (newer, known) = (finalizer::EPHEMERAL_RUNNER_SET, pool::finalizer_for(set));
    // Only a pool of ours has conditions, and one of ARC's has the name that ARC knows.
    let is_ours =
        |pool: &EphemeralRunnerSet| pool.status.as_ref().is_some_and(|it| !it.conditions.is_empty());
    for pool in cluster.pools.owned_by(set).iter().filter(|pool| is_ours(pool) && !pool.is_deleted()) {
        if known != newer && pool.finalizers().iter().any(|name| name == newer) {
            let others =
                pool.finalizers().iter().map(String::as_str).filter(|it| ![newer, known].contains(it));
            let finalizers: Vec<_> = others.chain([known]).collect();
            cluster.pools.patch(pool, json!({ "metadata": { "finalizers": finalizers } })).await?;
        }
    }
    Ok(())
}
