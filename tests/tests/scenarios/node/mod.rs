//! On a real node: our images, real containers, and one installation for the whole cluster.

mod hooks;
mod jobs;
mod pods;

pub const ALL: &[&[paddock_tests::suite::Case]] = &[jobs::ALL, pods::ALL, hooks::ALL];
