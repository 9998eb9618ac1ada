//! `/healthz` and `/readyz`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::StatusCode;
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;

#[derive(Clone)]
pub(crate) struct Probes {
    pub metrics: Metrics,
    pub shutdown: CancellationToken,
    ready: Arc<AtomicBool>,
}

impl Probes {
    pub fn new(metrics: Metrics, shutdown: CancellationToken) -> Self {
        Self { metrics, shutdown, ready: Arc::default() }
    }

    pub fn mark_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    pub fn router(&self) -> Router {
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .with_state(self.clone())
    }
}

async fn readiness(State(probes): State<Probes>) -> (StatusCode, &'static str) {
    if probes.shutdown.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if probes.ready.load(Ordering::Relaxed) {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "starting\n")
    }
}

#[cfg(test)]
mod tests {
    use axum::body::{Body, to_bytes};
    use tower::ServiceExt;

    use super::*;

    fn probes() -> Probes {
        Probes::new(Metrics::new("test").unwrap(), CancellationToken::new())
    }

    async fn fetch(probes: &Probes, path: &str) -> (u16, String) {
        let request = http::Request::get(path).body(Body::empty()).unwrap();
        let (head, body) = probes.router().oneshot(request).await.unwrap().into_parts();
        (head.status.as_u16(), String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap())
    }

    #[tokio::test]
    async fn ready_between_start_and_stop_and_alive_throughout() {
        let probes = probes();
        assert_eq!(fetch(&probes, "/readyz").await, (503, "starting\n".into()));
        probes.mark_ready();
        assert_eq!(fetch(&probes, "/readyz").await, (200, "ok\n".into()));
        probes.shutdown.cancel();
        assert_eq!(fetch(&probes, "/readyz").await, (503, "stopping\n".into()));
        assert_eq!(fetch(&probes, "/healthz").await, (200, "ok\n".into()));
    }
}
