//! The `actions.github.com` kinds. Users write an [`AutoscalingRunnerSet`]; Paddock makes the rest.
#![expect(clippy::duplicated_attributes, reason = "it takes printer columns of one type for repeats")]

mod autoscaling_listener;
mod autoscaling_runner_set;
mod ephemeral_runner;
mod ephemeral_runner_set;
mod github_config;
mod listener_metrics;

pub use autoscaling_listener::*;
pub use autoscaling_runner_set::*;
pub use ephemeral_runner::*;
pub use ephemeral_runner_set::*;
pub use github_config::*;
pub use listener_metrics::*;
