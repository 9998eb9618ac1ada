//! What the charts render. Needs `helm` on `PATH`, and no cluster.
#![cfg(test)]

mod alerts;
mod classic;
mod deploy;
mod helm;
mod history;
mod installation;
mod monitoring;
mod rights;
mod runner_pod;
mod scale_set;
mod values;
mod webhook;
