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

/// Looks for unadopted objects in whole caches, or under one key.
#[derive(Clone, Copy)]
pub struct Search<'a>(pub Option<&'a Key>);

impl Search<'_> {
    pub fn is_everywhere(self) -> bool {
        self.0.is_none()
    }

    pub fn among<K: Object>(self, store: &Store<K>, is_wanted: impl Fn(&K) -> bool) -> Vec<Unadopted> {
        let found = match self.0 {
            Some(key) => store.get(key).filter(|it| is_wanted(it)).into_iter().collect(),
            None => store.filter(is_wanted),
        };
        let unadopted = |it: &K| Unadopted { namespace: it.namespace_str().into(), uid: it.uid_str().into() };
        found.iter().map(|it| unadopted(it)).collect()
    }
}

/// Whether it is in a namespace where only ARC would make something that looks like ARC's.
pub fn is_believed(cluster: &Cluster, object: &impl Object) -> bool {
    let namespace = object.namespace_str();
    namespace == cluster.namespace || cluster.settings.arc_namespaces.iter().any(|it| it == namespace)
}
