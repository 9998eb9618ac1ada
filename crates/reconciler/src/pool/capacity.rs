//! Keeps note of a pool's lack of room, on the pool itself, where its scale set and a successor find it.

use jiff::Timestamp;
use kube::ResourceExt;
use paddock_api::Problem;
use paddock_api::names::annotation;
use paddock_clock as clock;
use paddock_engine::pod::State;
use paddock_engine::pool::Stage;
use paddock_engine::pool::capacity::{CapacityLimit, Placement, review};
use paddock_kube::OrProblem;
use serde_json::json;

use super::{Due, Pass, PoolKind};
use crate::cluster::Cluster;
use crate::effective_limits::stored_capacity;
use crate::runner::{RunnerKind, pod_or_placeholder};

#[derive(Default)]
pub struct CapacityEstimator {
    eased_at: Option<Timestamp>,
}

impl CapacityEstimator {
    /// The limit that holds now, if any, and when to look again.
    pub async fn estimate<P: PoolKind>(
        &mut self,
        pass: &Pass<'_, P>,
    ) -> Result<(Option<CapacityLimit>, Due), Problem> {
        let Pass { cluster, pool, members } = *pass;
        let stored = stored_capacity(pool).map(|it| it as usize);
        let before = stored.map(|capacity| CapacityLimit { capacity, eased_at: self.eased_at });
        let (room, wake_at) = members.effective.room_grace().map_or((None, None), |grace| {
            let placements: Vec<_> =
                members.iter().filter_map(|(it, runner)| placement(cluster, it.stage, runner)).collect();
            review(before, &placements, members.target, grace, clock::now())
        });
        self.eased_at = room.and_then(|it| it.eased_at);

        let capacity = room.map(|it| it.capacity);
        if capacity != stored {
            tracing::info!(pool = %pool.key(), capacity, "the room for runners has changed");
            let patch = json!({ "metadata": { "annotations": { annotation::ROOM: capacity.map(|it| it.to_string()) } } });
            P::store(cluster).patch(pool, patch).await.or_problem("note a pool's capacity")?;
        }
        Ok((room, wake_at))
    }
}

pub(super) fn placement<K: RunnerKind>(cluster: &Cluster, stage: Stage, runner: &K) -> Option<Placement> {
    match pod_or_placeholder(cluster, runner).map(|pod| pod.observe().state) {
        None if stage == Stage::Refused && K::fleet(cluster).notes.of(&runner.key()).is_over_quota => {
            Some(Placement::Wanted { since: runner.creation_timestamp()?.0 })
        }
        None => None,
        Some(State::Unscheduled { since }) => (stage <= Stage::Busy).then_some(Placement::Wanted { since }),
        Some(_) if stage <= Stage::Busy => Some(Placement::Taken),
        Some(_) => (stage != Stage::Stranded).then_some(Placement::Vacating),
    }
}
