//! What every Paddock service needs: flags, logs, a Kubernetes client, leader election, probes, metrics,
//! Events and a clean stop. Nothing here knows about runners.

mod client;
mod election;
mod events;
pub mod logs;
pub mod metrics;
mod options;
mod outbox;
mod probes;
mod server;
mod service;
pub mod tokens;

pub use client::{BRIEF_WATCH_SECONDS, KeyedSemaphore, Permit};
pub use events::{Events, namespace_is_going};
pub use options::{Options, parse_duration};
pub use outbox::{HistoryFlags, OF_AN_OUTBOX, Outbox};
pub use server::{Certificate, Server};
pub use service::Service;
