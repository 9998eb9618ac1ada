//! Creates a runner's Secret and pod. Both have the runner's name, so creating them twice makes one of each.

use k8s_openapi::api::core::v1::Secret;
use kube::api::PostParams;
use paddock_api::{Problem, Reason};
use serde_json::Value;

use super::{RunnerKind, labels};
use crate::cluster::{Object, OrProblem, code, secrets};
use crate::context::Context;
use crate::pod::refusal;

/// Replaces what an earlier attempt stored, and returns the Secret's UID.
pub async fn create_secret(
    context: &Context,
    runner: &impl Object,
    secret: &Secret,
) -> Result<String, Problem> {
    let stored = match secrets::api(&context.client, runner.namespace_str())
        .create(&PostParams::default(), secret)
        .await
    {
        Err(error) if code(&error) == Some(409) => {
            let earlier =
                existing_secret(context, runner).await?.ok_or_else(|| name_taken("Secret", runner))?;
            secrets::apply(&context.client, secret).await.map(|()| earlier)
        }
        created => created,
    };
    stored.map(|secret| secret.uid_str().to_owned()).map_err(|error| refusal("Secret", &error))
}

pub async fn existing_secret(context: &Context, runner: &impl Object) -> Result<Option<Secret>, Problem> {
    let secret = secrets::api(&context.client, runner.namespace_str()).get_opt(runner.name_str()).await;
    Ok(secret.or_problem("read a runner's Secret")?.filter(|secret| secret.is_owned_by(runner)))
}

pub async fn create_pod<K: RunnerKind>(
    context: &Context,
    runner: &K,
    mut manifest: Value,
) -> Result<(), Problem> {
    let fleet = K::fleet(context);
    fleet.tethers.tie(&context.client, runner, &mut manifest).await?;
    labels::mark_new_pod(context, runner, &mut manifest);
    let pod = fleet.pods.create(&runner.key(), &manifest).await.map_err(|error| refusal("pod", &error))?;
    if pod.belongs_to(runner) { Ok(()) } else { Err(name_taken("pod", runner)) }
}

pub fn name_taken(kind: &str, runner: &impl Object) -> Problem {
    let message = format!("A {kind} named {} exists and is not this runner's. Delete it.", runner.key());
    Problem::new(Reason::PodRefused, message)
}
