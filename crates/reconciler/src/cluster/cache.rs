//! A cache that is fed by a watch and by the replies to our own writes, whichever is newer.
//!
//! kube's own store lags behind our writes, and a pool that counts from it overshoots.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Key, Object};

/// Longer than any call's deadline, so that a late reply cannot bring a deleted object back.
const REMEMBER_DELETIONS_FOR: Duration = Duration::from_mins(2);

pub struct Cache<K> {
    entries: HashMap<Key, Entry<K>>,
    /// By the UID of the controlling owner.
    children: HashMap<String, HashSet<Key>>,
    deleted: HashSet<String>,
    deletions: VecDeque<(Instant, String)>,
    /// Counts what was stored, which orders entries against the start of a listing.
    stored: u64,
}

struct Entry<K> {
    object: Arc<K>,
    stored: u64,
}

/// The moment at which a listing began.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listing(u64);

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            children: HashMap::new(),
            deleted: HashSet::new(),
            deletions: VecDeque::new(),
            stored: 0,
        }
    }
}

impl<K: Object> Cache<K> {
    pub fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.entries.get(key).map(|entry| Arc::clone(&entry.object))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<K>> {
        self.entries.values().map(|entry| &entry.object)
    }

    pub fn owned_by(&self, owner_uid: &str) -> Vec<Arc<K>> {
        self.children.get(owner_uid).into_iter().flatten().filter_map(|key| self.get(key)).collect()
    }

    /// Stores the object unless a newer version, or its deletion, has been seen.
    pub fn put(&mut self, object: Arc<K>) {
        let held = self.entries.get(&object.key()).and_then(|entry| version(&*entry.object));
        if held.zip(version(&*object)).is_none_or(|(held, offered)| held <= offered) {
            self.replace(object);
        }
    }

    pub fn remove(&mut self, object: &K) {
        if self.entries.get(&object.key()).is_some_and(|entry| entry.object.uid_str() == object.uid_str()) {
            self.take(&object.key());
        }
        let now = Instant::now();
        while let Some((_, uid)) = self.deletions.pop_front_if(|(at, _)| now - *at > REMEMBER_DELETIONS_FOR) {
            self.deleted.remove(&uid);
        }
        if self.deleted.insert(object.uid_str().to_owned()) {
            self.deletions.push_back((now, object.uid_str().to_owned()));
        }
    }

    pub fn begin_listing(&self) -> Listing {
        Listing(self.stored)
    }

    /// A listing outranks all that came before it, even with a lower version: etcd may have been restored.
    pub fn put_listed(&mut self, object: Arc<K>, listing: Listing) {
        match self.entries.get(&object.key()) {
            Some(entry) if entry.stored <= listing.0 => self.replace(object),
            _ => self.put(object),
        }
    }

    /// Removes and returns what the listing of `namespace` (or of all) did not hold.
    pub fn end_listing(&mut self, listing: Listing, namespace: Option<&str>) -> Vec<Arc<K>> {
        let vanished: Vec<_> = (self.entries.iter())
            .filter(|(key, entry)| {
                entry.stored <= listing.0 && namespace.is_none_or(|it| it == key.namespace)
            })
            .map(|(key, _)| key.clone())
            .collect();
        vanished.iter().filter_map(|key| self.take(key)).collect()
    }

    fn replace(&mut self, object: Arc<K>) {
        if self.deleted.contains(object.uid_str()) {
            return;
        }
        let key = object.key();
        self.take(&key);
        if let Some(owner) = object.owner() {
            self.children.entry(owner.uid.clone()).or_default().insert(key.clone());
        }
        self.stored += 1;
        self.entries.insert(key, Entry { object, stored: self.stored });
    }

    fn take(&mut self, key: &Key) -> Option<Arc<K>> {
        let object = self.entries.remove(key)?.object;
        if let Some(owner) = object.owner()
            && let Some(siblings) = self.children.get_mut(&owner.uid)
            && siblings.remove(key)
            && siblings.is_empty()
        {
            self.children.remove(&owner.uid);
        }
        Some(object)
    }
}

fn version(object: &impl Object) -> Option<u128> {
    object.meta().resource_version.as_ref()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::json;

    use super::*;

    fn object(name: &str, uid: &str, version: u32) -> Arc<ConfigMap> {
        let owner =
            json!({ "apiVersion": "v1", "kind": "Pool", "name": "p", "uid": "pool", "controller": true });
        let metadata = json!({
            "namespace": "ci", "name": name, "uid": uid,
            "resourceVersion": version.to_string(), "ownerReferences": [owner],
        });
        serde_json::from_value(json!({ "metadata": metadata })).unwrap()
    }

    fn contents(cache: &Cache<ConfigMap>) -> Vec<String> {
        let line = |it: &Arc<ConfigMap>| format!("{}@{}", it.uid_str(), version(&**it).unwrap());
        let mut lines: Vec<_> = cache.owned_by("pool").iter().map(line).collect();
        lines.sort();
        assert_eq!(lines.len(), cache.all().count());
        lines
    }

    #[test]
    fn a_late_event_does_not_undo_our_own_write() {
        let mut cache = Cache::default();
        cache.put(object("a", "a1", 10));
        cache.put(object("a", "a1", 9));
        assert_eq!(contents(&cache), ["a1@10"]);
    }

    #[test]
    fn a_late_reply_does_not_bring_a_deleted_object_back() {
        let mut cache = Cache::default();
        cache.remove(&*object("a", "a1", 11));
        cache.put(object("a", "a1", 10));
        assert!(contents(&cache).is_empty());
    }

    #[test]
    fn a_late_deletion_spares_a_successor_of_the_same_name() {
        let mut cache = Cache::default();
        cache.put(object("a", "a2", 12));
        cache.remove(&*object("a", "a1", 11));
        assert_eq!(contents(&cache), ["a2@12"]);
    }

    #[test]
    fn a_listing_replaces_what_came_before_it_and_keeps_writes_made_meanwhile() {
        let mut cache = Cache::default();
        cache.put(object("restored", "r", 50));
        cache.put(object("vanished", "v", 51));

        let listing = cache.begin_listing();
        cache.put(object("created", "c", 8));
        cache.put(object("patched", "p", 9));
        cache.put_listed(object("patched", "p", 7), listing);
        cache.put_listed(object("restored", "r", 5), listing);

        assert!(cache.end_listing(listing, Some("another")).is_empty());
        assert_eq!(cache.end_listing(listing, None), [object("vanished", "v", 51)]);
        assert_eq!(contents(&cache), ["c@8", "p@9", "r@5"]);
    }
}
