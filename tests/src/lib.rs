//! Test clusters, and Paddock running in them against a simulated GitHub.
//!
//! A [`Stage`] is a cluster on which many scenarios play at once. Each [`Scenario`] has its own namespace and
//! its own simulator, and is held to Paddock's promises from its first step to its last.
//! `docs/development.md` has an example.

#![expect(clippy::disallowed_methods, reason = "a real cluster runs on the real clock")]
#![expect(clippy::indexing_slicing, reason = "indexing JSON yields null, not a panic")]

pub mod bench;
pub mod checkout;
pub mod classic;
pub mod cluster;
mod component;
pub mod conformance;
mod github;
mod helm;
pub mod history_bench;
pub mod lasting;
mod mesh;
pub mod net;
mod paddock;
mod postgres;
pub mod process;
mod prometheus;
mod replicas;
mod scenario;
pub mod schema;
pub mod simulation;
pub mod soak;
pub mod suite;
mod tripwire;
mod usage;
mod wait;
pub mod warm_bench;
mod workloads;

pub use component::Component;
pub use github::{GitHub, PROXY_USER};
pub use helm::merged;
pub use mesh::Mesh;
pub use paddock::Paddock;
pub use postgres::Postgres;
pub use prometheus::Prometheus;
pub use replicas::Replicas;
pub use scenario::{Exception, Pool, ScaleSet, Scenario, Stage, Team, Values, Verb, pod_template};
pub use tripwire::Tripwire;
pub use usage::Usage;
pub use wait::{eventually, sleep};

/// The variable that names the folder of GitHub's runner. Only while it is set does a real node have the image.
pub const REAL_RUNNER: &str = "PADDOCK_REAL_RUNNER";
pub const REAL_RUNNER_IMAGE: &str = "localhost/actions-runner:dev";

/// Text that occurs nowhere else, so that finding it anywhere proves a leak.
pub fn random_secret() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(36).collect()
}
