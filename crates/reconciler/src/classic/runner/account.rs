//! The rights with which the container hooks run a job's containers as pods.

use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{RoleBinding, RoleRef, Subject};
use kube::Api;
use kube::api::{ObjectMeta, PostParams};
use paddock_api::{Problem, Reason, Runner};
use paddock_engine::naming;
use serde::Serialize;

use crate::cluster::{Object, code};
use crate::context::Context;
use crate::pod::refusal;

pub fn require_container_mode_role(context: &Context) -> Result<&str, Problem> {
    context.settings.classic.container_mode_role.as_deref().ok_or_else(|| {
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
pub async fn provide(context: &Context, runner: &Runner) -> Result<(), Problem> {
    let role = require_container_mode_role(context)?;
    let metadata = ObjectMeta {
        name: Some(name(runner)),
        namespace: runner.metadata.namespace.clone(),
        owner_references: runner.as_owner(),
        ..ObjectMeta::default()
    };
    create(context, &ServiceAccount { metadata: metadata.clone(), ..ServiceAccount::default() }).await?;

    let account = Subject {
        kind: "ServiceAccount".into(),
        name: name(runner),
        namespace: runner.metadata.namespace.clone(),
        api_group: None,
    };
    let role_ref = RoleRef { kind: "ClusterRole".into(), name: role.into(), ..RoleRef::default() };
    create(context, &RoleBinding { metadata, role_ref, subjects: Some(vec![account]) }).await
}

async fn create<K: Object + Serialize>(context: &Context, object: &K) -> Result<(), Problem> {
    let api = Api::<K>::namespaced(context.client.clone(), object.namespace_str());
    match api.create(&PostParams::default(), object).await {
        Err(error) if code(&error) != Some(409) => Err(refusal(&K::kind(&()), &error)),
        _ => Ok(()),
    }
}
