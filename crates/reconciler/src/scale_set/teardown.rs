//! Ends a scale set: no new jobs, then no runners, then nothing at GitHub, then nothing in the cluster.

use paddock_api::names::finalizer;
use paddock_api::{AutoscalingRunnerSet, Health, Problem, Reason};
use paddock_kube::{Object, OrProblem};

use super::reconciler::may_proceed;
use super::registration::ScaleSetRef;
use super::removal::{Removal, Removals};
use super::status::StatusDraft;
use super::{ScaleSets, account, chart_objects, listener, registration};
use crate::cluster::Cluster;

pub async fn tear_down(
    context: &ScaleSets,
    set: &AutoscalingRunnerSet,
    removals: &mut Removals,
    chart_released: &mut bool,
    draft: &mut StatusDraft,
) -> Result<(), Problem> {
    let cluster = &*context.cluster;
    if !may_proceed(cluster, draft).await? {
        return Ok(());
    }
    // The listener takes no further job, and goes on hearing of those that run.
    listener::apply_limits(cluster, set, listener::NO_RUNNERS).await?;
    if let Some(draining) = drain_pools(cluster, set).await? {
        draft.health = Some(Health::NotReady(draining));
        account::warn_if_deleted(cluster, set, draft).await;
        return Ok(());
    }
    for listener in listener::all_of(cluster, &set.key()) {
        listener::stop(context, &listener).await?;
    }

    while let Some(former) = draft.former_scale_sets.last() {
        removals.remove(Removal::recorded(context, set, former)).await?;
        draft.former_scale_sets.pop();
    }
    if let Some(reference) = ScaleSetRef::unrecorded(set, draft.scale_set.as_ref()) {
        removals.remove(Removal::unrecorded(context, set, reference)).await?;
    }
    if let Some(record) = &draft.scale_set {
        removals.remove(Removal::recorded(context, set, record)).await?;
    }
    // A later attempt must not ask GitHub again, since the credential is about to go.
    let Some(set) = &registration::annotate(cluster, set, [None; 3]).await? else { return Ok(()) };
    draft.scale_set = None;

    for listener in listener::all_of(cluster, &set.key()) {
        listener::remove(context, &listener).await?;
    }
    if !*chart_released {
        account::dispose(cluster, set).await?;
        chart_objects::release_all(cluster, set).await?;
        *chart_released = true;
    }
    let released = cluster.scale_sets.remove_finalizers(set, &[finalizer::AUTOSCALING_RUNNER_SET]).await;
    released.or_problem("release the AutoscalingRunnerSet")
}

/// Says what is being waited for, if anything.
async fn drain_pools(cluster: &Cluster, set: &AutoscalingRunnerSet) -> Result<Option<Problem>, Problem> {
    for pool in cluster.pools.owned_by(set) {
        cluster.pools.delete(&pool).await.or_problem("delete the EphemeralRunnerSet")?;
    }
    Ok(cluster.pools.owned_by(set).first().map(|pool| {
        let reported = pool.status.as_ref().and_then(|status| status.conditions.problem());
        let reported = reported.filter(|it| matches!(it.reason, Reason::Draining | Reason::MissingRight));
        reported.unwrap_or_else(|| Problem::new(Reason::Draining, "Removing the runners."))
    }))
}
