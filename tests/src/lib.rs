//! Test clusters, and Paddock running in them against a simulated GitHub.
//!
//! A [`Stage`] is a cluster on which many scenarios play at once. Each [`Scenario`] has its own namespace and
//! its own simulator, and is held to Paddock's promises from its first step to its last.
//! `docs/development.md` has an example.

#![expect(clippy::indexing_slicing, reason = "indexing JSON yields null, not a panic")]

pub mod checkout;
pub mod cluster;
mod github;
mod helm;
pub mod lasting;
pub mod net;
mod paddock;
pub mod process;
mod scenario;
pub mod suite;
mod wait;

pub use github::{GitHub, PROXY_USER};
pub use helm::merged;
pub use paddock::{Component, Paddock};
pub use scenario::{Exception, ScaleSet, Scenario, Stage, Verb, pod_template};
pub use wait::eventually;

/// Text that occurs nowhere else, so that finding it anywhere proves a leak.
pub fn random_secret() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(36).collect()
}
