//! A watch, which follows the log of writes.

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::Body;
use futures::{StreamExt, stream};
use kube::api::DynamicObject;
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::error::{Error, Result};
use super::kinds::Kind;
use super::request::Request;
use super::selector::Selector;
use super::shared::{Delivery, Shared};
use super::store::Write;
use super::verbs::{kind_of, selected, shown};

const DEFAULT_TIMEOUT_SECONDS: u32 = 1800;

struct Watch {
    shared: Arc<Shared>,
    request: Request,
    kind: Kind,
    selector: Selector,
    /// The last version that it has dealt with.
    version: usize,
    deadline: Instant,
    breaks: usize,
}

enum Step {
    Event(String),
    Last(Option<String>),
    Broken,
}

pub(super) fn start(shared: &Arc<Shared>, request: Request) -> Result<Body> {
    let store = shared.store.lock();
    let (kind, selector) = (kind_of(&store, &request)?, Selector::of(&request)?);
    let (version, present) = match request.number("resourceVersion")? {
        None | Some(0) => (store.version(), selected(&store, &request, store.version())?),
        Some(version) => (version, Vec::new()),
    };
    if let Err(expired) = store.check_kept(version) {
        return Ok(event("ERROR", &expired.status()).into());
    }
    let present: Vec<_> = present.iter().map(|(_, it)| Ok(event("ADDED", &shown(&request, it)))).collect();
    let seconds = request.number("timeoutSeconds")?.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    let breaks = shared.breaks.load(Ordering::Relaxed);
    let watch = Watch { shared: shared.clone(), request, kind, selector, version, deadline, breaks };
    let later = stream::unfold(Some(watch), |watch| async {
        let mut watch = watch?;
        match watch.next().await {
            Step::Event(event) => Some((Ok(event), Some(watch))),
            Step::Last(event) => Some((Ok(event?), None)),
            Step::Broken => Some((Err(io::Error::from(io::ErrorKind::ConnectionReset)), None)),
        }
    });
    Ok(Body::from_stream(stream::iter(present).chain(later)))
}

impl Watch {
    async fn next(&mut self) -> Step {
        let shared = self.shared.clone();
        let of_kind = shared.changed_kinds.get(&self.request.resource).unwrap_or(&shared.changed);
        loop {
            let changed = of_kind.notified();
            if shared.breaks.load(Ordering::Relaxed) != self.breaks {
                return Step::Broken;
            }
            if let Some((write, event)) = self.next_event() {
                return self.deliver(&write, event).await;
            }
            if timeout_at(self.deadline, changed).await.is_err() {
                let missed = self.next_event();
                return Step::Last(self.bookmark().filter(|_| missed.is_none()));
            }
        }
    }

    fn next_event(&mut self) -> Option<(Write, String)> {
        let store = self.shared.store.lock();
        let mut writes = store.writes_after(self.version).iter();
        let found = writes.find_map(|write| self.event_for(write).map(|event| (write.clone(), event)));
        self.version = found.as_ref().map_or(store.version(), |(write, _)| write.version);
        found
    }

    /// An object that begins or ceases to match the selector is added or deleted, as far as the watch knows.
    fn event_for(&self, write: &Write) -> Option<String> {
        let matches = |object: &&DynamicObject| self.selector.matches(&write.key, object);
        match (write.before.as_deref().filter(matches), write.after.as_deref().filter(matches)) {
            (None, None) => None,
            (None, Some(after)) => Some(event("ADDED", &shown(&self.request, after))),
            (Some(_), Some(after)) => Some(event("MODIFIED", &shown(&self.request, after))),
            (Some(before), None) => {
                let mut last = before.clone();
                last.metadata.resource_version = Some(write.version.to_string());
                Some(event("DELETED", &shown(&self.request, &last)))
            }
        }
    }

    async fn deliver(&self, write: &Write, change: String) -> Step {
        let delivery = self.shared.on_event.lock().as_mut().map(|hook| hook(&self.request, write));
        match delivery {
            None | Some(Delivery::After(Duration::ZERO)) => {}
            Some(Delivery::After(lag)) => {
                let started = self.shared.store.lock().started;
                sleep_until(started + write.at + lag).await;
            }
            Some(Delivery::Break) => return Step::Broken,
            Some(Delivery::Expire) => {
                return Step::Last(Some(event(
                    "ERROR",
                    &Error::new(410, "too old resource version").status(),
                )));
            }
        }
        Step::Event(change)
    }

    /// Lets a quiet watch resume from a version that has not been compacted.
    fn bookmark(&self) -> Option<String> {
        let (types, metadata) = (&self.kind.types, json!({ "resourceVersion": self.version.to_string() }));
        let object = json!({ "apiVersion": types.api_version, "kind": types.kind, "metadata": metadata });
        (self.request.parameter("allowWatchBookmarks") == "true").then(|| event("BOOKMARK", &object))
    }
}

fn event(change: &str, object: &impl Display) -> String {
    format!("{{\"type\":\"{change}\",\"object\":{object}}}\n")
}
