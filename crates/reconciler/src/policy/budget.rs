//! The PodDisruptionBudget that refuses the eviction of a policy's busy pods.

use std::time::Duration;

use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use kube::core::{Selector, SelectorExt};
use paddock_api::names::label;
use paddock_api::{Problem, Reason, RunnerPolicy};
use serde_json::json;

use super::{Policy, UsersPool};
use crate::cluster::{Object, OrProblem, diff};
use crate::context::Context;

pub type Budget = PodDisruptionBudget;

/// A minimum that is never met refuses every eviction. `maxUnavailable: 0` would need the scale of the pods'
/// owner, which a runner does not have.
const MORE_THAN_THERE_ARE: i32 = 1_000_000;
const LISTED_WITHIN: Duration = Duration::from_secs(5);

/// Creates, repairs or deletes the policy's budget. Otherwise it goes with the policy.
pub async fn ensure(context: &Context, object: &RunnerPolicy, policy: &Policy) -> Result<(), Problem> {
    let budgets = &context.policies.budgets;
    if !policy.protect_busy_runners {
        for budget in budgets.owned_by(object) {
            budgets.delete(&budget).await.or_problem("delete the PodDisruptionBudget")?;
        }
        return Ok(());
    }
    tokio::time::timeout(LISTED_WITHIN, budgets.filled()).await.map_err(|_| {
        Problem::new(
            Reason::KubernetesError,
            "The controller cannot list PodDisruptionBudgets. Its log says why.",
        )
    })?;

    let wanted = manifest(object, policy);
    let stored = match budgets.get(&wanted.key()) {
        Some(stored) => stored,
        None => budgets.create(&wanted.key(), &wanted).await.or_problem("create the PodDisruptionBudget")?,
    };
    if !stored.is_owned_by(object) {
        let message = format!(
            "PodDisruptionBudget {} is not this policy's, so busy runners are not protected. Delete it.",
            wanted.name_str()
        );
        return Err(Problem::new(Reason::BudgetOverlap, message));
    }
    if let Some(changes) = diff(&json!(stored.spec), &json!(wanted.spec)) {
        budgets
            .patch(&stored, json!({ "spec": changes }))
            .await
            .or_problem("repair the PodDisruptionBudget")?;
    }
    Ok(())
}

fn manifest(object: &RunnerPolicy, policy: &Policy) -> Budget {
    let protected = policy.protection_label();
    Budget {
        metadata: ObjectMeta {
            name: Some(format!("{protected}-busy-runners")),
            namespace: object.namespace(),
            owner_references: object.as_owner(),
            ..ObjectMeta::default()
        },
        spec: Some(PodDisruptionBudgetSpec {
            min_available: Some(IntOrString::Int(MORE_THAN_THERE_ARE)),
            selector: Some(LabelSelector {
                match_labels: Some([(label::PROTECTED_BY.to_owned(), protected)].into()),
                match_expressions: None,
            }),
            ..PodDisruptionBudgetSpec::default()
        }),
        status: None,
    }
}

/// Names the other budgets that select a busy pod of these pools.
pub fn overlap(
    context: &Context,
    object: &RunnerPolicy,
    policy: &Policy,
    pools: &[&UsersPool],
) -> Option<Problem> {
    let is_other = |it: &Budget| {
        it.namespace_str() == object.namespace_str()
            && it.owner().is_none_or(|owner| owner.kind != "RunnerPolicy")
    };
    let others = context.policies.budgets.filter(is_other);
    if others.is_empty() || !policy.protect_busy_runners {
        return None;
    }
    let busy = [(label::BUSY, "true".to_owned()), (label::PROTECTED_BY, policy.protection_label())];
    let mut pods: Vec<_> = pools.iter().filter_map(|pool| pool.pod_labels(context)).collect();
    for labels in &mut pods {
        labels.extend(busy.clone().map(|(key, value)| (key.to_owned(), value)));
    }
    let overlaps = |budget: &Budget| {
        let selector = budget.spec.as_ref().and_then(|spec| Selector::try_from(spec.selector.clone()?).ok());
        selector.is_some_and(|selector| pods.iter().any(|labels| selector.matches(labels)))
    };
    let mut names: Vec<_> = others.iter().filter(|it| overlaps(it)).map(|it| it.name_str()).collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| {
        let message = format!(
            "PodDisruptionBudget {} also selects these runners. Evicting a pod that is under two budgets is an \
             error, which ends a drain instead of making it wait. Narrow or delete that budget.",
            names.join(", ")
        );
        Problem::new(Reason::BudgetOverlap, message)
    })
}
