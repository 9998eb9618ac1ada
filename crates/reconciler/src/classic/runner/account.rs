//! The rights with which the container hooks run a job's containers as pods.
//!
//! The account must exist before the pod, and outlast a foreground deletion of the runner. So an empty Secret owns
//! the account and its binding, and gets the pod as a second owner.

use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{Role, RoleBinding, RoleRef, Subject};
use kube::api::{ApiResource, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, Resource, ResourceExt};
use paddock_api::{ExtraMetadata, Problem, Reason, Runner};
use paddock_engine::naming;
use paddock_kube::{Object, OrProblem, code, secrets};
use paddock_pod::{RunnerPod, refusal};
use serde::Serialize;
use serde_json::{Value, json};

use crate::classic::blueprint;
use crate::classic::set_of;
use crate::cluster::Cluster;

pub fn require_container_mode_role(cluster: &Cluster) -> Result<&str, Problem> {
    cluster.settings.classic.container_mode_role.as_deref().ok_or_else(|| {
        let message = "containerMode kubernetes needs a ServiceAccount that may create pods. Name one in \
                       serviceAccountName, or set classic.allowKubernetesMode in Paddock's chart.";
        Problem::new(Reason::MissingRight, message)
    })
}

/// Never that of an account that exists already, which would then gain the rights.
pub fn name(runner: &Runner) -> String {
    naming::distinct(runner.name_str(), runner.uid_str())
}

/// Creates the runner's ServiceAccount and its binding.
pub async fn provide(cluster: &Cluster, runner: &Runner) -> Result<(), Problem> {
    let role = require_container_mode_role(cluster)?;
    let owner = secrets::new(&name(runner), runner, ExtraMetadata::default(), []);
    create(cluster, &owner).await?;
    let owner = secrets::api(&cluster.client, runner.namespace_str()).get_metadata(owner.name_str()).await;
    let owner = owner.or_problem("read the Secret that owns a runner's account")?;
    let metadata = ObjectMeta {
        name: Some(name(runner)),
        namespace: runner.metadata.namespace.clone(),
        owner_references: owner.owner_ref(&()).map(|it| vec![it]),
        ..ObjectMeta::default()
    };
    create(cluster, &ServiceAccount { metadata: metadata.clone(), ..ServiceAccount::default() }).await?;

    let account = Subject {
        kind: "ServiceAccount".into(),
        name: name(runner),
        namespace: runner.metadata.namespace.clone(),
        api_group: None,
    };
    let role_ref = RoleRef { kind: "ClusterRole".into(), name: role.into(), ..RoleRef::default() };
    create(cluster, &RoleBinding { metadata, role_ref, subjects: Some(vec![account]) }).await
}

/// Makes the account last as long as the pod.
pub async fn guard(cluster: &Cluster, runner: &Runner, pod: &RunnerPod) -> Result<(), Problem> {
    let set = set_of(cluster, runner);
    if !blueprint(cluster, runner, set.as_deref()).needs_service_account() {
        return Ok(());
    }
    let patch = Patch::Strategic(json!({ "metadata": { "ownerReferences": [pod.owner_ref(&())] } }));
    let secrets = secrets::api(&cluster.client, runner.namespace_str());
    let outcome = match secrets.patch_metadata(&name(runner), &PatchParams::default(), &patch).await {
        Err(error) if code(&error) == Some(404) => tie_directly(cluster, runner, &patch).await,
        outcome => outcome.map(drop),
    };
    outcome.or_problem("guard a runner's account against a foreground deletion")
}

/// For an account that the runner itself owns, like ARC's, which has the runner's name and a Role of its own.
/// RBAC's escalation check passes a change of owners alone.
async fn tie_directly(cluster: &Cluster, runner: &Runner, patch: &Patch<Value>) -> kube::Result<()> {
    if cluster.settings.classic.container_mode_role.is_none() {
        return Ok(());
    }
    for kind in [
        ApiResource::erase::<ServiceAccount>(&()),
        ApiResource::erase::<Role>(&()),
        ApiResource::erase::<RoleBinding>(&()),
    ] {
        let api =
            Api::<DynamicObject>::namespaced_with(cluster.client.clone(), runner.namespace_str(), &kind);
        for name in [runner.name_any(), name(runner)] {
            let stored = api.get_metadata_opt(&name).await?;
            if stored.is_some_and(|it| it.owner_references().iter().any(|it| it.uid == runner.uid_str())) {
                api.patch_metadata(&name, &PatchParams::default(), patch).await?;
            }
        }
    }
    Ok(())
}

async fn create<K: Object + Serialize>(cluster: &Cluster, object: &K) -> Result<(), Problem> {
    let api = cluster.api::<K>(object.namespace_str());
    match api.create(&PostParams::default(), object).await {
        Err(error) if code(&error) != Some(409) => Err(refusal(&K::kind(&()), &error)),
        _ => Ok(()),
    }
}
