//! Turns a RunnerDeployment into one RunnerReplicaSet, which is edited in place and rolls its own runners.
//!
//! A template that fails a check is reported and goes no further, so the pool keeps serving as it was.

use std::sync::Arc;

use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::names::label;
use paddock_api::{
    CredentialStatus, Health, PoolStatus, Problem, RawObject, Reason, RunnerDeployment, RunnerReplicaSet,
    RunnerReplicaSetSpec,
};
use paddock_engine::naming;
use paddock_kube::{Key, Object, OrProblem, update, without_nulls};
use serde_json::json;

use super::Classic;
use super::checks::Checks;
use super::pool::selector;
use crate::adoption::crds::CrdCheck;
use crate::cluster::{Cluster, Impact, Next, Reconcile};
use crate::effective_limits::EffectiveLimits;
use crate::github::Request;
use crate::pool::{adopt_pools, digest, newest};
use crate::report;

#[derive(Default)]
pub struct Reconciler {
    checks: Checks,
    crds: CrdCheck,
}

impl Reconcile for Reconciler {
    type Context = Classic;

    const NAME: &str = "runner-deployment";

    async fn reconcile(&mut self, context: &Arc<Classic>, key: &Key) -> Result<Next, Problem> {
        let cluster = &*context.cluster;
        // Deleting needs nothing here: the garbage collector reaches the runners, and they wait for their jobs.
        let deployment = cluster.classic.deployments.get(key).filter(|it| !it.is_deleted());
        let Some(deployment) = deployment else { return Ok(Next::Forget) };

        let adopted =
            adopt_pools::<RunnerReplicaSet>(cluster, &*deployment, label::RUNNER_DEPLOYMENT_NAME).await;
        let existing = replica_set(cluster, &deployment);
        let wanted = manifest(&deployment, existing.as_deref());
        let checked = self.checks.run(context, &wanted, existing.is_some()).await;
        let applied = match adopted {
            Ok(()) => apply(cluster, wanted, existing.as_deref(), checked.is_ok()).await,
            failed => failed,
        };

        let failure = checked.clone().err().or(applied.err());
        write_status(context, &deployment, failure.clone(), checked.unwrap_or_default()).await?;
        self.crds.run(cluster, &cluster.classic.deployments, &deployment, |it| {
            Some(&it.status.as_ref()?.conditions)
        });
        failure.map_or(Ok(Next::Wait(None)), Err)
    }
}

pub fn replica_set(cluster: &Cluster, deployment: &RunnerDeployment) -> Option<Arc<RunnerReplicaSet>> {
    newest(cluster.classic.replica_sets.owned_by(deployment))
}

pub fn manifest(deployment: &RunnerDeployment, existing: Option<&RunnerReplicaSet>) -> RunnerReplicaSet {
    let template = serde_json::from_value(without_nulls(&json!(deployment.spec.template)));
    let mut template = template.unwrap_or_else(|_| deployment.spec.template.clone());
    let name = naming::label_value(deployment.name_str());
    template.metadata.labels.insert(label::RUNNER_DEPLOYMENT_NAME.into(), name.clone());
    // It never changes, so that ARC would find all of the set's runners, and drain them before deleting it.
    let hash = existing.and_then(|set| set.labels().get(label::RUNNER_TEMPLATE_HASH).cloned());
    let hash = hash.unwrap_or_else(|| digest(&template));
    template.metadata.labels.insert(label::RUNNER_TEMPLATE_HASH.into(), hash.clone());
    let new_name = || naming::distinct(deployment.name_str(), deployment.uid_str());
    RunnerReplicaSet {
        metadata: ObjectMeta {
            name: Some(existing.map_or_else(new_name, ResourceExt::name_any)),
            namespace: deployment.namespace(),
            labels: Some(template.metadata.labels.clone()),
            owner_references: deployment.as_owner(),
            ..ObjectMeta::default()
        },
        spec: RunnerReplicaSetSpec {
            replicas: Some(deployment.spec.replicas.unwrap_or(1)),
            selector: selector_for_arc(&name, &hash),
            template,
            effective_time: None,
        },
        status: None,
    }
}

