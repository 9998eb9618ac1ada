//! Helm never upgrades ARC's CRDs, so they may outlast it. The API server then drops the fields that they lack.

use paddock_api::{Conditions, Reason};
use paddock_kube::{Object, Store};

use crate::cluster::Cluster;

/// Says so once for each object, in an Event: a condition is among what would be dropped.
#[derive(Default)]
pub struct CrdCheck {
    reported: bool,
}

impl CrdCheck {
    /// Call this after writing `object`'s conditions.
    pub fn run<K: Object>(
        &mut self,
        cluster: &Cluster,
        store: &Store<K>,
        object: &K,
        conditions: impl Fn(&K) -> Option<&Conditions>,
    ) {
        let stored = store.get(&object.key()).filter(|it| it.uid_str() == object.uid_str());
        if !self.reported && stored.is_some_and(|it| conditions(&it).is_some_and(Conditions::is_empty)) {
            self.reported = true;
            let note = "The installed CRDs are ARC's, and drop conditions and the jobs in an autoscaler's status. Install \
                        Paddock's over them; never delete them.";
            tracing::warn!(object = %object.key(), "{note}");
            cluster.events.warning(object.object_ref(&()), Reason::CrdsOutdated, note);
        }
    }
}
