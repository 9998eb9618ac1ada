//! Which sequence number and slot each new runner gets, so that a create is safe to try again.

use std::collections::{BTreeMap, HashSet};

use super::Member;

/// Somebody else has written such a number, and counting on from it would overflow.
const IMPLAUSIBLE_SEQUENCE: u64 = 1 << 48;

/// A new runner's place in its pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// Never used again.
    pub sequence: u64,
    /// The lowest that no other runner holds.
    pub slot: usize,
}

#[derive(Default)]
pub struct Places {
    next_sequence: u64,
    /// The slots of creates that failed and may yet have happened, by sequence. They are tried again first.
    unconfirmed: BTreeMap<u64, usize>,
}

impl Places {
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

    /// The places of up to `count` runners, in a pool that has `slots` and whose runners hold `held`.
    pub fn take(&mut self, count: usize, slots: usize, held: impl Iterator<Item = usize>) -> Vec<Place> {
        let held: HashSet<_> = held.chain(self.unconfirmed.values().copied()).collect();
        let again = std::iter::from_fn(|| self.unconfirmed.pop_first())
            .map(|(sequence, slot)| Place { sequence, slot });
        let new = (0..slots).filter(|slot| !held.contains(slot)).map(|slot| {
            let sequence = self.next_sequence;
            self.next_sequence = sequence.saturating_add(1);
            Place { sequence, slot }
        });
        again.chain(new).take(count).collect()
    }

    pub fn create_failed(&mut self, place: Place) {
        self.unconfirmed.insert(place.sequence, place.slot);
    }

    /// A failed create that will not be among the next `count`. Its runner may exist, and no plan has counted it.
    pub fn unconfirmed_beyond(&self, count: usize) -> Option<Place> {
        self.unconfirmed.iter().nth(count).map(|(&sequence, &slot)| Place { sequence, slot })
    }

    pub fn found_empty(&mut self, place: Place) {
        self.unconfirmed.remove(&place.sequence);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_create_that_may_have_happened_is_repeated_before_any_new_one() {
        let (mut places, failed) = (Places::after(9), Place { sequence: 7, slot: 1 });
        places.create_failed(failed);
        assert_eq!(
            [0, 1].map(|count| places.unconfirmed_beyond(count).map(|it| it.sequence)),
            [Some(7), None]
        );
        let taken = places.take(3, usize::MAX, [0, 3].into_iter());
        assert_eq!(
            taken.iter().map(|it| (it.sequence, it.slot)).collect::<Vec<_>>(),
            [(7, 1), (9, 2), (10, 4)]
        );
        assert_eq!((places.made(), places.unconfirmed.len()), (11, 0));
        assert_eq!(places.take(3, 2, [0].into_iter()).len(), 1);
    }
}
