//! What the charts render. Needs `helm` on `PATH`, and no cluster.
#![cfg(test)]

mod classic;
mod deploy;
mod helm;
mod installation;
mod rights;
mod runner_pod;
mod scale_set;
mod webhook;
