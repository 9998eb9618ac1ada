//! Answers a request, with ARC's words wherever ARC has some.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::get;
use futures::future::try_join_all;
use http::StatusCode;
use paddock_engine::history::Note;
use paddock_service::Outbox;
use tokio::time::timeout;

use crate::intake::{Delivery, Intake};
use crate::metrics::{Metrics, QueueTimes};
use crate::payload::JobEvent;
use crate::refusal::Refusal;
use crate::routing::Routing;
use crate::writer::Writer;

/// GitHub hangs up after ten seconds.
const ANSWER_WITHIN: Duration = Duration::from_secs(8);

pub(crate) struct Handler {
    pub intake: Intake,
    pub routing: Routing,
    pub writer: Arc<Writer>,
    pub metrics: Metrics,
    pub queue_times: Arc<QueueTimes>,
    pub history: Outbox,
}

impl Handler {
    pub(crate) fn router(self) -> Router {
        let any_path = get(async || "webhook server is running\n").post(answer);
        Router::new().fallback_service(any_path.with_state(Arc::new(self)))
    }

    async fn accept(&self, request: Request) -> Result<String, Refusal> {
        match self.intake.read(request).await? {
            Delivery::Ping => Ok("pong".into()),
            Delivery::Other => Ok("ignored: only workflow_job events are used".into()),
            Delivery::Job(event) => {
                self.metrics.observe(&event);
                timeout(ANSWER_WITHIN, self.store(event)).await.map_err(|_| Refusal::NotStored)?
            }
        }
    }

    /// The history service may have missed a short-lived runner, as it does while the API server restarts.
    fn placed(&self, mut note: Note) -> Note {
        if let Some(pool) = note.runner.as_deref().and_then(|it| self.routing.caches.pool_of(it)) {
            (note.namespace, note.job.pool) = (Some(pool.namespace), Some(pool.name));
        }
        note
    }

    async fn store(&self, event: Box<JobEvent>) -> Result<String, Refusal> {
        let Some(news) = event.news() else { return Ok("ignored: the job needs no runner yet".into()) };
        let heard_at = paddock_clock::now();
        // Routing may wait for GitHub, and only a job without a runner needs it for its note.
        let note = event.note(None, heard_at).map(|note| self.placed(note));
        let is_noted = note.inspect(|note| self.history.send(note)).is_some();
        let autoscalers = self.routing.autoscalers_for(&event).await;
        self.queue_times.observe(&event, autoscalers.first());
        let namespace = autoscalers.first().map(|it| it.namespace.as_str());
        if let Some(note) = event.note(namespace, heard_at).filter(|_| !is_noted) {
            self.history.send(&note);
        }
        drop(event);
        let Some(first) = autoscalers.first() else {
            return Ok("no horizontalrunnerautoscaler to scale for this github event".into());
        };
        try_join_all(autoscalers.iter().map(|it| self.writer.store(it, news.clone()))).await?;
        let mut answer = format!("recorded job {} on {}", news.id, first.name);
        if self.routing.is_left_to_arc(first) {
            answer.push_str("; Paddock stands by for ARC, and starts no runner until that has stopped");
            tracing::info!(namespace = first.namespace, "{answer}");
        }
        Ok(answer)
    }
}

async fn answer(State(handler): State<Arc<Handler>>, request: Request) -> (StatusCode, String) {
    let delivery = request.headers().get("x-github-delivery").and_then(|it| it.to_str().ok());
    let delivery = format!("{:.64}", delivery.unwrap_or_default());
    let (status, text) = match handler.accept(request).await {
        Ok(text) => (StatusCode::OK, text),
        Err(refusal) => (refusal.status(), refusal.to_string()),
    };
    // Anybody can cause the other refusals, so they only count in the metrics.
    if status.is_server_error() {
        tracing::warn!(delivery, %status, text);
    } else {
        tracing::debug!(delivery, %status, text);
    }
    handler.metrics.answered(status);
    (status, text)
}
