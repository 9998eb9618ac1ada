//! Talks to GitHub: credentials, REST, the runner scale-set protocol, rate limits, proxies and private CAs.
//!
//! Settings are checked once and gathered in an [`Access`], for which [`Clients`] hands out a [`Client`].
//! Classic runners have a [`RestAccess`] and a [`RestClient`] instead.
//! Every call has a deadline and retries briefly where that is safe. Long back-off is the caller's.

mod auth;
mod client;
mod clients;
mod error;
mod health;
mod json;
mod message;
mod net;
mod pool;
mod rest;
mod runners;
mod scale_sets;
mod session;
mod settings;
#[cfg(test)]
mod tests;

pub use client::{Client, Removal};
pub use clients::Clients;
pub use error::{Error, ErrorKind, InvalidSetting};
pub use message::{Job, JobStage, Message, Statistics};
pub use net::{DEFAULT_REGISTRATION_LIMIT, Exchange, Quota};
pub use rest::{
    Allowance, EndedJob, JobStatus, ListedRunner, Pages, RegistrationToken, Repository, RestClient, Urgency,
    VisibleGroup, WorkflowJob, WorkflowRun,
};
pub use runners::{JitConfig, Runner};
pub use scale_sets::{Relabelling, RunnerGroup, ScaleSet, ScaleSetSpec};
pub use session::Session;
pub use settings::{
    Access, CaBundle, ConfigUrl, Credential, CredentialSource, Grant, Granted, Host, KeyVault, Network,
    Proxy, ProxyLogin, ProxyServer, RestAccess, RestFlags, Scope, Ungranted, UnusableAccess, Usage, address,
};
