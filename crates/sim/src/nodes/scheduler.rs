//! Choosing a node for a pod, or saying why there is none.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PodSpec};
use kube::Api;
use parking_lot::Mutex;

use super::Cluster;

/// A node selector whose value is how many such pods of one namespace the cluster has room for.
pub(super) const ROOM: &str = "sim.paddock.run/room";

/// Each namespace's count is the number of clones.
#[derive(Default)]
pub(super) struct Rooms(Mutex<HashMap<String, Arc<()>>>);

/// A pod's share of the room, until it is dropped.
pub(super) struct Seat {
    _counted: Arc<()>,
}

impl Rooms {
    fn seat(&self, namespace: &str, size: usize) -> Option<Seat> {
        let mut rooms = self.0.lock();
        let room = rooms.entry(namespace.to_owned()).or_default();
        (Arc::strong_count(room) <= size).then(|| Seat { _counted: room.clone() })
    }
}

impl Cluster {
    /// Returns the node's name, or the message of `Unschedulable`.
    pub(super) async fn place(
        &self,
        namespace: &str,
        pod: &PodSpec,
    ) -> Result<(String, Option<Seat>), String> {
        let count = self.nodes.len();
        let because = |reason: &str| format!("0/{count} nodes are available: {reason}.");
        let fitting: Vec<_> = self.nodes.iter().filter(|node| node.fits(pod)).collect();
        let node = fastrand::choice(fitting)
            .ok_or_else(|| because(&format!("{count} node(s) didn't match Pod's node affinity/selector")))?;
        for claim in pod.volumes.iter().flatten().filter_map(|volume| volume.persistent_volume_claim.as_ref())
        {
            let name = &claim.claim_name;
            match self.claim(namespace, name).await {
                Some(claim) if claim.metadata.deletion_timestamp.is_none() => {}
                Some(_) => return Err(because(&format!("persistentvolumeclaim {name:?} is being deleted"))),
                None => return Err(because(&format!("persistentvolumeclaim {name:?} not found"))),
            }
        }
        let size = pod.node_selector.as_ref().and_then(|selector| selector.get(ROOM));
        let seat = size.map(|size| {
            let seat = self.rooms.seat(namespace, size.parse().unwrap_or_default());
            seat.ok_or_else(|| because(&format!("{count} Too many pods")))
        });
        Ok((node.name.clone(), seat.transpose()?))
    }

    pub(super) async fn claim(&self, namespace: &str, name: &str) -> Option<PersistentVolumeClaim> {
        let api = Api::namespaced(self.client.clone(), namespace);
        self.call(|| api.get_opt(name)).await.ok().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_room_admits_the_next_pod_when_one_leaves() {
        let rooms = Rooms::default();
        let seats = [rooms.seat("a", 2), rooms.seat("a", 2), rooms.seat("a", 2), rooms.seat("b", 2)];
        assert_eq!(seats.each_ref().map(Option::is_some), [true, true, false, true]);
        let [first, _second, ..] = seats;
        drop(first);
        assert!(rooms.seat("a", 2).is_some());
    }
}
