//! Gives each object a task of its own, so that a slow object delays no other and can remember things.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, mpsc};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::Key;

/// Every step is safe to repeat, so shutdown waits only briefly for those under way.
const FINISH_WITHIN: Duration = Duration::from_secs(1);

/// Decides which objects a queue may work on.
pub trait Gate: Send + Sync {
    fn admits(&self, key: &Key) -> bool;

    /// Receives each namespace for which the answer may have changed.
    fn changes(&self) -> broadcast::Receiver<String>;
}

/// Notified whenever a worker's object is woken.
pub type Wakeups = Arc<Notify>;

#[derive(Default)]
pub struct Queue {
    workers: Mutex<HashMap<Key, Wakeups>>,
    /// Unset on a standby, which therefore ignores wake-ups.
    newcomers: OnceLock<mpsc::UnboundedSender<(Key, Wakeups)>>,
}

impl Queue {
    /// Has the object reconciled, once more if that is under way. Wake-ups in between merge.
    pub fn wake(&self, key: Key) {
        let Some(newcomers) = self.newcomers.get() else { return };
        match self.workers.lock().entry(key) {
            Entry::Occupied(worker) => worker.get().notify_one(),
            Entry::Vacant(vacancy) => {
                let key = vacancy.key().clone();
                // Sending fails only during shutdown.
                newcomers.send((key, Arc::clone(vacancy.insert(Arc::default())))).ok();
            }
        }
    }

    /// Starts `work` for the `existing` objects and for all that are woken later. Dropping the future stops every worker.
    pub async fn run<W: Future<Output = ()> + Send + 'static>(
        &self,
        existing: impl Fn() -> Vec<Key>,
        gate: Option<&dyn Gate>,
        stop: &CancellationToken,
        work: impl Fn(Key, Wakeups) -> W,
    ) -> anyhow::Result<()> {
        let (sender, mut newcomers) = mpsc::unbounded_channel();
        self.newcomers.set(sender).ok().context("the queue is already running")?;
        let mut changes = gate.map(Gate::changes);
        let wake_in = |namespace: Option<String>| {
            let keys =
                existing().into_iter().filter(|key| namespace.as_ref().is_none_or(|it| *it == key.namespace));
            keys.for_each(|key| self.wake(key));
        };
        wake_in(None);

        let mut workers = JoinSet::new();
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some((key, woken)) = newcomers.recv() => {
                    workers.spawn(work(key.clone(), woken).map(|()| key));
                }
                // A receiver that has fallen behind no longer knows which namespaces it has missed.
                Some(namespace) = OptionFuture::from(changes.as_mut().map(broadcast::Receiver::recv)) => wake_in(namespace.ok()),
                Some(ended) = workers.join_next() => self.dismiss(ended.context("a reconciler panicked")?),
            }
        }
        tokio::time::timeout(FINISH_WITHIN, workers.join_all()).await.ok();
        Ok(())
    }

    /// A wake-up may have come between the worker's last look and now.
    fn dismiss(&self, key: Key) {
        let woken = self.workers.lock().remove(&key);
        if woken.is_some_and(|woken| woken.notified().now_or_never().is_some()) {
            self.wake(key);
        }
    }
}
