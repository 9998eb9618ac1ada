//! Error replies, in the shape that each of the simulated services gives them.

use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::RETRY_AFTER;
use serde_json::{Value, json};

pub(crate) type Outcome<T> = Result<T, Refusal>;

/// Travels in the response's extensions too, so that violations are recorded in one place.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    status: StatusCode,
    body: Value,
    retry_after_seconds: Option<u64>,
    /// Set when the client broke the protocol, as opposed to meeting an ordinary "no".
    pub violation: Option<String>,
}

impl Refusal {
    pub fn new(status: StatusCode, body: Value) -> Self {
        Self { status, body, retry_after_seconds: None, violation: None }
    }

    pub fn rest(status: StatusCode, message: &str) -> Self {
        Self::new(status, json!({ "message": message, "documentation_url": "https://docs.github.com/rest" }))
    }

    /// An error of the Actions service, which names a .NET exception class.
    pub fn service(status: StatusCode, class: &str, message: &str) -> Self {
        let assembly = if class.starts_with("TaskAgent") {
            "GitHub.DistributedTask.WebApi"
        } else {
            "GitHub.Actions.Runtime.WebApi"
        };
        let body = json!({
            "$id": "1", "innerException": null, "message": message, "errorCode": 0, "eventId": 3000,
            "typeName": format!("{assembly}.{class}, {assembly}"), "typeKey": class,
        });
        Self::new(status, body)
    }

    /// An error of the broker that runners poll.
    pub fn broker(status: StatusCode, kind: &str, message: &str) -> Self {
        let body = json!({
            "source": "actions-broker-listener", "errorKind": kind,
            "statusCode": status.as_u16(), "errorMessage": message,
        });
        Self::new(status, body)
    }

    pub fn oauth(status: StatusCode, error: &str, description: &str) -> Self {
        Self::new(status, json!({ "error": error, "error_description": description }))
    }

    pub fn retry_after(self, wait: Option<Duration>) -> Self {
        Self { retry_after_seconds: wait.map(|wait| wait.as_secs() + 1), ..self }
    }

    pub fn version_too_old() -> Self {
        let message = "Runner version is deprecated and cannot receive messages.";
        Self::broker(StatusCode::FORBIDDEN, "RunnerVersionTooOld", message)
    }

    pub fn bad_credentials() -> Self {
        Self::rest(StatusCode::UNAUTHORIZED, "Bad credentials")
    }

    pub fn not_found() -> Self {
        Self::rest(StatusCode::NOT_FOUND, "Not Found")
    }

    /// A request that no correct client sends.
    pub fn malformed(message: &str) -> Self {
        Self::service(StatusCode::BAD_REQUEST, "InvalidRequestException", message).blaming(message)
    }

    /// Marks this refusal as a violation of the protocol.
    pub fn blaming(self, violation: &str) -> Self {
        Self { violation: Some(violation.to_owned()), ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self.body)).into_response();
        response.headers_mut().extend(self.retry_after_seconds.map(|seconds| (RETRY_AFTER, seconds.into())));
        response.extensions_mut().insert(self);
        response
    }
}
