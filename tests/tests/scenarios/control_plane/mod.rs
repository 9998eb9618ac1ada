//! On a real control plane with simulated nodes. Each scenario has its own installation, to stop or to break.

mod bad_input;
mod credentials;
mod deletion;
mod edits;
mod failures;
mod hookd;
mod installation;
mod metrics;
mod pods;
mod restarts;
mod rights;
mod scaling;
mod variations;

pub const ALL: &[&[paddock_tests::suite::Case]] = &[
    failures::ALL,
    scaling::ALL,
    restarts::ALL,
    bad_input::ALL,
    rights::ALL,
    variations::ALL,
    credentials::ALL,
    edits::ALL,
    pods::ALL,
    deletion::ALL,
    hookd::ALL,
    metrics::ALL,
    installation::ALL,
];
