//! Keeps the garbage collector away from runner pods.
//!
//! A foreground deletion has it delete each runner's pod at once, whatever finalizers the runner has. But from a
//! pod with another living owner it only takes the reference. So every pod gets one that is always there: its
//! namespace's `default` ServiceAccount. The reaper stands in for the collector, and spares what runs.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Client, Resource, ResourceExt};
use paddock_api::Problem;
use paddock_api::names::annotation;
use paddock_clock as clock;
use paddock_engine::time::after;
use paddock_kube::{Object, OrProblem, code};
use paddock_pod::RunnerPod;
use serde_json::{Value, json};

use super::{RunnerKind, note_side_error};
use crate::cluster::{Cluster, ErrorStreak, retry_delay};

const REREAD_AFTER: Duration = Duration::from_mins(1);

/// Where the account is missing or may not be read, the pod goes without: running jobs comes first.
pub async fn guard<K: RunnerKind>(cluster: &Cluster, runner: &K, pod: &mut Value) -> Result<(), Problem> {
    let namespace = runner.namespace_str();
    let read = || read(&cluster.client, namespace);
    let second_owner =
        K::fleet(cluster).second_owners.try_get(namespace.to_owned(), REREAD_AFTER, read).await?;
    if let Some(Value::Array(owners)) = pod.pointer_mut("/metadata/ownerReferences") {
        owners.extend(second_owner.iter().map(|it| json!(it)));
    }
    if let Some(Value::Object(annotations)) = pod.pointer_mut("/metadata/annotations") {
        annotations.insert(annotation::RUNNER_UID.into(), runner.uid_str().into());
        annotations.insert(annotation::RUNNER_KIND.into(), K::kind(&()).into_owned().into());
    }
    Ok(())
}

/// One runner's attempts to guard what had no second owner from the start: a pod that ARC made, and what a pod's job needs.
#[derive(Default)]
pub struct GcGuard {
    dependents_guarded: bool,
    attempts: u32,
    errors: ErrorStreak,
    not_before: Option<Timestamp>,
}

impl GcGuard {
    /// Returns when to try again. A failure holds up nothing else.
    pub async fn hold<K: RunnerKind>(&mut self, cluster: &Cluster, runner: &K) -> Option<Timestamp> {
        let pod = K::fleet(cluster).pod_of(runner).filter(|pod| !pod.is_deleted())?;
        if self.dependents_guarded && is_guarded(&pod) {
            return None;
        }
        if self.not_before.is_none_or(|time| time <= clock::now()) {
            let (of_pod, of_dependents) =
                tokio::join!(guard_later(cluster, runner, &pod), runner.guard_dependents(cluster, &pod));
            self.dependents_guarded = of_dependents.is_ok();
            note_side_error(&mut self.errors, cluster, runner, of_pod.and(of_dependents).as_ref().err());
            // Also after a success, since the garbage collector takes a reference to a replaced account off again.
            self.attempts = self.attempts.saturating_add(1);
            self.not_before = Some(after(clock::now(), retry_delay(self.attempts)));
        }
        self.not_before.filter(|_| !self.dependents_guarded || !is_guarded(&pod))
    }
}

fn is_guarded(pod: &RunnerPod) -> bool {
    pod.owner_references().iter().any(|it| it.kind == "ServiceAccount")
}

async fn guard_later<K: RunnerKind>(cluster: &Cluster, runner: &K, pod: &RunnerPod) -> Result<(), Problem> {
    if is_guarded(pod) {
        return Ok(());
    }
    let (fleet, owners) = (K::fleet(cluster), json!(pod.owner_references()));
    // A restore from a backup drops both owners.
    let controller = runner.as_owner().filter(|_| pod.owner().is_none() && !runner.is_deleted());
    let wanted = [controller.as_deref().unwrap_or_default(), pod.owner_references()].concat();
    let mut patch = json!({ "metadata": { "ownerReferences": wanted, "annotations": {} } });
    guard(cluster, runner, &mut patch).await?;
    if patch.pointer("/metadata/ownerReferences") == Some(&owners) {
        return Ok(());
    }
    fleet.pods.patch(pod, patch).await.or_problem("guard a pod against a foreground deletion").map(drop)
}

async fn read(client: &Client, namespace: &str) -> Result<Option<OwnerReference>, Problem> {
    match Api::<ServiceAccount>::namespaced(client.clone(), namespace).get("default").await {
        Err(error) if matches!(code(&error), Some(403 | 404)) => {
            tracing::warn!(namespace, "a foreground deletion would stop running jobs here: {error}");
            Ok(None)
        }
        account => Ok(account.or_problem("read the default ServiceAccount")?.owner_ref(&())),
    }
}
