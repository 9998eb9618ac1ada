//! On a real control plane with simulated nodes. Each scenario has its own installation, to stop or to break.

mod adoption;
mod api_server;
mod autoscaling;
mod availability;
mod bad_input;
mod classic;
mod command;
mod crashes;
mod credentials;
mod deletion;
mod edits;
mod evictions;
mod failures;
mod healing;
mod hookd;
mod installation;
mod isolation;
mod listening;
mod metrics;
mod monitoring;
mod pods;
mod policies;
mod proxies;
mod reruns;
mod restarts;
mod restores;
mod rights;
mod rollouts;
mod room;
mod runner_versions;
mod scaling;
mod stored_values;
mod teams;
mod uninstalling;
mod variations;
mod warm;

/// They start in this order, so modules with slow scenarios belong at the top.
pub const ALL: &[&[paddock_tests::suite::Case]] = &[
    healing::zombies::ALL,
    rollouts::ALL,
    room::ALL,
    warm::ALL,
    healing::disruptions::ALL,
    healing::cancellations::ALL,
    healing::refusals::ALL,
    stored_values::ALL,
    restores::ALL,
    healing::leftovers::ALL,
    healing::starts::ALL,
    healing::wrong_answers::ALL,
    evictions::ALL,
    crashes::ALL,
    classic::failures::ALL,
    classic::rollouts::ALL,
    adoption::scale_sets::ALL,
    adoption::classic::ALL,
    command::why::ALL,
    command::history::ALL,
    failures::ALL,
    command::everyday::ALL,
    command::teams::ALL,
    classic::settings::ALL,
    classic::claims::ALL,
    scaling::ALL,
    autoscaling::webhooks::ALL,
    autoscaling::polling::ALL,
    policies::limits::ALL,
    policies::tuning::ALL,
    restarts::ALL,
    availability::ALL,
    listening::ALL,
    isolation::ALL,
    bad_input::ALL,
    rights::ALL,
    variations::ALL,
    credentials::ALL,
    teams::grants::ALL,
    teams::exposure::ALL,
    teams::hostile::ALL,
    edits::ALL,
    reruns::ALL,
    runner_versions::ALL,
    pods::ALL,
    deletion::ALL,
    uninstalling::ALL,
    hookd::ALL,
    metrics::ALL,
    monitoring::queries::ALL,
    monitoring::argo_cd::ALL,
    proxies::ALL,
    installation::ALL,
    api_server::ALL,
    // Last, since one of each waits for the cluster to be empty.
    policies::claims::ALL,
    classic::deletion::ALL,
];
