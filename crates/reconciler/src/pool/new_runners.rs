//! Creates runners, under names that make it safe to try again.

use std::collections::{BTreeMap, HashSet};

use futures::{StreamExt, stream};
use kube::{Api, Resource, ResourceExt};
use paddock_api::Problem;
use paddock_api::names::annotation;
use paddock_engine::pool::Member;
use paddock_kube::{Object, OrProblem};

use super::{Pass, Place, PoolKind, WRITES_AT_ONCE, slot};
use crate::cluster::Cluster;
use crate::runner::RunnerKind;

/// Between batches the pool looks again, so it notices a lowered target or the first failures.
const BATCH: usize = 256;
/// Somebody else has written such a number, and counting on from it would overflow.
const IMPLAUSIBLE_SEQUENCE: u64 = 1 << 48;

#[derive(Default)]
pub struct NewRunners {
    next_sequence: u64,
    /// The slots of creates that failed and may yet have happened, by sequence. They are tried again first.
    unconfirmed: BTreeMap<u64, usize>,
}

impl NewRunners {
    pub fn after(made: u64) -> Self {
        Self { next_sequence: if made < IMPLAUSIBLE_SEQUENCE { made } else { 0 }, ..Self::default() }
    }

    pub fn made(&self) -> u64 {
        self.next_sequence
    }

    pub fn saw(&mut self, members: &[Member]) {
        for member in members.iter().filter(|it| it.sequence < IMPLAUSIBLE_SEQUENCE) {
            self.unconfirmed.remove(&member.sequence);
            self.next_sequence = self.next_sequence.max(member.sequence.saturating_add(1));
        }
    }

    pub async fn create<P: PoolKind>(&mut self, pass: &Pass<'_, P>, count: usize) -> Result<(), Problem> {
        let Pass { cluster, pool, members } = *pass;
        if count == 0 || self.has_unseen_runner(cluster, pool, count).await? {
            return Ok(());
        }
        let held = members.runners.iter().filter_map(|runner| slot(&**runner));
        let places = self.take_places(count.min(BATCH), pool.slots(members.target), held);
        let fleet = P::Runner::fleet(cluster);
        let creations = stream::iter(places).map(|place| async move {
            let runner = runner_manifest(pool, &members.revision, place);
            let created = fleet.runners.create(&runner.key(), &runner).await;
            // Sooner than the watch would.
            fleet.wake(runner.key());
            (place, created)
        });

        let mut outcome = Ok(());
        for (place, created) in creations.buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await {
            if created.is_err() {
                self.unconfirmed.insert(place.sequence, place.slot);
                outcome = outcome.and(created.map(drop));
            }
        }
        outcome.or_problem(&format!("create a runner ({})", P::Runner::kind(&())))
    }

    /// When only `count` of the unconfirmed creates are still wanted, the others may have happened all the same,
    /// and the plan has not counted them. The watch will bring such a runner, and with it the next pass.
    async fn has_unseen_runner<P: PoolKind>(
        &mut self,
        cluster: &Cluster,
        pool: &P,
        count: usize,
    ) -> Result<bool, Problem> {
        let runners = Api::<P::Runner>::namespaced(cluster.client.clone(), pool.namespace_str());
        while let Some((&sequence, &slot)) = self.unconfirmed.iter().nth(count) {
            let name = pool.new_runner(Place { sequence, slot }).name_any();
            if runners.get_metadata_opt(&name).await.or_problem("look for a runner")?.is_some() {
                return Ok(true);
            }
            self.unconfirmed.remove(&sequence);
        }
        Ok(false)
    }

    fn take_places(
        &mut self,
        count: usize,
        slots: usize,
        held_slots: impl Iterator<Item = usize>,
    ) -> Vec<Place> {
        let held: HashSet<_> = held_slots.chain(self.unconfirmed.values().copied()).collect();
        let again = std::iter::from_fn(|| self.unconfirmed.pop_first())
            .map(|(sequence, slot)| Place { sequence, slot });
        let new = (0..slots).filter(|slot| !held.contains(slot)).map(|slot| {
            let sequence = self.next_sequence;
            self.next_sequence = sequence.saturating_add(1);
            Place { sequence, slot }
        });
        again.chain(new).take(count).collect()
    }
}

pub fn runner_manifest<P: PoolKind>(pool: &P, revision: &str, place: Place) -> P::Runner {
    let mut runner = pool.new_runner(place);
    runner.meta_mut().namespace = pool.namespace();
    runner.meta_mut().owner_references = pool.as_owner();
    runner.finalizers_mut().extend(P::Runner::FINALIZERS.iter().map(ToString::to_string));
    runner.annotations_mut().insert(annotation::REVISION.into(), revision.into());
    runner.annotations_mut().insert(annotation::SEQUENCE.into(), place.sequence.to_string());
    runner
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_create_that_may_have_happened_is_repeated_before_any_new_one() {
        let mut new = NewRunners { next_sequence: 9, unconfirmed: BTreeMap::from([(7, 1)]) };
        let places = new.take_places(3, usize::MAX, [0, 3].into_iter());
        assert_eq!(
            places.iter().map(|it| (it.sequence, it.slot)).collect::<Vec<_>>(),
            [(7, 1), (9, 2), (10, 4)]
        );
        assert_eq!((new.made(), new.unconfirmed.len()), (11, 0));
        assert_eq!(new.take_places(3, 2, [0].into_iter()).len(), 1);
    }
}
