//! When a credential that has worked stops starting runners.

use std::time::Duration;

use jiff::Timestamp;

use crate::time::after;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Its Secret has gone. Some tools rotate one by deleting it and making it again, so this has a grace.
    Deleted,
    /// Its grant no longer covers the pool, or the pool's jobs can read a credential and must not.
    Forbidden,
}

/// The time from which it serves only clean-up. `before` is what this last returned, so a grace never starts again.
pub fn clean_up_only_from(
    before: Option<Timestamp>,
    loss: Option<Loss>,
    grace: Duration,
    now: Timestamp,
) -> Option<Timestamp> {
    let from = if loss? == Loss::Deleted { after(now, grace) } else { now };
    Some(before.map_or(from, |before| before.min(from)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_has_one_grace_and_a_withdrawal_none() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let from = |before: Option<i64>, loss| {
            clean_up_only_from(before.map(at), loss, Duration::from_mins(3), at(100))
                .map(Timestamp::as_second)
        };
        assert_eq!([None, Some(200)].map(|it| from(it, Some(Loss::Deleted))), [Some(280), Some(200)]);
        assert_eq!(
            [None, Some(200), Some(50)].map(|it| from(it, Some(Loss::Forbidden))),
            [Some(100), Some(100), Some(50)]
        );
        assert_eq!(from(Some(50), None), None);
    }
}
