//! What both APIs use to adopt the objects that ARC has made. `takeover` decides when they do.

pub mod alike;
pub mod crds;
pub mod inherit;
pub mod probe;
pub mod standby;

use paddock_kube::{Key, Object, Store};

use crate::cluster::Cluster;

/// Something that ARC made or changed, and that has not been adopted since.
pub struct Unadopted {
    /// Where the runners are that it is about.
    pub namespace: String,
    pub uid: String,
}

/// The objects that are wanted in the whole cache, or only under `key`.
pub fn search<K: Object>(store: &Store<K>, key: Option<&Key>, is_wanted: fn(&K) -> bool) -> Vec<Unadopted> {
    let found = match key {
        Some(key) => store.get(key).filter(|it| is_wanted(it)).into_iter().collect(),
        None => store.filter(is_wanted),
    };
    let unadopted = |it: &K| Unadopted { namespace: it.namespace_str().into(), uid: it.uid_str().into() };
    found.iter().map(|it| unadopted(it)).collect()
}

/// Whether it is in a namespace where only ARC would make something that looks like ARC's.
pub fn is_believed(cluster: &Cluster, object: &impl Object) -> bool {
    let namespace = object.namespace_str();
    namespace == cluster.namespace || cluster.settings.arc_namespaces.iter().any(|it| it == namespace)
}
