//! Paddock as its users meet it: charts, a cluster and a simulated GitHub.

#![expect(clippy::disallowed_methods, reason = "a real cluster runs on the real clock")]
#![expect(
    clippy::indexing_slicing,
    reason = "indexing JSON yields null, and a panic only fails its scenario"
)]

mod autoscaler;
mod control_plane;
mod eviction;
mod node;
mod policy;
mod prelude;

fn main() -> std::process::ExitCode {
    paddock_tests::suite::run(node::ALL, control_plane::ALL)
}
