//! RunnerPolicy: which one governs a pool, what it says, and its PodDisruptionBudget.
//!
//! Pools and runners ask [`of`] for settings, and [`Terms`] for what limits them now. A policy's own reconciler
//! wakes them when its timetable moves on.

mod budget;
mod cache;
mod checked;
mod claim;
mod job_pods;
mod marks;
mod reconciler;
mod terms;
mod timetable;
mod users_pool;
mod watches;

use std::sync::Arc;

pub use cache::Policies;
pub use checked::Policy;
pub use terms::Terms;
use tokio_util::sync::CancellationToken;
pub use watches::{pool_changed, watch};

use self::users_pool::UsersPool;
use crate::cluster::Object;
use crate::context::Context;

/// The policy that governs a pool, or the pool that a runner or an inner pool belongs to. Else the default.
pub fn of(context: &Context, object: &impl Object) -> Arc<Policy> {
    let claimants = UsersPool::of(context, object).map(|pool| context.policies.claimants(&pool));
    claimants.into_iter().flatten().next().unwrap_or_default()
}

pub async fn run(context: &Arc<Context>, stop: &CancellationToken) -> anyhow::Result<()> {
    let Policies { objects, job_pods, queues, .. } = &context.policies;
    // A pool that is not in its cache yet would be reported as missing.
    stop.run_until_cancelled(context.caches_filled()).await;
    if context.settings.classic.enabled {
        stop.run_until_cancelled(context.classic.filled()).await;
    }
    tokio::try_join!(
        queues.policies.run::<reconciler::Reconciler>(context, || objects.keys(), stop),
        queues.job_pods.run::<job_pods::Marker>(context, || job_pods.keys(), stop),
    )
    .map(drop)
}
