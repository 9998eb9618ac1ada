//! Stores news of jobs. What arrives for an autoscaler during one write shares the next.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use paddock_api::{HorizontalRunnerAutoscaler, Lenient};
use paddock_autoscaling::ledger;
use paddock_clock as clock;
use paddock_engine::autoscale::count;
use paddock_engine::autoscale::ledger::{JobId, Ledger, News};
use paddock_engine::time::doubling;
use paddock_kube::Key;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use crate::caches::Caches;
use crate::refusal::Refusal;

const MAX_WAITING: usize = 20_000;
const BETWEEN_WRITES: Duration = Duration::from_millis(100);
/// The API server stores the whole object and sends it to every watcher, so a large one is written less often.
const PAUSE_PER_RECORD: Duration = Duration::from_micros(200);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
/// GitHub does not redeliver by itself, so news is worth storing long after its delivery has failed.
const KEEP_TRYING_FOR: Duration = Duration::from_mins(5);

pub(crate) struct Writer {
    client: Client,
    caches: Arc<Caches>,
    /// An autoscaler has an entry for as long as a task writes for it.
    waiting: Mutex<HashMap<Key, Vec<Waiting>>>,
    room: Arc<Semaphore>,
    tasks: TaskTracker,
}

struct Waiting {
    news: News,
    since: Instant,
    outcome: oneshot::Sender<Result<(), Refusal>>,
    _room: OwnedSemaphorePermit,
}

/// A ledger, and the version of the autoscaler that it was read from.
#[derive(Default)]
struct View {
    version: u64,
    ledger: Ledger,
}

impl View {
    fn of(autoscaler: &HorizontalRunnerAutoscaler) -> Self {
        let version = autoscaler.resource_version().and_then(|it| it.parse().ok()).unwrap_or_default();
        Self { version, ledger: ledger::read(autoscaler) }
    }
}

impl Writer {
    pub(crate) fn new(client: Client, caches: Arc<Caches>) -> Self {
        let room = Arc::new(Semaphore::new(MAX_WAITING));
        Self { client, caches, waiting: Mutex::default(), room, tasks: TaskTracker::new() }
    }

    /// Returns once the API server has the news. Dropping the future does not take it back.
    pub(crate) async fn store(self: &Arc<Self>, autoscaler: &Key, news: News) -> Result<(), Refusal> {
        let room = Arc::clone(&self.room).try_acquire_owned().map_err(|_| Refusal::Overloaded)?;
        let (outcome, stored) = oneshot::channel();
        let waiting = Waiting { news, since: Instant::now(), outcome, _room: room };
        match self.waiting.lock().entry(autoscaler.clone()) {
            Entry::Occupied(mut others) => others.get_mut().push(waiting),
            Entry::Vacant(vacancy) => {
                vacancy.insert(vec![waiting]);
                self.tasks.spawn(Arc::clone(self).keep_writing(autoscaler.clone()));
            }
        }
        stored.await.unwrap_or(Err(Refusal::NotStored))
    }

    pub(crate) async fn drained(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn keep_writing(self: Arc<Self>, key: Key) {
        let (mut batch, mut view, mut failures) = (Vec::new(), View::default(), 0);
        while self.refill(&key, &mut batch) {
            match self.write(&key, &batch, &mut view).await {
                Ok(refused) => {
                    failures = 0;
                    for Waiting { news, outcome, .. } in batch.drain(..) {
                        let refused = !news.completed && refused.contains(&news.id);
                        outcome.send(if refused { Err(Refusal::LedgerFull) } else { Ok(()) }).ok();
                    }
                }
                Err(error) => {
                    failures += 1;
                    tracing::warn!(key.namespace, key.name, "cannot store jobs; trying again: {error:#}");
                    batch.retain(|it| it.since.elapsed() < KEEP_TRYING_FOR);
                }
            }
            let pause = BETWEEN_WRITES.max(PAUSE_PER_RECORD * count(view.ledger.0.iter()));
            sleep(doubling(pause, LONGEST_RETRY, failures)).await;
        }
    }

    /// Returns false, and gives up the autoscaler's entry, when there is nothing left to write.
    fn refill(&self, key: &Key, batch: &mut Vec<Waiting>) -> bool {
        let mut waiting = self.waiting.lock();
        batch.extend(waiting.get_mut(key).map(std::mem::take).unwrap_or_default());
        if batch.is_empty() {
            waiting.remove(key);
        }
        !batch.is_empty()
    }

    /// Returns the jobs for which there was no room. An autoscaler that is gone has no use for any.
    async fn write(&self, key: &Key, batch: &[Waiting], view: &mut View) -> anyhow::Result<Vec<JobId>> {
        let Some(cached) = self.caches.autoscalers.get(key).map(|it| View::of(&it)) else {
            return Ok(Vec::new());
        };
        if cached.version >= view.version {
            *view = cached;
        }
        let (mut changed, now) = (view.ledger.clone(), clock::now());
        let refused = changed.record(batch.iter().map(|it| &it.news), now);
        if changed != view.ledger {
            changed.tidy(now);
            let api = Api::<Lenient<_>>::namespaced(self.client.clone(), &key.namespace);
            let patch = Patch::Merge(ledger::patch(&view.ledger, &changed));
            *view = View::of(&api.patch_status(&key.name, &PatchParams::default(), &patch).await?.0);
            anyhow::ensure!(
                !view.ledger.0.is_empty(),
                "the API server dropped status.jobs, so the installed CRD is ARC's. Install Paddock's"
            );
        }
        Ok(refused)
    }
}
