//! Notices that GitHub is down or refuses a credential, also for pools that have no reason to call it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use paddock_api::{CredentialStatus, Problem};
use paddock_kube::{Key, Object, Store};
use parking_lot::Mutex;

/// GitHub is asked less often than this: the client sets the pace, for each credential.
const ROUND_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct GitHubHealth {
    /// By the pool's UID.
    findings: Mutex<HashMap<String, Finding>>,
}

#[derive(Default, PartialEq)]
pub struct Finding {
    pub failure: Option<Problem>,
    /// No watch tells a classic pool of a change in its credential, so this does.
    pub credential: (Option<CredentialStatus>, Option<Problem>),
}

impl GitHubHealth {
    pub fn problem(&self, pool: &impl Object) -> Option<Problem> {
        self.findings.lock().get(pool.uid_str())?.failure.clone()
    }

    /// Checks each of `pools` for ever, and calls `changed` for those whose finding has changed.
    pub async fn follow<K: Object, F: Future<Output = Finding>>(
        &self,
        pools: &Store<K>,
        take: impl Fn(Arc<K>) -> F,
        changed: impl Fn(Key),
    ) {
        let mut before = Vec::<Arc<K>>::new();
        loop {
            tokio::time::sleep(ROUND_EVERY).await;
            let live = pools.filter(|it| !it.is_deleted());
            let uids: HashSet<_> = live.iter().map(|it| it.uid_str()).collect();
            for gone in before.iter().filter(|it| !uids.contains(it.uid_str())) {
                self.findings.lock().remove(gone.uid_str());
            }
            let take = async |pool: &Arc<K>| {
                if self.note(&**pool, take(Arc::clone(pool)).await) {
                    changed(pool.key());
                }
            };
            join_all(live.iter().map(take)).await;
            before = live;
        }
    }

    /// Returns whether that is news.
    fn note(&self, pool: &impl Object, found: Finding) -> bool {
        let mut findings = self.findings.lock();
        let before = findings.entry(pool.uid_str().to_owned()).or_default();
        std::mem::replace(before, found) != *before
    }
}
