//! Reading and writing Kubernetes objects. Nothing here knows what a runner is.

mod batch;
mod cache;
mod dry_run;
mod error;
mod merge_patch;
mod pages;
mod queue;
mod recent;
pub mod secrets;
mod store;

use std::fmt;

pub use batch::each;
pub use dry_run::dry_run;
pub use error::{OrProblem, code, is_refusal, is_webhook_down, problem};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Resource;
pub use merge_patch::{diff, update, without_nulls};
pub use pages::list_in_pages;
pub use queue::{Gate, Queue, Wakeups};
pub use recent::Recent;
use serde::de::DeserializeOwned;
pub use store::{Precondition, Store};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, derive_more::Display)]
#[display("{namespace}/{name}")]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

/// Whether a user's text is safe to use as a name. Names go into URLs, where `../` would leave the namespace.
pub fn is_name(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.';
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(allowed)
}

/// A namespaced object that the API server has stored, and that therefore has a name and a UID.
pub trait Object:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + DeserializeOwned
    + fmt::Debug
    + Send
    + Sync
    + 'static
{
    fn name_str(&self) -> &str {
        self.meta().name.as_deref().unwrap_or_default()
    }

    fn namespace_str(&self) -> &str {
        self.meta().namespace.as_deref().unwrap_or_default()
    }

    fn uid_str(&self) -> &str {
        self.meta().uid.as_deref().unwrap_or_default()
    }

    fn key(&self) -> Key {
        Key::new(self.namespace_str(), self.name_str())
    }

    fn is_deleted(&self) -> bool {
        self.meta().deletion_timestamp.is_some()
    }

    fn annotation(&self, name: &str) -> Option<&str> {
        self.meta().annotations.as_ref()?.get(name).map(String::as_str)
    }

    /// The object that controls this one.
    fn owner(&self) -> Option<&OwnerReference> {
        self.meta().owner_references.as_ref()?.iter().find(|it| it.controller == Some(true))
    }

    fn owner_key(&self) -> Option<Key> {
        self.owner().map(|owner| Key::new(self.namespace_str(), &owner.name))
    }

    fn owner_reference(&self) -> Option<ObjectReference> {
        let OwnerReference { api_version, kind, name, uid, .. } = self.owner()?.clone();
        Some(ObjectReference {
            api_version: Some(api_version),
            kind: Some(kind),
            name: Some(name),
            uid: Some(uid),
            namespace: Some(self.namespace_str().into()),
            ..ObjectReference::default()
        })
    }

    fn is_owned_by(&self, owner: &impl Object) -> bool {
        self.owner().is_some_and(|it| it.uid == owner.uid_str())
    }

    /// The owner references of a child. Setting them takes `update` on this kind's `finalizers`.
    fn as_owner(&self) -> Option<Vec<OwnerReference>> {
        let owner = self.controller_owner_ref(&())?;
        Some(vec![OwnerReference { block_owner_deletion: Some(true), ..owner }])
    }
}

impl<K> Object for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + DeserializeOwned
        + fmt::Debug
        + Send
        + Sync
        + 'static
{
}
