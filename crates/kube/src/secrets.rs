//! The Secrets that the controller makes. They are never cached, so no watch holds their data.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, Client, ResourceExt};
use paddock_api::names::label;
use paddock_api::{ExtraMetadata, Problem};
use serde_json::json;

use super::{Object, OrProblem, code, is_name, update};

pub fn new<'a>(
    name: &str,
    owner: &impl Object,
    metadata: ExtraMetadata,
    data: impl IntoIterator<Item = (&'a str, Vec<u8>)>,
) -> Secret {
    Secret {
        metadata: ObjectMeta {
            name: Some(name.into()),
            namespace: Some(owner.namespace_str().into()),
            labels: Some(metadata.labels).filter(|it| !it.is_empty()),
            annotations: Some(metadata.annotations).filter(|it| !it.is_empty()),
            owner_references: owner.as_owner(),
            ..ObjectMeta::default()
        },
        data: Some(data.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value))).collect()),
        ..Secret::default()
    }
}

pub fn data(secret: Secret) -> BTreeMap<String, Vec<u8>> {
    secret.data.unwrap_or_default().into_iter().map(|(key, value)| (key, value.0)).collect()
}

pub fn api(client: &Client, namespace: &str) -> Api<Secret> {
    Api::namespaced(client.clone(), namespace)
}

/// `name` comes from a user, so it may be anything.
pub async fn find(client: &Client, namespace: &str, name: &str) -> Result<Option<Secret>, Problem> {
    if !is_name(name) {
        return Ok(None);
    }
    api(client, namespace).get_opt(name).await.or_problem(&format!("read Secret {namespace}/{name}"))
}

/// Creates the Secret, or brings it up to date. It writes nothing if there is no difference.
pub async fn apply(client: &Client, wanted: &Secret) -> kube::Result<()> {
    let api = api(client, wanted.namespace_str());
    let Some(stored) = api.get_opt(wanted.name_str()).await? else {
        return api.create(&PostParams::default(), wanted).await.map(drop);
    };
    if let Some(patch) = update(&stored, wanted, "data", |secret| json!(secret.data)) {
        api.patch_metadata(wanted.name_str(), &PatchParams::default(), &Patch::Merge(patch)).await?;
    }
    Ok(())
}

/// Like [`apply`], but asks nothing while `wanted` equals what was `applied` last.
pub async fn apply_once(client: &Client, wanted: Secret, applied: &mut Option<Secret>) -> kube::Result<()> {
    if applied.as_ref() != Some(&wanted) {
        apply(client, &wanted).await?;
        *applied = Some(wanted);
    }
    Ok(())
}

/// For a Secret that has the name which `owner` would give it. A restore from a backup leaves a runner's without an owner.
pub fn belongs_to(secret: &impl Object, owner: &impl Object) -> bool {
    let is_a_runners =
        [label::JIT_CONFIG, label::REGISTRATION_TOKEN].iter().any(|it| secret.labels().contains_key(*it));
    secret.is_owned_by(owner) || secret.owner().is_none() && is_a_runners
}

/// Deletes the Secret of this name if it belongs to `owner`. The garbage collector would, but slowly.
pub async fn delete_owned(client: &Client, name: &str, owner: &impl Object) -> kube::Result<()> {
    if !is_name(name) {
        return Ok(());
    }
    match api(client, owner.namespace_str()).get_metadata_opt(name).await? {
        Some(secret) if belongs_to(&secret, owner) => {
            delete(client, owner.namespace_str(), name, secret.uid_str()).await
        }
        _ => Ok(()),
    }
}

pub async fn delete(client: &Client, namespace: &str, name: &str, uid: &str) -> kube::Result<()> {
    let this_one = Preconditions { uid: Some(uid.into()), resource_version: None };
    match api(client, namespace).delete(name, &DeleteParams::default().preconditions(this_one)).await {
        Err(error) if matches!(code(&error), Some(404 | 409)) => Ok(()),
        outcome => outcome.map(drop),
    }
}
