//! A bound on concurrency for each key, so that one party's backlog is not queued in front of another's work.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Turns {
    each: usize,
    keys: Mutex<HashMap<String, Weak<Semaphore>>>,
    /// Has a clone for each turn that is held or awaited.
    demand: Arc<()>,
}

/// Ends when it is dropped.
pub struct Turn {
    _permit: Option<OwnedSemaphorePermit>,
    _counted: Arc<()>,
}

impl Turns {
    /// Lets `each` go at once for any one key.
    pub fn new(each: usize) -> Self {
        Self { each, keys: Mutex::default(), demand: Arc::default() }
    }

    /// First come, first served.
    pub async fn take(&self, key: &str) -> Turn {
        let counted = self.demand.clone();
        Turn { _permit: self.semaphore(key).acquire_owned().await.ok(), _counted: counted }
    }

    /// `None` if it would have to wait.
    pub fn try_take(&self, key: &str) -> Option<Turn> {
        let permit = self.semaphore(key).try_acquire_owned().ok()?;
        Some(Turn { _permit: Some(permit), _counted: self.demand.clone() })
    }

    /// How many hold or await a turn, under all keys.
    pub fn demand(&self) -> usize {
        Arc::strong_count(&self.demand) - 1
    }

    /// The same under one key.
    pub fn demand_for(&self, key: &str) -> usize {
        self.keys.lock().get(key).map_or(0, Weak::strong_count)
    }

    fn semaphore(&self, key: &str) -> Arc<Semaphore> {
        let mut keys = self.keys.lock();
        keys.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let semaphore = Arc::new(Semaphore::new(self.each));
            keys.retain(|_, in_use| in_use.strong_count() > 0);
            keys.insert(key.to_owned(), Arc::downgrade(&semaphore));
            semaphore
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, poll};

    use super::*;

    #[tokio::test]
    async fn a_full_key_holds_up_only_itself_and_is_forgotten_when_unused() {
        let turns = Turns::new(2);
        let (first, second) = (turns.take("a").await, turns.take("a").await);
        let mut third = turns.take("a").boxed();
        assert!(poll!(&mut third).is_pending());
        assert!(turns.take("b").now_or_never().is_some());
        assert!(turns.try_take("a").is_none() && turns.try_take("b").is_some());
        assert_eq!((turns.demand(), turns.demand_for("b")), (3, 0));

        drop(first);
        drop((second, third.await));
        let _other = turns.take("c").await;
        assert_eq!((turns.demand(), turns.keys.lock().len()), (1, 1));
    }
}