/// Without one, ARC makes runners endlessly. It is not in ARC's own words, so that ARC writes the spec afresh.
fn selector_for_arc(deployment: &str, hash: &str) -> Option<RawObject> {
    let terms = [(label::RUNNER_DEPLOYMENT_NAME, deployment), (label::RUNNER_TEMPLATE_HASH, hash)];
    let terms = terms.map(|(key, value)| json!({ "key": key, "operator": "In", "values": [value] }));
    serde_json::from_value(json!({ "matchExpressions": terms })).ok()
}

/// Without `with_template`, only the number of replicas is passed on.
async fn apply(
    cluster: &Cluster,
    mut wanted: RunnerReplicaSet,
    existing: Option<&RunnerReplicaSet>,
    with_template: bool,
) -> Result<(), Problem> {
    let sets = &cluster.classic.replica_sets;
    let Some(existing) = existing else {
        if with_template {
            sets.create(&wanted.key(), &wanted).await.or_problem("create the RunnerReplicaSet")?;
        }
        return Ok(());
    };
    if !with_template {
        wanted.spec.template = existing.spec.template.clone();
        wanted.spec.selector.clone_from(&existing.spec.selector);
        wanted.metadata.labels.clone_from(&existing.metadata.labels);
    }
    if let Some(patch) = update(existing, &wanted, "spec", |set| json!(set.spec)) {
        sets.patch(existing, patch).await.or_problem("update the RunnerReplicaSet")?;
    }
    Ok(())
}

/// While its first template is refused it has no pool, and its jobs must still be routed to it.
async fn credential(context: &Classic, deployment: &RunnerDeployment) -> Option<CredentialStatus> {
    let request = Request::of(deployment.namespace_str(), &deployment.spec.template.spec.config).ok()?;
    let in_use = context.github.in_use(&request).await.ok()?;
    Some(context.github.status(&request, &in_use.connection, in_use.state?))
}

async fn write_status(
    context: &Classic,
    deployment: &RunnerDeployment,
    failure: Option<Problem>,
    mut warnings: Vec<Problem>,
) -> Result<(), Problem> {
    let cluster = &*context.cluster;
    let set = replica_set(cluster, deployment);
    let is_behind = |set: &RunnerReplicaSet| {
        // An older CRD drops the field.
        let observed = set.status.as_ref().and_then(|it| it.observed_generation);
        observed.is_some() && observed < set.metadata.generation
    };
    if failure.is_none()
        && cluster.errors.of(deployment.uid_str(), Impact::Blocks).is_none()
        && set.as_deref().is_some_and(is_behind)
    {
        // Its conditions are about an older spec. Its next status wakes us.
        return Ok(());
    }
    let pool = set.map(|set| set.status.clone());
    let health = match (failure, &pool) {
        (Some(problem), _) => Health::NotReady(problem),
        (None, Some(Some(pool))) => {
            pool.conditions.problem().map_or(Health::Ready(Reason::Serving), Health::NotReady)
        }
        (None, _) => Health::NotReady(Problem::new(Reason::Starting, "Creating the runners.")),
    };
    let pool = match pool {
        Some(status) => status.unwrap_or_default(),
        None => PoolStatus { credential: credential(context, deployment).await, ..PoolStatus::default() },
    };
    warnings.extend(pool.conditions.warning());

    let before = deployment.status.clone().unwrap_or_default();
    let status = PoolStatus {
        observed_generation: deployment.metadata.generation,
        conditions: report::conditions(cluster, deployment, &before.conditions, &health, &warnings),
        desired_replicas: Some(deployment.spec.replicas.unwrap_or(1)),
        replicas: pool.replicas.or(Some(0)),
        selector: selector(label::RUNNER_DEPLOYMENT_NAME, deployment),
        effective_limits: EffectiveLimits::of(cluster, deployment).status(),
        runners_created: 0,
        backoff: None,
        proven_template: None,
        ..pool
    };
    report::write_status(cluster, &cluster.classic.deployments, deployment, (&before, &status), |it| {
        &it.conditions
    })
    .await
}
