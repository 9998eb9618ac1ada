//! Deletes what a runner leaves in the cluster once its pod is gone.

use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Api;
use kube::api::{DeleteParams, ListParams};
use paddock_api::names::label;
use paddock_api::{EphemeralRunner, Problem, Reason};
use paddock_engine::pod::SHORT_GRACE;

use crate::cluster::{Object, OrProblem, secrets};
use crate::context::Context;
use crate::pod::Template;

pub async fn delete_leftovers(
    context: &Context,
    runner: &EphemeralRunner,
    secret_uid: Option<&str>,
) -> Result<(), Problem> {
    let (client, namespace, name) = (&context.client, runner.namespace_str(), runner.name_str());
    let delete_all = async {
        match secret_uid {
            Some(uid) => secrets::delete(client, namespace, name, uid).await?,
            None => secrets::delete_owned(client, name, runner).await?,
        }
        if Template::of(&runner.spec).is_ok_and(|it| it.has_env("ACTIONS_RUNNER_CONTAINER_HOOKS")) {
            delete_made_by_container_hooks::<Pod>(context, runner).await?;
            delete_made_by_container_hooks::<Secret>(context, runner).await?;
        }
        Ok(())
    };
    match delete_all.await.or_problem("delete what a runner left") {
        // Our rights go when a namespace is deleted, and waiting for them would hold it for ever.
        Err(problem) if problem.reason == Reason::MissingRight => {
            context.report(&runner.key(), &problem);
            Ok(())
        }
        outcome => outcome,
    }
}

/// The hooks delete a job's pods and Secrets themselves, unless the runner dies first.
async fn delete_made_by_container_hooks<K: Object>(
    context: &Context,
    runner: &EphemeralRunner,
) -> kube::Result<()> {
    let api = Api::<K>::namespaced(context.client.clone(), runner.namespace_str());
    let made_for_runner =
        ListParams::default().labels(&format!("{}={}", label::RUNNER_POD, runner.name_str()));
    let promptly = DeleteParams::default().grace_period(SHORT_GRACE.as_secs().try_into().unwrap_or_default());
    for object in api.list_metadata(&made_for_runner).await? {
        api.delete_opt(object.metadata.name.as_deref().unwrap_or_default(), &promptly).await?;
    }
    Ok(())
}
