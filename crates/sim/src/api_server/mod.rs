//! A Kubernetes API server in memory, with its garbage collector.
//!
//! It has no socket, thread or task. Its time is tokio's and its randomness comes from a seed, so on a paused
//! runtime one seed gives one trace. A conformance suite in `tests/` holds it to the real server's behaviour.

mod admission;
mod collector;
mod error;
mod kinds;
mod patch;
mod rbac;
mod request;
mod selector;
mod serve;
mod shared;
mod store;
mod verbs;
mod watch;
mod writes;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::response::Response;
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use kube::api::DynamicObject;
use serde_json::Value;
use tokio::sync::Notify;
use tower::util::BoxCloneService;

pub use self::error::Error;
pub use self::request::Request;
use self::shared::Shared;
pub use self::shared::{Delivery, Fate};
pub use self::store::{Key, Write};
use self::store::{Store, Writer};
use self::writes::Part;

/// A handle on the server. Its methods for objects act at once and pass no hook, so they suit a simulated
/// kubelet, a test's checks, and the hooks themselves.
#[derive(Clone)]
pub struct ApiServer(Arc<Shared>);

impl ApiServer {
    /// An empty server whose clock now reads `epoch`.
    pub fn new(crds: &[CustomResourceDefinition], seed: u64, epoch: Timestamp) -> Self {
        Self(Arc::new(Shared::new(Store::new(kinds::by_resource(crds), seed, epoch))))
    }

    /// `user` names the client to the hooks and in the log of writes.
    pub fn client(&self, user: &str) -> kube::Client {
        kube::Client::new(self.service(user), "default")
    }

    /// For a client with layers of its own.
    pub fn service(
        &self,
        user: &str,
    ) -> BoxCloneService<http::Request<kube::client::Body>, Response, io::Error> {
        let (shared, user) = (self.0.clone(), user.to_owned());
        BoxCloneService::new(tower::service_fn(move |request| {
            serve::serve(shared.clone(), user.clone(), request)
        }))
    }

    pub fn now(&self) -> Timestamp {
        self.0.store.lock().now()
    }

    pub fn get(&self, key: &Key) -> Option<Arc<DynamicObject>> {
        self.0.store.lock().get(key).ok()
    }

    /// The objects of all namespaces.
    pub fn list(&self, resource: &str) -> Vec<Arc<DynamicObject>> {
        self.0.store.lock().all(resource).map(|(_, object)| object.clone()).collect()
    }

    /// As for a client, a status in `object` is ignored.
    pub fn create(&self, key: &Key, object: &Value) -> Result<Arc<DynamicObject>, Error> {
        let mut object: DynamicObject = serde_json::from_value(object.clone())?;
        object.metadata.name = Some(key.name.clone());
        object.metadata.namespace = Some(key.namespace.clone()).filter(|it| !it.is_empty());
        self.0.change(|store| store.create(Writer::default(), &key.resource, object))
    }

    /// Applies a merge patch, which may change the status and the rest together.
    pub fn patch(&self, key: &Key, changes: &Value) -> Result<Arc<DynamicObject>, Error> {
        self.0.change(|store| {
            let object = patch::apply(&store.kind(&key.resource)?, &*store.get(key)?, patch::MERGE, changes)?;
            store.update(Writer::default(), key, Part::All, object)
        })
    }

    /// A kubelet confirms a pod's end with a grace period of 0.
    pub fn delete(&self, key: &Key, options: &DeleteOptions) -> Result<(), Error> {
        self.0.change(|store| store.delete(Writer::default(), key, options)).map(drop)
    }

    /// Has `kubelet` give a container's log, with timestamps or not. Without one, the container counts as not started.
    pub fn serve_logs(&self, kubelet: impl Fn(&Key, &str, bool) -> Option<String> + Send + 'static) {
        *self.0.kubelet.lock() = Some(Box::new(kubelet));
    }

    /// Tells `hook` of each request that is answered, with the refusal if it is one.
    pub fn on_answer(&self, hook: impl FnMut(&Request, Option<&Error>) + Send + 'static) {
        *self.0.on_answer.lock() = Some(Box::new(hook));
    }

    /// The writes after a resource version, oldest first. With 0 it gives them all, even after a compaction.
    pub fn writes_after(&self, version: usize) -> Vec<Write> {
        self.0.store.lock().writes_after(version).to_vec()
    }

    /// Waits for the first write after a resource version.
    pub async fn next_write(&self, version: usize) -> Write {
        loop {
            let changed = self.0.changed.notified();
            if let Some(write) = self.0.store.lock().writes_after(version).first() {
                return write.clone();
            }
            changed.await;
        }
    }

    /// Lets `hook` decide what becomes of each request, in place of any earlier hook.
    pub fn on_request(&self, hook: impl FnMut(&Request) -> Fate + Send + 'static) {
        *self.0.on_request.lock() = Some(Box::new(hook));
    }

    /// Lets `hook` decide what becomes of each event. It is given the watch's request and the write.
    pub fn on_event(&self, hook: impl FnMut(&Request, &Write) -> Delivery + Send + 'static) {
        *self.0.on_event.lock() = Some(Box::new(hook));
    }

    /// Lets `allows` refuse what RBAC grants, in requests and access reviews alike.
    pub fn authorize(&self, allows: impl FnMut(&Request) -> bool + Send + 'static) {
        *self.0.authorizer.lock() = Some(Box::new(allows));
    }

    /// Breaks the connection of every open watch.
    pub fn break_watches(&self) {
        self.0.breaks.fetch_add(1, Ordering::Relaxed);
        self.0.changed_kinds.values().for_each(Notify::notify_waiters);
    }

    /// From now on, a watch or a page of a list that starts at an earlier version than the present gets 410.
    pub fn compact(&self) {
        let mut store = self.0.store.lock();
        store.compacted = store.version();
    }

    /// Unless it is paused, the garbage collector finishes its work within each write.
    pub fn pause_collector(&self, paused: bool) {
        self.0.collector_paused.store(paused, Ordering::Relaxed);
        self.0.change(|_| ());
    }
}
