//! A cache that is fed by a watch and by the replies to our own writes, whichever is newer.
//!
//! kube's own store lags behind our writes, and a pool that counts from it overshoots.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Key, Object};

/// Longer than any call's deadline, so that a late reply cannot bring a deleted object back.
const REMEMBER_DELETIONS_FOR: Duration = Duration::from_mins(2);

pub struct Cache<K> {
    /// In order, so that a namespace is a range, and the same objects are always read in the same order.
    entries: BTreeMap<Key, Entry<K>>,
    /// By the UID of the controlling owner, or without one by the namespace.
    children: HashMap<String, BTreeSet<Key>>,
    /// By UID, the last version that must not come back.
    deleted: HashMap<String, u128>,
    deletions: VecDeque<(Instant, String)>,
    /// Counts what was stored, which orders entries against the start of a listing.
    stored: u64,
}

struct Entry<K> {
    object: Arc<K>,
    stored: u64,
}

/// A listing that is under way.
#[derive(Debug, Default)]
pub struct Listing {
    began_at: u64,
    keys: HashSet<Key>,
}

/// What the cache held and a listing did not.
pub struct Unlisted<K> {
    /// These have been removed.
    pub vanished: Vec<Arc<K>>,
    /// These were written during the listing, and are either newer than it or gone.
    pub written: Vec<Arc<K>>,
}

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Self {
            entries: BTreeMap::new(),
            children: HashMap::new(),
            deleted: HashMap::new(),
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

    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = &Arc<K>> {
        let from_its_start = self.entries.range(Key::new(namespace, "")..);
        from_its_start.take_while(move |(key, _)| key.namespace == namespace).map(|(_, entry)| &entry.object)
    }

    pub fn owned_by(&self, owner_uid: &str) -> Vec<Arc<K>> {
        self.children.get(owner_uid).into_iter().flatten().filter_map(|key| self.get(key)).collect()
    }

    pub fn ownerless_in(&self, namespace: &str) -> Vec<Arc<K>> {
        self.owned_by(&no_owner(namespace))
    }

    /// Stores the object unless a newer version, or its deletion, has been seen.
    pub fn put(&mut self, object: Arc<K>) {
        let held = self.entries.get(&object.key()).and_then(|entry| version(&*entry.object));
        if held.zip(version(&*object)).is_none_or(|(held, offered)| held <= offered) {
            self.replace(object);
        }
    }

    /// The version in which an object lost its label is that of its removal from the watch.
    pub fn put_polled(&mut self, object: Arc<K>) {
        if self.deleted.get(object.uid_str()).copied() == version(&*object) {
            self.deleted.remove(object.uid_str());
        }
        self.put(object);
    }

    /// For an object that is known to be gone for good.
    pub fn remove(&mut self, object: &K) {
        self.remove_up_to(object, u128::MAX);
    }

    /// For a watch's word, which is the same for an object that has only lost a label and may get it back.
    pub fn remove_as_of(&mut self, object: &K) {
        self.remove_up_to(object, version(object).unwrap_or(u128::MAX));
    }

    fn remove_up_to(&mut self, object: &K, last: u128) {
        let is_meant = |held: &K| held.uid_str() == object.uid_str() && version(held) <= Some(last);
        if self.entries.get(&object.key()).is_some_and(|entry| is_meant(&entry.object)) {
            self.take(&object.key());
        }
        let now = Instant::now();
        while let Some((_, uid)) = self.deletions.pop_front_if(|(at, _)| now - *at > REMEMBER_DELETIONS_FOR) {
            self.deleted.remove(&uid);
        }
        let known = self.deleted.entry(object.uid_str().to_owned()).or_insert_with_key(|uid| {
            self.deletions.push_back((now, uid.clone()));
            last
        });
        *known = last.max(*known);
    }

    pub fn begin_listing(&self) -> Listing {
        Listing { began_at: self.stored, keys: HashSet::new() }
    }

    /// A listing outranks all that came before it, even with a lower version: etcd may have been restored.
    pub fn put_listed(&mut self, object: Arc<K>, listing: &mut Listing) {
        listing.keys.insert(object.key());
        match self.entries.get(&object.key()) {
            Some(entry) if entry.stored <= listing.began_at => self.replace(object),
            _ => self.put(object),
        }
    }

    /// Ends the listing of `namespace`, or of all.
    pub fn end_listing(&mut self, listing: &Listing, namespace: Option<&str>) -> Unlisted<K> {
        let (vanished, written): (Vec<_>, Vec<_>) = (self.entries.iter())
            .filter(|(key, _)| namespace.is_none_or(|it| it == key.namespace))
            .map(|(key, entry)| (key.clone(), entry.stored <= listing.began_at))
            .filter(|(key, is_older)| *is_older || !listing.keys.contains(key))
            .partition(|(_, is_older)| *is_older);
        Unlisted {
            vanished: vanished.iter().filter_map(|(key, _)| self.take(key)).collect(),
            written: written.iter().filter_map(|(key, _)| self.get(key)).collect(),
        }
    }

    fn replace(&mut self, object: Arc<K>) {
        if self.deleted.get(object.uid_str()).is_some_and(|last| version(&*object) <= Some(*last)) {
            return;
        }
        let key = object.key();
        self.take(&key);
        self.children.entry(parent(&*object)).or_default().insert(key.clone());
        self.stored += 1;
        self.entries.insert(key, Entry { object, stored: self.stored });
    }

    fn take(&mut self, key: &Key) -> Option<Arc<K>> {
        let object = self.entries.remove(key)?.object;
        let parent = parent(&*object);
        if self.children.get_mut(&parent).is_some_and(|siblings| siblings.remove(key) && siblings.is_empty())
        {
            self.children.remove(&parent);
        }
        Some(object)
    }
}

fn parent(object: &impl Object) -> String {
    object.owner().map_or_else(|| no_owner(object.namespace_str()), |owner| owner.uid.clone())
}

fn no_owner(namespace: &str) -> String {
    format!("{namespace}/")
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
    fn a_namespace_is_read_in_order_and_without_its_neighbours() {
        let mut cache = Cache::<ConfigMap>::default();
        for (namespace, name) in [("ci-2", "a"), ("ci", "b"), ("c", "z"), ("ci", "a")] {
            let object = json!({ "metadata": { "namespace": namespace, "name": name } });
            cache.put(Arc::new(serde_json::from_value(object).unwrap()));
        }
        let keys: Vec<_> = cache.in_namespace("ci").map(|it| it.key().to_string()).collect();
        assert_eq!(keys, ["ci/a", "ci/b"]);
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
    fn an_object_that_has_left_the_watch_can_come_back() {
        let mut cache = Cache::default();
        cache.remove_as_of(&*object("a", "a1", 11));
        cache.put(object("a", "a1", 11));
        assert!(contents(&cache).is_empty());
        cache.put(object("a", "a1", 13));
        cache.remove_as_of(&*object("a", "a1", 12));
        assert_eq!(contents(&cache), ["a1@13"]);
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

        let mut listing = cache.begin_listing();
        cache.put(object("created", "c", 8));
        cache.put(object("patched", "p", 9));
        cache.put_listed(object("patched", "p", 7), &mut listing);
        cache.put_listed(object("restored", "r", 5), &mut listing);

        assert!(cache.end_listing(&listing, Some("another")).vanished.is_empty());
        let Unlisted { vanished, written } = cache.end_listing(&listing, None);
        assert_eq!((vanished, written), (vec![object("vanished", "v", 51)], vec![object("created", "c", 8)]));
        assert_eq!(contents(&cache), ["c@8", "p@9", "r@5"]);
    }
}
