//! ARC's finalizers on a pod stand for deregistering it and deleting what its job made. A Runner's does both.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use paddock_api::names::{RUNNER_CONTAINER, annotation, finalizer};
use paddock_api::{CredentialsFrom, Problem, RawObject, Runner, RunnerConfig, RunnerSpec, SecretRef};
use paddock_kube::{Object, each, is_refusal};
use paddock_pod::RunnerPod;
use serde_json::json;

use super::runners::note_pod;
use crate::adoption::inherit::spare_neighbours;
use crate::cluster::Cluster;

const ARCS: [&str; 2] = [finalizer::ARC_RUNNER_POD, finalizer::ARC_LINKED_RESOURCES];

pub fn is_held(pod: &RunnerPod) -> bool {
    pod.finalizers().iter().any(|name| ARCS.contains(&name.as_str()))
}

pub async fn release_all(cluster: &Cluster, namespace: &str) -> Result<(), Problem> {
    let pods = cluster.classic.fleet.pods.filter_in(namespace, is_held);
    each(pods.iter().map(|pod| async move { spare_neighbours(cluster, &**pod, release(cluster, pod).await) }))
        .await
}

async fn release(cluster: &Cluster, pod: &RunnerPod) -> kube::Result<()> {
    let fleet = &cluster.classic.fleet;
    let others: Vec<_> = pod.finalizers().iter().filter(|name| !ARCS.contains(&name.as_str())).collect();
    let mut metadata = json!({ "finalizers": others });
    let cleanup_runner = match create_cleanup_runner(cluster, pod).await {
        // As in a namespace that is being deleted, which the finalizers would hold for ever.
        Err(error) if is_refusal(&error) => {
            tracing::warn!(pod = %pod.key(), "its runner may stay registered at GitHub: {error}");
            None
        }
        outcome => outcome?,
    };
    if let Some(cleanup_runner) = cleanup_runner
        && let Some(metadata) = metadata.as_object_mut()
    {
        metadata.insert("ownerReferences".into(), json!(cleanup_runner.as_owner()));
    }
    fleet.pods.patch(pod, json!({ "metadata": metadata })).await.map(drop)
}

/// ARC deletes a Runner before its pod is deregistered. Such a pod gets a new one, which is deleted from the start.
async fn create_cleanup_runner(cluster: &Cluster, pod: &RunnerPod) -> kube::Result<Option<Arc<Runner>>> {
    let runners = &cluster.classic.fleet.runners;
    let is_going = pod.is_deleted() || pod.owner().is_some_and(|owner| owner.kind == Runner::kind(&()));
    let is_cleanup_runner = |runner: &Runner| runner.annotation(annotation::ADOPTED) == Some(pod.uid_str());
    if !is_going || runners.get(&pod.key()).is_some_and(|runner| !is_cleanup_runner(&runner)) {
        return Ok(None);
    }
    let api = cluster.api::<Pod>(pod.namespace_str());
    let Some(cleanup_runner) = api.get_opt(pod.name_str()).await?.as_ref().and_then(cleanup_runner) else {
        return Ok(None);
    };
    let cleanup_runner = runners.create(&pod.key(), &cleanup_runner).await?;
    if !is_cleanup_runner(&cleanup_runner) {
        return Ok(None);
    }
    note_pod(cluster, &cleanup_runner, pod).await?;
    runners.delete(&cleanup_runner).await?;
    Ok(Some(cleanup_runner))
}

/// Just enough of a Runner to clean up after `pod`. `None` if the pod does not say where it registered.
fn cleanup_runner(pod: &Pod) -> Option<Runner> {
    let container = pod.spec.as_ref()?.containers.iter().find(|it| it.name == RUNNER_CONTAINER)?;
    let env = container.env.as_deref()?;
    let value = |name| env.iter().rfind(|it| it.name == name)?.value.clone().filter(|it| !it.is_empty());
    let scope = RunnerConfig::default();
    let scope = match (value("RUNNER_REPO"), value("RUNNER_ORG"), value("RUNNER_ENTERPRISE")) {
        (repository @ Some(_), ..) => RunnerConfig { repository, ..scope },
        (_, organization @ Some(_), _) => RunnerConfig { organization, ..scope },
        (.., enterprise) => RunnerConfig { enterprise: Some(enterprise?), ..scope },
    };
    let secret_ref =
        pod.annotation(annotation::CREDENTIALS_SECRET).map(|name| SecretRef { name: name.into() });
    let kept = ["RUNNER_NAME", "ACTIONS_RUNNER_CONTAINER_HOOKS"].into_iter().filter_map(|name| {
        serde_json::from_value::<RawObject>(json!({ "name": name, "value": value(name)? })).ok()
    });
    Some(Runner {
        metadata: ObjectMeta {
            name: Some(pod.name_any()),
            annotations: Some([(annotation::ADOPTED.to_owned(), pod.uid_str().to_owned())].into()),
            finalizers: Some(vec![finalizer::RUNNER.into()]),
            ..ObjectMeta::default()
        },
        spec: RunnerSpec {
            config: RunnerConfig {
                github_api_credentials_from: secret_ref.map(|it| CredentialsFrom { secret_ref: Some(it) }),
                ..scope
            },
            env: kept.collect(),
            ..RunnerSpec::default()
        },
        status: None,
    })
}
