//! Keeps the garbage collector away from runner pods.
//!
//! A foreground deletion has it delete each runner's pod at once, whatever finalizers the runner has. But from a
//! pod with another living owner it only takes the reference. So every pod gets one that is always there: its
//! namespace's `default` ServiceAccount. The reaper stands in for the collector, and spares what runs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Client, Resource, ResourceExt};
use paddock_api::Problem;
use paddock_api::names::annotation;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::RunnerKind;
use crate::cluster::{Object, OrProblem, code};
use crate::context::Context;
use crate::pod::RunnerPod;

const REREAD_AFTER: Duration = Duration::from_mins(1);

type Post = Arc<OnceCell<Option<OwnerReference>>>;

/// By namespace, so that a burst reads the account once.
#[derive(Default)]
pub struct Tethers(Mutex<HashMap<String, (Instant, Post)>>);

impl Tethers {
    /// Where the account is missing or may not be read, the pod goes without: running jobs comes first.
    pub async fn tie<K: Object>(&self, client: &Client, runner: &K, pod: &mut Value) -> Result<(), Problem> {
        let post = self.post(runner.namespace_str());
        let post = post.get_or_try_init(|| read(client, runner.namespace_str())).await?;
        if let Some(Value::Array(owners)) = pod.pointer_mut("/metadata/ownerReferences") {
            owners.extend(post.iter().map(|it| json!(it)));
        }
        if let Some(Value::Object(annotations)) = pod.pointer_mut("/metadata/annotations") {
            annotations.insert(annotation::RUNNER_UID.into(), runner.uid_str().into());
            annotations.insert(annotation::RUNNER_KIND.into(), K::kind(&()).into_owned().into());
        }
        Ok(())
    }

    fn post(&self, namespace: &str) -> Post {
        let mut posts = self.0.lock();
        posts.retain(|_, (read_at, _)| read_at.elapsed() < REREAD_AFTER);
        posts.entry(namespace.to_owned()).or_insert_with(|| (Instant::now(), Post::default())).1.clone()
    }
}

/// Gives a pod that ARC made what a new one has. One that is on its way out stays the garbage collector's.
pub async fn tie_adopted<K: RunnerKind>(context: &Context, pod: &RunnerPod) -> Result<(), Problem> {
    let (fleet, owners) = (K::fleet(context), pod.owner_references());
    let Some(runner) = fleet.runner_of(pod) else { return Ok(()) };
    if pod.is_deleted() || runner.is_deleted() || owners.iter().any(|it| it.kind == "ServiceAccount") {
        return Ok(());
    }
    let mut patch = json!({ "metadata": { "ownerReferences": owners, "annotations": {} } });
    fleet.tethers.tie(&context.client, &*runner, &mut patch).await?;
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
