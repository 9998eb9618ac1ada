//! Without the webhook, a busy pod gets a PodDisruptionBudget of its own for as long as its job runs.
//!
//! Such a budget is met, and allows no disruption. One that can never be met stops some platforms' upgrades.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{Resource, ResourceExt};
use paddock_api::Problem;
use paddock_api::names::label;
use paddock_clock as clock;
use paddock_engine::eviction::Answer;
use paddock_engine::time::{after, until};
use paddock_kube::{Key, Object, OrProblem, Store};
use paddock_pod::RunnerPod;
use serde_json::json;

use super::{Evictions, cached_answer, runner_of_job_pod, top_level_owner_of_pod};
use crate::cluster::{Cluster, Impact, Next, Reconcile};

const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(3);
const BETWEEN_CREATES: Duration = Duration::from_secs(1);

/// A budget has the name of its pod.
pub fn keys(cluster: &Cluster) -> Vec<Key> {
    cluster.pod_stores().iter().flat_map(|pods| pods.keys()).chain(cluster.evictions.budgets.keys()).collect()
}

#[derive(Default)]
pub struct Reconciler {
    /// The garbage collector at once removes the budget of a pod that only a late cache still shows.
    create_not_before: Timestamp,
}

impl Reconcile for Reconciler {
    type Context = Evictions;

    const NAME: &str = "budget";
    const IMPACT: Impact = Impact::Degrades;

    async fn reconcile(&mut self, context: &Arc<Evictions>, key: &Key) -> Result<Next, Problem> {
        let cluster = &*context.cluster;
        let Some(needed) = cluster.evictions.needs_budgets() else { return Ok(Next::Forget) };
        let live =
            |pods| Some((pods, Store::<RunnerPod>::get(pods, key).filter(|it| it.observe().is_live())?));
        if let Some((pods, pod)) = cluster.pod_stores().into_iter().find_map(live) {
            let wanted = needed && is_at_work(context, &pod);
            if wanted && cluster.evictions.budgets.get(key).is_none() {
                tokio::time::sleep(until(self.create_not_before, clock::now())).await;
                let created = create(cluster, &pod).await;
                self.create_not_before = after(clock::now(), BETWEEN_CREATES);
                created?;
            }
            let value = wanted.then(|| pod.uid_str());
            if protected_by(&pod) != value {
                let patch = json!({ "metadata": { "labels": { label::PROTECTED_BY: value } } });
                pods.patch(&pod, patch).await.or_problem("label a pod for its PodDisruptionBudget")?;
            }
            if wanted {
                // The end of its runner does not wake a job's pod.
                return Ok(runner_of_job_pod(&pod).map_or(Next::Wait(None), |_| look_again()));
            }
        }
        delete(cluster, key).await
    }

    fn top_level_owner(context: &Evictions, key: &Key) -> Option<ObjectReference> {
        top_level_owner_of_pod(context, key)
    }
}

fn look_again() -> Next {
    Next::Wait(Some(after(clock::now(), LOOK_AGAIN_AFTER)))
}

fn is_at_work(context: &Evictions, pod: &RunnerPod) -> bool {
    match runner_of_job_pod(pod) {
        Some(runner) => cached_answer(context, &runner) != Answer::Allow,
        None => cached_answer(context, &pod.key()) == Answer::Busy,
    }
}

fn protected_by(pod: &RunnerPod) -> Option<&str> {
    pod.labels().get(label::PROTECTED_BY).map(String::as_str)
}

/// The value of the label that a budget of ours selects.
fn selected_by(budget: &PodDisruptionBudget) -> Option<&str> {
    let labels = budget.spec.as_ref()?.selector.as_ref()?.match_labels.as_ref()?;
    let is_ours = budget.owner_references().iter().any(|it| matches!(&*it.kind, "Pod" | "RunnerPolicy"));
    labels.get(label::PROTECTED_BY).filter(|_| is_ours).map(String::as_str)
}

async fn create(cluster: &Cluster, pod: &RunnerPod) -> Result<(), Problem> {
    let budgets = &cluster.evictions.budgets;

    let manifest = json!({
        "metadata": { "name": pod.name_str(), "ownerReferences": [pod.owner_ref(&())] },
        "spec": { "minAvailable": 1, "selector": { "matchLabels": { label::PROTECTED_BY: pod.uid_str() } } },
    });
    budgets.create(&pod.key(), &manifest).await.map(drop).or_problem("create a pod's PodDisruptionBudget")
}

/// A RunnerPolicy's budget, as earlier releases made it, stays until none of its pods relies on it.
async fn delete(cluster: &Cluster, key: &Key) -> Result<Next, Problem> {
    let budgets = &cluster.evictions.budgets;
    let Some(budget) = budgets.get(key) else { return Ok(Next::Forget) };
    let Some(value) = selected_by(&budget) else { return Ok(Next::Forget) };
    let relies_on_it = |pod: &RunnerPod| protected_by(pod) == Some(value) && pod.observe().is_live();
    if cluster.pod_stores().iter().any(|pods| !pods.filter_in(&key.namespace, relies_on_it).is_empty()) {
        return Ok(look_again());
    }
    budgets.delete(&budget).await.or_problem("delete a PodDisruptionBudget").map(|()| Next::Forget)
}
