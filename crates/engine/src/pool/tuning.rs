//! What a user can set about how a pool backs off and rolls out.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    pub pauses: Pauses,
    pub surge: Surge,
    /// An old template must not be used again, so its idle runners do not wait for their successors.
    pub forbids_fallback: bool,
    pub trial_at_zero: bool,
}

/// Between the probes of a failing pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pauses {
    pub first: Duration,
    pub longest: Duration,
}

impl Pauses {
    /// A failure must not be forgotten before its probe is due.
    pub const LIMIT: Duration = Duration::from_mins(20);
}

impl Default for Pauses {
    fn default() -> Self {
        Self { first: Duration::from_secs(5), longest: Duration::from_mins(5) }
    }
}

/// How many runners a rollout may add to the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surge {
    Runners(usize),
    /// Rounded up.
    Percent(u8),
}

impl Surge {
    pub(super) fn of(self, target: usize) -> usize {
        match self {
            Self::Runners(runners) => runners,
            Self::Percent(percent) => target.saturating_mul(percent.into()).div_ceil(100),
        }
    }
}

impl Default for Surge {
    fn default() -> Self {
        Self::Percent(25)
    }
}
