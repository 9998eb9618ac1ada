//! The election's decisions, as pure functions.
//!
//! The times in a Lease come from other machines' clocks, so they are never compared with ours. A standby
//! measures, on its own monotonic clock, how long the Lease has gone without changing.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::LeaseSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use tokio::time::Instant;

/// How long a standby leaves an unchanged Lease alone.
const LEASE_SECONDS: i32 = 15;
/// How long a leader goes on after sending its last renewal that succeeded. The rest of the Lease's duration
/// is for its writes to land and its process to end.
pub(super) const RENEW_DEADLINE: Duration = Duration::from_secs(12);

/// What a standby remembers: the Lease as it last changed, and when it saw that.
#[derive(Default)]
pub(super) struct Standby {
    last_change: Option<(LeaseSpec, Instant)>,
}

impl Standby {
    /// Takes note of the Lease, or of its absence, as read just before `now`.
    pub fn observe(&mut self, lease: Option<&LeaseSpec>, now: Instant) {
        // Deleting a Lease does not stop its holder, so what was last seen still counts.
        if let Some(lease) = lease
            && self.last_change.as_ref().is_none_or(|(last, _)| last != lease)
        {
            self.last_change = Some((lease.clone(), now));
        }
    }

    /// The replica that may still be leading at `now`, if any.
    pub fn rival(&self, identity: &str, now: Instant) -> Option<&str> {
        let (lease, changed) = self.last_change.as_ref()?;
        let seconds = lease.lease_duration_seconds.unwrap_or(LEASE_SECONDS).unsigned_abs();
        let expired = now.duration_since(*changed) >= Duration::from_secs(seconds.into());
        // Our own name there was left by this pod's previous container, which has ended.
        lease
            .holder_identity
            .as_deref()
            .filter(|holder| !expired && !holder.is_empty() && *holder != identity)
    }
}

pub(super) fn acquired(previous: Option<&LeaseSpec>, identity: &str, now: Timestamp) -> LeaseSpec {
    LeaseSpec {
        holder_identity: Some(identity.to_owned()),
        lease_duration_seconds: Some(LEASE_SECONDS),
        acquire_time: Some(MicroTime(now)),
        renew_time: Some(MicroTime(now)),
        lease_transitions: Some(
            previous.and_then(|lease| lease.lease_transitions?.checked_add(1)).unwrap_or(0),
        ),
        ..LeaseSpec::default()
    }
}

pub(super) fn renewed(held: &LeaseSpec, now: Timestamp) -> LeaseSpec {
    LeaseSpec { renew_time: Some(MicroTime(now)), ..held.clone() }
}

pub(super) fn released(held: &LeaseSpec) -> LeaseSpec {
    LeaseSpec { holder_identity: None, ..held.clone() }
}

/// Whether `current` continues the term in `held`. The name alone would let two processes that were given
/// the same name both lead for ever.
pub(super) fn same_term(held: &LeaseSpec, current: &LeaseSpec) -> bool {
    held.holder_identity == current.holder_identity && held.acquire_time == current.acquire_time
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// Whom "b" waits for after reading each Lease at the given second on its own clock.
    fn rival_after(readings: &[(u64, Option<&LeaseSpec>)]) -> Option<String> {
        let (start, mut standby) = (Instant::now(), Standby::default());
        let mut now = start;
        for (second, lease) in readings {
            now = start + Duration::from_secs(*second);
            standby.observe(*lease, now);
        }
        standby.rival("b", now).map(str::to_owned)
    }

    #[test]
    fn a_lease_that_nobody_else_holds_is_free_at_once() {
        let held = acquired(None, "a", at(0));
        assert_eq!(rival_after(&[(0, None)]), None);
        assert_eq!(rival_after(&[(0, Some(&held)), (1, Some(&released(&held)))]), None);
        assert_eq!(rival_after(&[(0, Some(&acquired(None, "", at(0))))]), None);
        assert_eq!(rival_after(&[(0, Some(&acquired(None, "b", at(0))))]), None);
    }

    #[test]
    fn expiry_ignores_the_holders_clock() {
        for clock in [0, 99_999_999_999] {
            let held = acquired(None, "a", at(clock));
            assert_eq!(rival_after(&[(0, Some(&held)), (14, Some(&held))]).as_deref(), Some("a"));
            assert_eq!(rival_after(&[(0, Some(&held)), (15, Some(&held))]), None);
        }
    }

    #[test]
    fn a_renewal_restarts_the_wait_even_if_the_holders_clock_went_back() {
        let held = acquired(None, "a", at(100));
        let again = renewed(&held, at(50));
        let rival_at = |second| rival_after(&[(0, Some(&held)), (10, Some(&again)), (second, Some(&again))]);
        assert_eq!(rival_at(24).as_deref(), Some("a"));
        assert_eq!(rival_at(25), None);
    }

    #[test]
    fn a_deleted_lease_must_still_run_out() {
        let held = acquired(None, "a", at(0));
        assert_eq!(rival_after(&[(0, Some(&held)), (14, None)]).as_deref(), Some("a"));
        assert_eq!(rival_after(&[(0, Some(&held)), (15, None)]), None);
    }

    #[test]
    fn a_leader_has_stopped_well_before_a_standby_starts() {
        let held = acquired(None, "a", at(0));
        let later = RENEW_DEADLINE.as_secs() + 2;
        assert_eq!(rival_after(&[(0, Some(&held)), (later, Some(&held))]).as_deref(), Some("a"));
    }

    #[test]
    fn a_term_lasts_through_renewals_only() {
        let held = acquired(None, "a", at(0));
        let namesake = acquired(Some(&held), "a", at(5));
        assert!(same_term(&held, &renewed(&held, at(2))));
        assert!(!same_term(&held, &released(&held)));
        assert!(!same_term(&held, &namesake));
        assert_eq!(namesake.lease_transitions, Some(1));
    }
}
