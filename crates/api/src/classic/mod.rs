//! The `actions.summerwind.dev` kinds, ARC's older API.
#![expect(clippy::duplicated_attributes, reason = "it takes printer columns of one type for repeats")]

mod autoscaler;
mod pools;
mod runner;
mod runner_config;

pub use autoscaler::*;
pub use pools::*;
pub use runner::*;
pub use runner_config::*;
