//! The garbage collector.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, OwnerReference};
use kube::ResourceExt;
use kube::api::DynamicObject;

use super::error::Result;
use super::store::{Key, Store, Writer};
use super::writes::{FOREGROUND, ORPHAN, Part};

const COLLECTOR: Writer = Writer { user: "garbage-collector", dry_run: false };

#[derive(PartialEq, Eq)]
enum Owner {
    Present,
    /// It is being deleted in the foreground.
    Waiting,
    Gone,
}

impl Store {
    pub fn collect_garbage(&mut self) {
        while let Some(key) = self.unchecked.pop_front() {
            // This fails only if the object has gone, which leaves nothing to do.
            self.collect(&key).ok();
        }
    }

    fn collect(&mut self, key: &Key) -> Result<()> {
        let object = self.get(key)?;
        if is_finalizing(&object, ORPHAN) {
            for dependent in self.dependents_of(&object) {
                self.change(&dependent, |it| {
                    it.owner_references_mut()
                        .retain(|owner| Some(&owner.uid) != object.metadata.uid.as_ref());
                })?;
            }
            self.change(key, |it| it.finalizers_mut().retain(|name| name != ORPHAN))
        } else if is_finalizing(&object, FOREGROUND) {
            for dependent in self.dependents_of(&object) {
                self.follow_owners(&dependent)?;
            }
            if self.is_blocked(&object) {
                return Ok(());
            }
            self.change(key, |it| it.finalizers_mut().retain(|name| name != FOREGROUND))
        } else {
            self.follow_owners(key)
        }
    }

    /// Deletes an object that has no owner left. One that has only loses its references to the others.
    fn follow_owners(&mut self, key: &Key) -> Result<()> {
        let object = self.get(key)?;
        let owners = object.owner_references();
        if owners.is_empty() || object.metadata.deletion_timestamp.is_some() {
            return Ok(());
        }
        let present: Vec<_> =
            owners.iter().filter(|it| self.owner(key, it) == Owner::Present).cloned().collect();
        if present.len() == owners.len() {
            return Ok(());
        }
        if !present.is_empty() {
            return self.change(key, |it| it.metadata.owner_references = Some(present));
        }
        let is_awaited = owners.iter().any(|it| self.owner(key, it) == Owner::Waiting);
        let has = |finalizer| object.finalizers().iter().any(|it| it == finalizer);
        let policy = if (is_awaited && !self.dependents_of(&object).is_empty()) || has(FOREGROUND) {
            "Foreground"
        } else if has(ORPHAN) {
            "Orphan"
        } else {
            "Background"
        };
        let options = DeleteOptions { propagation_policy: Some(policy.into()), ..DeleteOptions::default() };
        self.delete(COLLECTOR, key, &options).map(drop)
    }

    fn owner(&self, dependent: &Key, reference: &OwnerReference) -> Owner {
        // The real collector deletes nothing for an owner whose kind it does not know.
        let Some(key) = self.owner_key(dependent, &reference.kind, &reference.name) else {
            return Owner::Present;
        };
        match self.get(&key).ok().filter(|it| it.metadata.uid.as_ref() == Some(&reference.uid)) {
            Some(owner) if is_finalizing(&owner, FOREGROUND) => Owner::Waiting,
            Some(_) => Owner::Present,
            None => Owner::Gone,
        }
    }

    fn is_blocked(&self, owner: &DynamicObject) -> bool {
        let blocks = |it: &OwnerReference| {
            Some(&it.uid) == owner.metadata.uid.as_ref() && it.block_owner_deletion == Some(true)
        };
        let dependents = self.dependents_of(owner);
        dependents.iter().flat_map(|key| self.get(key)).any(|it| it.owner_references().iter().any(blocks))
    }

    fn change(&mut self, key: &Key, change: impl FnOnce(&mut DynamicObject)) -> Result<()> {
        let mut object = DynamicObject::clone(&*self.get(key)?);
        change(&mut object);
        self.update(COLLECTOR, key, Part::All, object).map(drop)
    }
}

fn is_finalizing(object: &DynamicObject, finalizer: &str) -> bool {
    object.metadata.deletion_timestamp.is_some() && object.finalizers().iter().any(|it| it == finalizer)
}
