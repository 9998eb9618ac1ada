//! Deletes what a runner leaves in the cluster once its pod is gone.

use kube::Api;
use kube::api::{DeleteParams, ListParams};
use paddock_api::names::label;
use paddock_engine::pod::SHORT_GRACE;

use crate::cluster::{Object, secrets};
use crate::context::Context;

/// Knowing the Secret's UID saves reading it first.
pub async fn delete_secret(context: &Context, runner: &impl Object, uid: Option<&str>) -> kube::Result<()> {
    match uid {
        Some(uid) => secrets::delete(&context.client, runner.namespace_str(), runner.name_str(), uid).await,
        None => secrets::delete_owned(&context.client, runner.name_str(), runner).await,
    }
}

/// The container hooks delete a job's pods and Secrets themselves, unless the runner dies first.
fn made_by_container_hooks(runner: &str) -> ListParams {
    ListParams::default().labels(&format!("{}={runner}", label::RUNNER_POD))
}

/// By label in one call, which takes no right to list Secrets.
pub async fn delete_job_secrets(context: &Context, namespace: &str, runner: &str) -> kube::Result<()> {
    let secrets = secrets::api(&context.client, namespace);
    secrets.delete_collection(&DeleteParams::default(), &made_by_container_hooks(runner)).await.map(drop)
}

pub async fn delete_made_by_container_hooks<K: Object>(
    context: &Context,
    runner: &impl Object,
) -> kube::Result<()> {
    let api = Api::<K>::namespaced(context.client.clone(), runner.namespace_str());
    let promptly = DeleteParams::default().grace_period(SHORT_GRACE.as_secs().try_into().unwrap_or_default());
    for object in api.list_metadata(&made_by_container_hooks(runner.name_str())).await? {
        api.delete_opt(object.metadata.name.as_deref().unwrap_or_default(), &promptly).await?;
    }
    Ok(())
}
