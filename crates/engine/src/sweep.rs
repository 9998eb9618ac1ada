//! Which leftovers of earlier runners a pool may remove.

use std::collections::BTreeSet;

use crate::naming;

/// Leaves most of a credential's budget to live runners. The next sweep goes on.
const REMOVALS_PER_SWEEP: usize = 100;
/// Only the names of this many latest runners count as the pool's. Another pool's runner has one of them once in 7,000 times.
const RECENT_RUNNERS: u64 = 2_000;

/// The registrations to remove, of those that look `left` over. Each must also have looked so at the sweep `before`.
pub fn confirmed<N>(left: Vec<(N, i64)>, before: &BTreeSet<i64>) -> Vec<(N, i64)> {
    left.into_iter().filter(|(_, id)| before.contains(id)).take(REMOVALS_PER_SWEEP).collect()
}

/// The sequences among a pool's latest from which the name may have been made.
pub fn recent_sequences(name: &str, pool_uid: &str, made: u64) -> Vec<u64> {
    let sequences = name.rsplit('-').take(2).filter_map(|letters| naming::sequence(pool_uid, letters));
    sequences.filter(|it| (made.saturating_sub(RECENT_RUNNERS)..made).contains(it)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_second_look_removes_a_registration_and_one_sweep_removes_few() {
        let left = || (0..500).map(|id| ((), id)).collect();
        assert_eq!(confirmed(left(), &BTreeSet::from([7, 900])), [((), 7)]);
        assert_eq!(confirmed(left(), &(0..500).collect()).len(), 100);
    }

    #[test]
    fn only_the_names_of_a_pools_latest_runners_count_as_its_own() {
        let counts = |sequence| {
            let name = naming::runner("ci", "uid", sequence, |letters| format!("-{letters}-0"));
            recent_sequences(&name, "uid", 1_000_000) == [sequence]
        };
        assert_eq!([997_999, 998_000, 999_999, 1_000_000].map(counts), [false, true, true, false]);
    }
}
