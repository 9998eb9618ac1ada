//! Kubernetes Events, published in the background so that they never slow or fail the work they describe.
//!
//! kube's `Recorder` folds Events with the same reason into one, which loses a new message.

use std::collections::{HashSet, VecDeque};
use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Api;
use kube::api::{ObjectMeta, PostParams};
use paddock_clock as clock;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::Instant;

const QUEUE_LENGTH: usize = 1024;
const QUIET_PERIOD: Duration = Duration::from_mins(2);
const MAX_REMEMBERED: usize = 16_384;
/// The API server's limits, in bytes.
const MAX_NOTE: usize = 1024;
const MAX_WORD: usize = 128;

/// Publishes Events. A repeat within two minutes is dropped, and so is any Event while the queue is full.
#[derive(Clone)]
pub struct Events {
    queue: mpsc::Sender<Event>,
    recent: Arc<Mutex<Recent>>,
}

impl Events {
    /// Starts the task that publishes in the name of `controller`. It ends with the last clone.
    pub fn new(client: kube::Client, controller: &str) -> Self {
        let (queue, queued) = mpsc::channel(QUEUE_LENGTH);
        tokio::spawn(publish(client, controller.to_owned(), queued));
        Self { queue, recent: Arc::default() }
    }

    pub fn normal(&self, regarding: ObjectReference, reason: impl Display, note: impl Display) {
        self.enqueue(event("Normal", regarding, &reason.to_string(), &note.to_string()));
    }

    pub fn warning(&self, regarding: ObjectReference, reason: impl Display, note: impl Display) {
        self.enqueue(event("Warning", regarding, &reason.to_string(), &note.to_string()));
    }

    fn enqueue(&self, event: Event) {
        // The place comes first, so that an Event dropped here does not silence its repeat.
        let Ok(place) = self.queue.try_reserve() else {
            return tracing::debug!(reason = event.reason, "dropped an Event, since too many are waiting");
        };
        if self.recent.lock().is_news(&event, Instant::now()) {
            place.send(event);
        }
    }
}

fn event(kind: &str, regarding: ObjectReference, reason: &str, note: &str) -> Event {
    let subject = cut(regarding.name.as_deref().unwrap_or("paddock"), MAX_WORD).trim_end_matches(['-', '.']);
    Event {
        metadata: ObjectMeta {
            name: Some(format!("{subject}.{:08x}{:08x}", clock::random(), clock::random())),
            namespace: regarding.namespace.clone(),
            ..ObjectMeta::default()
        },
        type_: Some(kind.to_owned()),
        event_time: Some(MicroTime(clock::now())),
        action: Some("Reconcile".to_owned()),
        reason: Some(cut(reason, MAX_WORD).to_owned()),
        note: Some(cut(note, MAX_NOTE).to_owned()),
        regarding: Some(regarding),
        ..Event::default()
    }
}

fn cut(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}

async fn publish(client: kube::Client, controller: String, mut queued: mpsc::Receiver<Event>) {
    let instance = cut(&crate::service::identity(), MAX_WORD).to_owned();
    while let Some(mut event) = queued.recv().await {
        event.reporting_controller = Some(controller.clone());
        event.reporting_instance = Some(instance.clone());
        let namespace = event.metadata.namespace.as_deref().unwrap_or("default");
        let events = Api::<Event>::namespaced(client.clone(), namespace);
        if let Err(error) = events.create(&PostParams::default(), &event).await
            && !namespace_is_going(&error)
        {
            tracing::warn!(namespace, reason = event.reason, %error, "cannot publish an Event");
        }
    }
}

/// Whether a create has failed because its namespace is being deleted, or has been.
pub fn namespace_is_going(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else { return false };
    let mut causes = status.details.iter().flat_map(|it| &it.causes);
    status.is_not_found() || causes.any(|it| it.reason == "NamespaceTerminating")
}

/// Fingerprints of the Events of the last [`QUIET_PERIOD`].
#[derive(Default)]
struct Recent {
    seen: HashSet<u64>,
    oldest_first: VecDeque<(u64, Instant)>,
    hasher: RandomState,
}

impl Recent {
    fn is_news(&mut self, event: &Event, now: Instant) -> bool {
        while let Some(&(oldest, at)) = self.oldest_first.front()
            && (now.duration_since(at) >= QUIET_PERIOD || self.seen.len() >= MAX_REMEMBERED)
        {
            self.seen.remove(&oldest);
            self.oldest_first.pop_front();
        }
        let subject = event.regarding.as_ref().map(|it| (&it.kind, &it.namespace, &it.name, &it.uid));
        let fingerprint = self.hasher.hash_one((subject, &event.type_, &event.reason, &event.note));
        let is_news = self.seen.insert(fingerprint);
        if is_news {
            self.oldest_first.push_back((fingerprint, now));
        }
        is_news
    }
}

#[cfg(test)]
mod tests {
    use http::{Request, Response};
    use kube::client::Body;

    use super::*;

    fn pod(name: &str) -> ObjectReference {
        ObjectReference {
            name: Some(name.into()),
            namespace: Some("ci".into()),
            ..ObjectReference::default()
        }
    }

    #[test]
    fn a_repeat_is_news_again_after_two_minutes() {
        let (mut recent, start) = (Recent::default(), Instant::now());
        let mut is_news = |version: &str, second| {
            let regarding = ObjectReference { resource_version: Some(version.into()), ..pod("a") };
            recent.is_news(&event("Warning", regarding, "Failed", "why"), start + Duration::from_secs(second))
        };
        assert_eq!([is_news("1", 0), is_news("2", 119), is_news("3", 120)], [true, false, true]);
    }

    #[test]
    fn memory_is_bounded() {
        let (mut recent, now) = (Recent::default(), Instant::now());
        for n in 0..MAX_REMEMBERED + 10 {
            assert!(recent.is_news(&event("Normal", pod("a"), "Counted", &n.to_string()), now));
        }
        assert_eq!((recent.seen.len(), recent.oldest_first.len()), (MAX_REMEMBERED, MAX_REMEMBERED));
    }

    #[test]
    fn long_text_is_cut_to_what_the_api_server_accepts() {
        let event = event("Normal", pod(&"a-".repeat(126)), "Long", &"€".repeat(400));
        assert_eq!(event.note.unwrap(), "€".repeat(341));
        assert!(event.metadata.name.unwrap().starts_with(&format!("{}a.", "a-".repeat(63))));
    }

    #[tokio::test]
    async fn each_different_event_is_published_once() {
        let (sender, mut published) = mpsc::unbounded_channel();
        let api = tower::service_fn(move |request: Request<Body>| {
            let sender = sender.clone();
            async move {
                assert_eq!(request.uri().path(), "/apis/events.k8s.io/v1/namespaces/ci/events");
                let body = request.into_body().collect_bytes().await?;
                let event: Event = serde_json::from_slice(&body).unwrap();
                assert_eq!(event.reporting_controller.as_deref(), Some("paddock-test"));
                sender.send((event.regarding.unwrap().name.unwrap(), event.note.unwrap())).unwrap();
                kube::Result::<_>::Ok(Response::new(Body::from(body)))
            }
        });
        let events = Events::new(kube::Client::new(api, "default"), "paddock-test");
        for (name, note) in [("a", "one"), ("a", "one"), ("a", "two"), ("b", "one")] {
            events.warning(pod(name), "Failed", note);
        }
        drop(events);

        let mut notes = Vec::new();
        while let Some((name, note)) = published.recv().await {
            notes.push(format!("{name}: {note}"));
        }
        assert_eq!(notes, ["a: one", "a: two", "b: one"]);
    }
}
