//! From a pod to the runner that controls it, and the write to that runner's status.

mod classic;
mod ephemeral;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use paddock_api::{EphemeralRunner, Lenient};
use paddock_kube::Object;
use paddock_service::tokens::PodIdentity;
use serde_json::{Value, json};

use crate::refusal::Refusal;
use crate::report::Report;

/// The controller and the listener write the same status, each a few times in a runner's life.
const MAX_CONFLICTS: usize = 5;

#[derive(Clone, Copy)]
pub(crate) enum Recorded {
    Now,
    Before,
}

/// A kind of runner whose status can hold a hook's report.
trait Runner: Object {
    /// The UID of the runner's pod, once the controller has recorded it.
    fn pod_uid(&self) -> Option<&str>;

    /// A merge patch for the status, or nothing if the report is no news.
    fn status_patch(&self, report: &Report) -> Option<Value>;
}

pub(crate) async fn record(client: &Client, pod: &PodIdentity, report: &Report) -> Result<Recorded, Refusal> {
    let owner = controller_of(client, pod).await?;
    if is::<EphemeralRunner>(&owner) {
        write::<EphemeralRunner>(client, pod, &owner, report).await
    } else if is::<paddock_api::Runner>(&owner) {
        write::<paddock_api::Runner>(client, pod, &owner, report).await
    } else {
        Err(Refusal::NotARunner)
    }
}

async fn controller_of(client: &Client, pod: &PodIdentity) -> Result<OwnerReference, Refusal> {
    let pods = Api::<Pod>::namespaced(client.clone(), &pod.namespace);
    let live =
        pods.get_metadata_opt(&pod.name).await.map_err(|error| Refusal::kubernetes("read a pod", &error))?;
    let live = live.filter(|live| live.uid_str() == pod.uid).ok_or(Refusal::PodGone)?;
    // Whoever can create a pod can give it any owner, but cannot give it the name of the runner's own pod.
    live.owner().filter(|owner| owner.name == pod.name).cloned().ok_or(Refusal::NotARunner)
}

fn is<R: Runner>(owner: &OwnerReference) -> bool {
    owner.api_version == R::api_version(&()) && owner.kind == R::kind(&())
}

async fn write<R: Runner>(
    client: &Client,
    pod: &PodIdentity,
    owner: &OwnerReference,
    report: &Report,
) -> Result<Recorded, Refusal> {
    let runners = Api::<Lenient<R>>::namespaced(client.clone(), &pod.namespace);
    let mut conflicts = 0;
    loop {
        let runner = runners.get_opt(&owner.name).await;
        let runner = runner
            .map_err(|error| Refusal::kubernetes("read a runner", &error))?
            .map(|runner| runner.0)
            .filter(|runner| runner.uid_str() == owner.uid)
            .filter(|runner| runner.pod_uid().is_none_or(|uid| uid == pod.uid))
            .ok_or(Refusal::NotARunner)?;
        let Some(status) = runner.status_patch(report) else {
            return Ok(Recorded::Before);
        };

        // The version ties the write to what was checked: this very runner, as yet without GitHub's word.
        let patch = json!({"metadata": {"resourceVersion": runner.resource_version()}, "status": status});
        match runners.patch_status(&owner.name, &PatchParams::default(), &Patch::Merge(patch)).await {
            Ok(_) => return Ok(Recorded::Now),
            Err(kube::Error::Api(status)) if status.is_conflict() && conflicts < MAX_CONFLICTS => {
                conflicts += 1;
            }
            Err(kube::Error::Api(status)) if status.is_not_found() => return Err(Refusal::NotARunner),
            Err(error) => return Err(Refusal::kubernetes("write a runner's status", &error)),
        }
    }
}
