//! Which change wakes which policy, and which pools a policy wakes.

use kube::ResourceExt;
use paddock_api::names::label;
use paddock_api::{RunnerPolicy, suspension};

use super::UsersPool;
use super::budget::Budget;
use crate::cluster::{Key, Object};
use crate::context::Context;
use crate::pool::digest;

pub async fn watch(context: &Context) {
    let policies = &context.policies;
    policies.until_served().await;
    tokio::join!(
        policies.objects.watch("", |policy| policy_changed(context, policy)),
        policies.budgets.watch("", |budget| budget_changed(context, budget)),
        policies.job_pods.watch(label::RUNNER_POD, |pod| policies.queues.job_pods.wake(pod.key())),
    );
}

fn policy_changed(context: &Context, policy: &RunnerPolicy) {
    let (policies, namespace) = (&context.policies, policy.namespace_str());
    let claims = policies.refresh(&policy.key());
    policies.queues.policies.wake(policy.key());
    if claims.is_empty() {
        return;
    }
    for pool in UsersPool::all_in(context, namespace).filter(|pool| claims.iter().any(|it| it.covers(pool))) {
        pool.wake(context);
        wake_claimants(context, namespace, &pool);
    }
    wake_job_pods(context, namespace);
}

fn budget_changed(context: &Context, budget: &Budget) {
    match context.policies.objects.owner_of(budget) {
        Some(policy) => context.policies.queues.policies.wake(policy.key()),
        None => context.policies.wake_all_in(budget.namespace_str()),
    }
}

/// For every change of a pool that a user has created. Most are to its counts, and concern no runner.
pub fn pool_changed(context: &Context, object: &impl Object) {
    let (policies, namespace, uid) = (&context.policies, object.namespace_str(), object.uid_str());
    let Some(pool) = UsersPool::of(context, object).filter(|it| it.meta().uid == object.meta().uid) else {
        policies.pool_digests.lock().remove(uid);
        return policies.wake_all_in(namespace);
    };
    let present = digest(&(object.labels(), suspension(object.meta())));
    let former = policies.pool_digests.lock().insert(uid.to_owned(), present.clone());
    if former.is_some_and(|former| former != present) {
        pool.wake(context);
        policies.wake_all_in(namespace);
        wake_job_pods(context, namespace);
    } else {
        wake_claimants(context, namespace, &pool);
    }
}

fn wake_claimants(context: &Context, namespace: &str, pool: &UsersPool) {
    for policy in context.policies.claimants(pool) {
        context.policies.queues.policies.wake(Key::new(namespace, &policy.name));
    }
}

fn wake_job_pods(context: &Context, namespace: &str) {
    for pod in context.policies.job_pods.filter(|pod| pod.namespace_str() == namespace) {
        context.policies.queues.job_pods.wake(pod.key());
    }
}
