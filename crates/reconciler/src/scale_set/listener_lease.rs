//! Notices that no listener is running. One that is down cannot say so in a status, but its Lease shows it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use kube::runtime::{WatchStreamExt, watcher};
use paddock_api::{Problem, Reason};

use crate::cluster::Cluster;

/// Longer than a standby takes to succeed a leader that was killed.
const DOWN_AFTER: Duration = Duration::from_secs(25);

pub struct ListenerLease {
    lease: String,
    down: AtomicBool,
}

impl ListenerLease {
    pub fn new(lease: String) -> Self {
        Self { lease, down: AtomicBool::new(false) }
    }

    pub fn problem(&self) -> Option<Problem> {
        self.down.load(Ordering::Relaxed).then(|| {
            let message =
                format!("No listener has renewed Lease {}, so no jobs arrive. Check its pods.", self.lease);
            Problem::new(Reason::ListenerDown, message)
        })
    }

    /// Times renewals by our own clock, which the listener's may differ from.
    pub async fn follow(&self, cluster: &Cluster) {
        let leases = cluster.api::<Lease>(&cluster.namespace);
        let this_one = watcher::Config::default().fields(&format!("metadata.name={}", self.lease));
        let renewals = watcher(leases, this_one).default_backoff().filter_map(|event| async {
            let watcher::Event::Apply(lease) = event.ok()? else { return None };
            lease.spec?.holder_identity.filter(|holder| !holder.is_empty())
        });
        let mut renewals = renewals.boxed();
        loop {
            let down = match tokio::time::timeout(DOWN_AFTER, renewals.next()).await {
                Ok(None) => return,
                renewed => renewed.is_err(),
            };
            if self.down.swap(down, Ordering::Relaxed) != down {
                cluster.scale_sets.keys().into_iter().for_each(|set| cluster.queues.scale_sets.wake(set));
            }
        }
    }
}
