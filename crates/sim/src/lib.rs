//! A GitHub simulator, a stand-in runner, simulated nodes and an API server in memory.
//!
//! This crate is the independent second reading of GitHub's protocol, so it shares no code with Paddock's client.
//!
//! Start a [`Simulator`], point the code under test at `{url}/ORG` with its token, then steer and observe it
//! through a [`Control`].

#![expect(clippy::disallowed_methods, reason = "the simulator draws from the generator that the clock seeds")]

pub mod api_server;
mod control;
mod fault;
mod keys;
mod nodes;
mod runner;
mod server;
mod settings;
mod state;
mod world;

pub use control::{Containers, Control, NewJobs, RunnerGroup, Webhook};
pub use fault::{
    Caller, Effect, Endpoint, ErrorBody, Fault, MessageEffect, MessageKind, WebhookAction, WebhookEffect,
};
pub use keys::{App, Tls, VaultClient};
pub use nodes::{NodeOptions, Nodes};
pub use runner::classic::ClassicScripts;
pub use runner::{StandIn, run_classic_runner, run_runner};
pub use server::{InProcess, Options, Simulator};
pub use settings::{Flow, LabelUpdates, ServiceUrl, Settings, parse_duration};
pub use state::{Conclusion, Delivery, DeliveryOutcome, Job, JobStatus, Runner, ScaleSet, Session, State};

/// Chooses rustls' crypto provider, unless the process already has one.
fn install_crypto() {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}

/// Random, but the same in each run of a simulation.
fn uuid() -> uuid::Uuid {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_be_bytes()).into_uuid()
}
