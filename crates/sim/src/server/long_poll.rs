//! Holding a request until there is something to say.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::Value;
use tokio::sync::Notify;

use super::request::Call;
use crate::world::{Outcome, World};

/// Tells the world when a poll ends, also when that is because the client hung up and the handler was dropped.
struct Open<'a, F: Fn(&mut World, bool)> {
    call: &'a Call,
    answered: bool,
    close: F,
}

impl<F: Fn(&mut World, bool)> Drop for Open<'_, F> {
    fn drop(&mut self) {
        (self.close)(&mut self.call.world(), self.answered);
    }
}

/// Answers with what `next` finds, asking again whenever `changed` fires, or with 202 once the hold is over.
/// `close` learns whether the poll was answered.
pub(super) async fn hold(
    call: &Call,
    changed: &Notify,
    next: impl Fn(&mut World) -> Outcome<Option<Value>>,
    close: impl Fn(&mut World, bool),
) -> Outcome<Response> {
    let mut open = Open { call, answered: false, close };
    let limit = call.world().settings.poll_hold;
    let message = async {
        loop {
            // Made before looking, so that a change in between is not missed.
            let change = changed.notified();
            if let Some(message) = next(&mut call.world())? {
                return Ok(Json(message).into_response());
            }
            change.await;
        }
    };
    let reply = tokio::time::timeout(limit, message)
        .await
        .unwrap_or_else(|_| Ok(StatusCode::ACCEPTED.into_response()));
    open.answered = reply.is_ok();
    reply
}
