//! hookd turns a runner pod's job hooks into its runner's status.
//!
//! It trusts the pod and not its words: the token says which pod calls, the pod's owner says which runner
//! that is, and the request chooses neither. It keeps no state that matters, so any number of replicas can
//! run.

mod api;
mod gate;
mod rate_limit;
mod refusal;
mod report;
mod runner;
#[cfg(test)]
mod tests;

#[allow(clippy::pedantic, clippy::restriction, dead_code, unused_imports, reason = "generated")]
mod proto {
    connectrpc::include_generated!();
}

use std::net::SocketAddr;
use std::time::Duration;

use paddock_service::{Options, Server, Service};
use tokio::time::timeout;

use crate::gate::Gate;
pub use crate::gate::metric_definitions;

/// Nodes go on sending calls to a stopping pod until they hear that it has left the Service.
const LINGER: Duration = Duration::from_secs(2);
const DRAIN_DEADLINE: Duration = Duration::from_secs(5);

/// Records what runner pods' job hooks report in their runners' status
#[derive(Debug, clap::Parser)]
#[command(name = "paddock-hookd", version)]
pub struct Flags {
    /// Where to take calls from job hooks
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8090")]
    listen_addr: SocketAddr,

    #[command(flatten)]
    service: Options,
}

/// Serves until SIGTERM or SIGINT.
pub async fn run(flags: Flags) -> anyhow::Result<()> {
    let service = Service::start("hookd", flags.service).await?;
    let gate = Gate::new(service.client(), service.watched_namespaces(), service.registry())?;
    let server = Server::bind(flags.listen_addr)?;
    tracing::info!(listen_addr = %server.address(), "taking calls from job hooks");
    service.mark_ready();

    server.serve_until(gate.guard(api::router(service.client())), service.shutdown(), LINGER).await;
    if timeout(DRAIN_DEADLINE, gate.drained()).await.is_err() {
        tracing::warn!("stopping with some reports unrecorded");
    }
    Ok(())
}
