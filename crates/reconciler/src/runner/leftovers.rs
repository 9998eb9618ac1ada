//! Deletes what a runner leaves in the cluster once its pod is gone.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, ListParams};
use paddock_api::names::label;
use paddock_engine::naming::label_value;
use paddock_engine::pod::SHORT_GRACE;
use paddock_kube::{Object, secrets};

use crate::cluster::Cluster;

/// Knowing the Secret's UID saves reading it first.
pub async fn delete_secret(cluster: &Cluster, runner: &impl Object, uid: Option<&str>) -> kube::Result<()> {
    match uid {
        Some(uid) => secrets::delete(&cluster.client, runner.namespace_str(), runner.name_str(), uid).await,
        None => secrets::delete_owned(&cluster.client, runner.name_str(), runner).await,
    }
}

/// The container hooks delete a job's pods and Secrets themselves, unless the runner dies first.
fn made_by_container_hooks(runner: &str) -> ListParams {
    // The API server refuses a selector with a name that is too long for a label.
    ListParams::default().labels(&format!("{}={}", label::RUNNER_POD, label_value(runner)))
}

/// By label in one call, which takes no right to list Secrets.
pub async fn delete_job_secrets(cluster: &Cluster, namespace: &str, runner: &str) -> kube::Result<()> {
    let secrets = secrets::api(&cluster.client, namespace);
    secrets.delete_collection(&DeleteParams::default(), &made_by_container_hooks(runner)).await.map(drop)
}

pub async fn delete_made_by_container_hooks<K: Object>(
    cluster: &Cluster,
    runner: &impl Object,
) -> kube::Result<()> {
    delete_selected::<K>(cluster, runner, &made_by_container_hooks(runner.name_str())).await.map(drop)
}

/// The container hooks never delete the Job of a `docker://` step. Its pod would keep the work volume, and run on
/// after a cancellation.
pub async fn delete_step_jobs(cluster: &Cluster, runner: &impl Object) -> kube::Result<()> {
    for job in delete_selected::<Job>(cluster, runner, &made_by_container_hooks(runner.name_str())).await? {
        // The garbage collector would give them 30 seconds.
        let its_pods = ListParams::default().labels(&format!("batch.kubernetes.io/job-name={job}"));
        delete_selected::<Pod>(cluster, runner, &its_pods).await?;
    }
    Ok(())
}

/// Returns their names.
async fn delete_selected<K: Object>(
    cluster: &Cluster,
    runner: &impl Object,
    selector: &ListParams,
) -> kube::Result<Vec<String>> {
    let api = cluster.api::<K>(runner.namespace_str());
    let promptly =
        DeleteParams::background().grace_period(SHORT_GRACE.as_secs().try_into().unwrap_or_default());
    let names: Vec<_> =
        api.list_metadata(selector).await?.into_iter().filter_map(|it| it.metadata.name).collect();
    for name in &names {
        api.delete_opt(name, &promptly).await?;
    }
    Ok(names)
}
