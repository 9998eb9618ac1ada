//! The objects, and the log of writes from which watches and later pages of a list are served.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use tokio::time::Instant;

use super::error::{Error, Result};
use super::kinds::Kind;

pub(super) type Object = Arc<DynamicObject>;

/// Where an object is stored. The namespace is empty for a kind that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Such as `pods`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(resource: &str, namespace: &str, name: &str) -> Self {
        Self { resource: resource.into(), namespace: namespace.into(), name: name.into() }
    }
}

/// One stored change. A request that changes nothing makes none.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub version: usize,
    /// The time since the epoch.
    pub at: Duration,
    /// A client's name, `garbage-collector`, or empty for direct access.
    pub user: String,
    pub key: Key,
    /// `None` for a creation.
    pub before: Option<Arc<DynamicObject>>,
    /// `None` for a removal.
    pub after: Option<Arc<DynamicObject>>,
}

/// Who writes, and whether it is only a trial.
#[derive(Clone, Copy, Default)]
pub(super) struct Writer<'a> {
    pub user: &'a str,
    pub dry_run: bool,
}

pub(super) struct Store {
    pub kinds: BTreeMap<String, Kind>,
    pub random: fastrand::Rng,
    pub started: Instant,
    /// Nothing can be read as of an earlier version.
    pub compacted: usize,
    /// The objects that the garbage collector has yet to look at.
    pub unchecked: VecDeque<Key>,
    epoch: Timestamp,
    objects: BTreeMap<Key, Object>,
    writes: Vec<Write>,
    /// By the owner's UID.
    dependents: BTreeMap<String, BTreeSet<Key>>,
}

impl Store {
    pub fn new(kinds: BTreeMap<String, Kind>, seed: u64, epoch: Timestamp) -> Self {
        Self {
            kinds,
            random: fastrand::Rng::with_seed(seed),
            started: Instant::now(),
            compacted: 0,
            unchecked: VecDeque::new(),
            epoch,
            objects: BTreeMap::new(),
            writes: Vec::new(),
            dependents: BTreeMap::new(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.epoch.checked_add(self.started.elapsed()).unwrap_or(Timestamp::MAX)
    }

    /// It starts at 1, because to a client version 0 means any version.
    pub fn version(&self) -> usize {
        self.writes.len() + 1
    }

    pub fn kind(&self, resource: &str) -> Result<Kind> {
        self.kinds.get(resource).cloned().ok_or_else(|| Error::new(404, format!("{resource} are not served")))
    }

    pub fn get(&self, key: &Key) -> Result<Object> {
        let missing = || Error::new(404, format!("{} \"{}\" not found", key.resource, key.name));
        self.objects.get(key).cloned().ok_or_else(missing)
    }

    pub fn all(&self, resource: &str) -> impl Iterator<Item = (&Key, &Object)> {
        self.objects.range(Key::new(resource, "", "")..).take_while(move |(key, _)| key.resource == resource)
    }

    /// The objects of a kind as they were at `version`.
    pub fn all_as_of(&self, resource: &str, version: usize) -> Result<BTreeMap<&Key, &Object>> {
        self.check_kept(version)?;
        let mut objects: BTreeMap<_, _> = self.all(resource).collect();
        for write in self.writes_after(version).iter().rev().filter(|it| it.key.resource == resource) {
            match &write.before {
                Some(before) => objects.insert(&write.key, before),
                None => objects.remove(&write.key),
            };
        }
        Ok(objects)
    }

    pub fn check_kept(&self, version: usize) -> Result<()> {
        if version < self.compacted {
            return Err(Error::new(410, format!("too old resource version: {version} ({})", self.compacted)));
        }
        Ok(())
    }

    pub fn writes_after(&self, version: usize) -> &[Write] {
        self.writes.get(version.saturating_sub(1)..).unwrap_or_default()
    }

    pub fn dependents_of(&self, owner: &DynamicObject) -> Vec<Key> {
        owner.uid().and_then(|uid| self.dependents.get(&uid)).into_iter().flatten().cloned().collect()
    }

    /// `None` if the owner's kind is not served.
    pub fn owner_key(&self, dependent: &Key, kind: &str, name: &str) -> Option<Key> {
        let (resource, _) = self.kinds.iter().find(|(_, it)| it.types.kind == kind)?;
        let cluster_wide = Key::new(resource, "", name);
        let is_cluster_wide = self.objects.contains_key(&cluster_wide);
        Some(if is_cluster_wide { cluster_wide } else { Key::new(resource, &dependent.namespace, name) })
    }

    /// Stores the object under a new version, unless it is the same as before.
    pub fn put(&mut self, writer: Writer, key: &Key, mut object: DynamicObject) -> Object {
        if writer.dry_run || self.objects.get(key).is_some_and(|stored| **stored == object) {
            return Arc::new(object);
        }
        object.metadata.resource_version = Some((self.version() + 1).to_string());
        let object = Arc::new(object);
        let before = self.objects.insert(key.clone(), object.clone());
        self.record(writer, key, before, Some(object.clone()));
        object
    }

    pub fn remove(&mut self, writer: Writer, key: &Key) {
        if !writer.dry_run {
            let before = self.objects.remove(key);
            self.record(writer, key, before, None);
        }
    }

    fn record(&mut self, writer: Writer, key: &Key, before: Option<Object>, after: Option<Object>) {
        for owner in before.iter().flat_map(|it| it.owner_references()) {
            self.dependents.entry(owner.uid.clone()).or_default().remove(key);
            self.unchecked.extend(self.owner_key(key, &owner.kind, &owner.name));
        }
        for owner in after.iter().flat_map(|it| it.owner_references()) {
            self.dependents.entry(owner.uid.clone()).or_default().insert(key.clone());
        }
        if let (Some(removed), None) = (&before, &after) {
            self.unchecked.extend(self.dependents_of(removed));
        }
        self.unchecked.push_back(key.clone());
        let (version, at, user) = (self.version() + 1, self.started.elapsed(), writer.user.to_owned());
        self.writes.push(Write { version, at, user, key: key.clone(), before, after });
    }
}
