//! Takes notes on jobs from the listener and the webhook server, and from nobody else.

use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::routing::post;
use http::StatusCode;
use paddock_api::names::HISTORY_AUDIENCE;
use paddock_engine::history::{Note, RunnerFacts};
use paddock_service::Service;
use paddock_service::tokens::{self, Keys, Rejection};

use crate::recorder::Recorder;
use crate::subject::Subject;

const MAX_BODY: usize = 8 * 1024 * 1024;

struct Intake {
    keys: Keys,
    senders: Vec<String>,
    recorder: Arc<Recorder>,
}

pub(crate) fn router(service: &Service, accounts: &[String], recorder: Arc<Recorder>) -> Router {
    let user = |account| format!("system:serviceaccount:{}:{account}", service.namespace());
    let intake =
        Intake { keys: Keys::new(service.client()), senders: accounts.iter().map(user).collect(), recorder };
    Router::new().route("/notes", post(take)).with_state(Arc::new(intake))
}

/// A note is acknowledged only once it is stored, so a restart of this service loses none.
async fn take(State(intake): State<Arc<Intake>>, request: Request) -> Result<StatusCode, StatusCode> {
    let (head, body) = request.into_parts();
    match tokens::authenticate(&head.headers, &intake.keys, HISTORY_AUDIENCE).await {
        Ok(caller) if intake.senders.contains(&caller.user) => {}
        Ok(_) => return Err(StatusCode::FORBIDDEN),
        Err(Rejection::KeysUnavailable) => return Err(StatusCode::SERVICE_UNAVAILABLE),
        Err(_) => return Err(StatusCode::UNAUTHORIZED),
    }
    let body = to_bytes(body, MAX_BODY).await.or(Err(StatusCode::PAYLOAD_TOO_LARGE))?;
    let notes: Vec<Note> = serde_json::from_slice(&body).or(Err(StatusCode::BAD_REQUEST))?;
    let news = notes.into_iter().filter_map(|note| {
        Some((Subject::of(&note)?, RunnerFacts { jobs: vec![note.job], ..RunnerFacts::default() }))
    });
    let is_stored = intake.recorder.store(news.collect()).await;
    is_stored.then_some(StatusCode::NO_CONTENT).ok_or(StatusCode::SERVICE_UNAVAILABLE)
}
