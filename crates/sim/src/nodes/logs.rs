//! The kubelet's `containerLogs` endpoint, from which the API server fetches a pod's log.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::routing::get;
use futures::TryFutureExt;
use http::StatusCode;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tower::ServiceExt;

use super::node::ADDRESS;
use super::port_forward;
use crate::Tls;
use crate::runner::Log;
use crate::server::{accept_forever, serve_http, tls_acceptor};

/// Namespace, pod and container.
type Key = (String, String, String);

#[derive(Clone, Default)]
pub(super) struct Logs(Arc<Mutex<HashMap<Key, (uuid::Uuid, Log)>>>);

/// Keeps a container's log available until it is dropped.
pub(super) struct Published {
    logs: Logs,
    key: Key,
    id: uuid::Uuid,
    pub log: Log,
}

impl Drop for Published {
    fn drop(&mut self) {
        let mut logs = self.logs.0.lock();
        // A new pod of the same name may already have taken the place.
        if logs.get(&self.key).is_some_and(|(id, _)| *id == self.id) {
            logs.remove(&self.key);
        }
    }
}

impl Logs {
    pub fn publish(&self, key: Key) -> Published {
        let (id, log) = (crate::uuid(), Log::in_memory());
        self.0.lock().insert(key.clone(), (id, log.clone()));
        Published { logs: self.clone(), key, id, log }
    }

    pub fn text(&self, key: &Key, timestamps: bool) -> Option<String> {
        self.0.lock().get(key).map(|(_, log)| log.read(timestamps))
    }

    pub fn rotate(&self, line: &str) {
        self.0.lock().values().for_each(|(_, log)| log.rotate(line));
    }

    /// Serves HTTPS on loopback, with a certificate that the API server must not verify. Returns the port.
    pub async fn serve(&self, client: kube::Client, tasks: &mut JoinSet<()>) -> Result<u16> {
        let tls = tls_acceptor(&Tls::generate(&[ADDRESS])?.0)?;
        let listener = TcpListener::bind((ADDRESS, 0)).await?;
        let port = listener.local_addr()?.port();
        let router = Router::new()
            .route("/containerLogs/{namespace}/{pod}/{container}", get(read))
            .with_state(self.clone())
            .route("/portForward/{namespace}/{pod}", get(port_forward::connect).with_state(client));
        tasks.spawn(accept_forever(listener, move |stream| {
            let (handshake, router) = (tls.accept(stream), router.clone());
            async move {
                if let Ok(stream) = handshake.await {
                    serve_http(stream, move |request| {
                        router.clone().oneshot(request).map_err(|never| match never {})
                    })
                    .await;
                }
            }
        }));
        Ok(port)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Limits {
    tail_lines: Option<usize>,
    limit_bytes: Option<usize>,
    #[serde(default)]
    timestamps: bool,
}

async fn read(
    State(logs): State<Logs>,
    Path(key): Path<Key>,
    Query(limits): Query<Limits>,
) -> Result<Vec<u8>, (StatusCode, String)> {
    let Some(text) = logs.text(&key, limits.timestamps) else {
        return Err((
            StatusCode::BAD_REQUEST,
            format!("container {:?} in pod {:?} is waiting to start", key.2, key.1),
        ));
    };
    let skipped = limits.tail_lines.map_or(0, |tail| text.lines().count().saturating_sub(tail));
    let bytes = text.split_inclusive('\n').skip(skipped).flat_map(str::bytes);
    Ok(bytes.take(limits.limit_bytes.unwrap_or(usize::MAX)).collect())
}
