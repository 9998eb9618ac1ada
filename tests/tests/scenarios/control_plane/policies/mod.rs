//! RunnerPolicies, for pools of both APIs.

pub mod claims;
pub mod limits;
pub mod tuning;
