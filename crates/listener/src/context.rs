//! What all workers share.

use paddock_github::Clients;
use paddock_service::Outbox;

use crate::metrics::Metrics;

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) kube: kube::Client,
    pub(crate) github: Clients,
    /// The name under which GitHub knows our sessions.
    pub(crate) identity: String,
    pub(crate) metrics: Metrics,
    pub(crate) history: Outbox,
}
