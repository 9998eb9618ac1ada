//! What the server's handle, its clients and their watches have in common.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::error::Error;
use super::request::Request;
use super::store::{Key, Store, Write};

/// What becomes of a request.
#[derive(Clone, Debug)]
pub enum Fate {
    Serve,
    /// It is served after this long, unless the client has given up by then.
    Delay(Duration),
    /// It is served at once, and the answer takes this long.
    DelayAnswer(Duration),
    /// It is refused, and has no effect.
    Fail(Error),
    /// It is served, and the client gets a broken connection.
    LoseAnswer,
}

/// What becomes of an event on its way to one watch.
#[derive(Clone, Copy, Debug)]
pub enum Delivery {
    /// It arrives this long after its write, and holds up the events behind it.
    After(Duration),
    /// The connection breaks instead.
    Break,
    /// The watch ends with 410 instead, so its client must list again.
    Expire,
}

pub(super) type Hook<T> = Mutex<Option<Box<dyn FnMut(&Request) -> T + Send>>>;
type EventHook = Mutex<Option<Box<dyn FnMut(&Request, &Write) -> Delivery + Send>>>;

type AnswerHook = dyn FnMut(&Request, Option<&Error>) + Send;
type ReadLog = dyn Fn(&Key, &str, bool) -> Option<String> + Send;

pub(super) struct Shared {
    pub store: Mutex<Store>,
    /// Unlike a `watch` channel, this wakes its waiters in a fixed order.
    pub changed: Notify,
    /// The same for each resource, so that a write wakes only the watches that it may concern.
    pub changed_kinds: BTreeMap<String, Notify>,
    pub collector_paused: AtomicBool,
    /// How often all watches have been broken.
    pub breaks: AtomicUsize,
    pub kubelet: Mutex<Option<Box<ReadLog>>>,
    pub on_answer: Mutex<Option<Box<AnswerHook>>>,
    pub on_request: Hook<Fate>,
    pub authorizer: Hook<bool>,
    pub on_event: EventHook,
}

impl Shared {
    pub fn new(store: Store) -> Self {
        Self {
            changed_kinds: store.kinds.keys().map(|resource| (resource.clone(), Notify::new())).collect(),
            store: Mutex::new(store),
            changed: Notify::new(),
            collector_paused: AtomicBool::new(false),
            breaks: AtomicUsize::new(0),
            kubelet: Mutex::default(),
            on_answer: Mutex::default(),
            on_request: Mutex::default(),
            authorizer: Mutex::default(),
            on_event: Mutex::default(),
        }
    }

    /// Runs `change`, collects the garbage that it leaves, and wakes the watches.
    pub fn change<T>(&self, change: impl FnOnce(&mut Store) -> T) -> T {
        let mut store = self.store.lock();
        let version = store.version();
        let outcome = change(&mut store);
        if !self.collector_paused.load(Ordering::Relaxed) {
            store.collect_garbage();
        }
        for write in store.writes_after(version) {
            self.changed.notify_waiters();
            self.changed_kinds.get(&write.key.resource).into_iter().for_each(Notify::notify_waiters);
        }
        outcome
    }
}
