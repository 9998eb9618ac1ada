//! Keeps a former leader from writing.
//!
//! A leader's work is dropped when its time is up. But when a whole process wakes from a pause, its other tasks
//! may run before the one that watches the time.

use std::sync::Arc;

use http::{Method, Request};
use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::Instant;

/// Open until it is given a time.
#[derive(Clone, Default)]
pub(super) struct Fence(Arc<Mutex<Option<Instant>>>);

impl Fence {
    pub fn close_at(&self, time: Instant) {
        *self.0.lock() = Some(time);
    }

    pub fn around(&self, client: kube::Client) -> kube::Client {
        let (fence, namespace) = (self.clone(), client.default_namespace().to_owned());
        let send = move |request: Request<Body>| {
            let (client, fence) = (client.clone(), fence.clone());
            async move {
                if request.method() != Method::GET && fence.is_closed() {
                    return Err(kube::Error::Service("this replica no longer leads".into()));
                }
                client.send(request).await
            }
        };
        kube::Client::new(tower::service_fn(send), namespace)
    }

    fn is_closed(&self) -> bool {
        self.0.lock().is_some_and(|time| time <= Instant::now())
    }
}
