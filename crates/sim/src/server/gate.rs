//! What every named endpoint's requests pass through: counting, faults and the common checks.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::MethodRouter;
use axum::{Extension, Router};
use http::header::{AUTHORIZATION, CONTENT_LENGTH, RETRY_AFTER, USER_AGENT};
use http::{HeaderValue, StatusCode};
use paddock_clock as clock;
use serde_json::Value;

use super::Shared;
use super::connection::Origin;
use super::rest::scope_of;
use crate::world::Refusal;
use crate::{Effect, Endpoint, ErrorBody};

/// Marks a response that must never be sent.
#[derive(Clone)]
pub(super) struct NoReply;

pub(super) struct Routes {
    server: Shared,
    router: Router<Shared>,
}

impl Routes {
    pub fn new(server: &Shared) -> Self {
        Self { server: server.clone(), router: Router::new() }
    }

    pub fn add(self, endpoint: Endpoint, path: &str, handler: MethodRouter<Shared>) -> Self {
        self.add_by(move |_| endpoint, path, handler)
    }

    /// For a route that serves more than one endpoint.
    pub fn add_by(
        mut self,
        endpoint_of: impl Fn(&Request) -> Endpoint + Clone + Send + Sync + 'static,
        path: &str,
        handler: MethodRouter<Shared>,
    ) -> Self {
        let server = self.server.clone();
        let gated = handler.route_layer(from_fn(move |Extension(origin), request: Request, next| {
            gate(server.clone(), endpoint_of(&request), origin, request, next)
        }));
        self.router = self.router.route(path, gated);
        self
    }

    pub fn finish(self) -> Router<Shared> {
        self.router
    }
}

pub(super) async fn unknown_route() -> Refusal {
    Refusal::not_found().blaming("there is no such route")
}

async fn gate(server: Shared, endpoint: Endpoint, origin: Origin, request: Request, next: Next) -> Response {
    let authorization = request.headers().get(AUTHORIZATION).and_then(|it| it.to_str().ok());
    let token = authorization.and_then(|it| it.rsplit(' ').next()).unwrap_or_default().to_owned();
    let (effects, cleared) = {
        let mut world = server.world.lock();
        world.traffic.count(endpoint, origin.proxied);
        (world.faults_for(endpoint, &token, scope_of(request.uri().path())), world.faults.cleared.clone())
    };
    for effect in &effects {
        match effect {
            Effect::Slow(delay) => _ = cleared.run_until_cancelled(tokio::time::sleep(*delay)).await,
            Effect::Hang => {
                cleared.cancelled().await;
                return Extension(NoReply).into_response();
            }
            Effect::Fail { status, body, retry_after } => return failure(*status, *body, *retry_after),
            Effect::RateLimit { reset_in } => return rate_limited(*reset_in),
            _ => {}
        }
    }
    if endpoint.is_management() && request.headers().get(USER_AGENT).is_none_or(HeaderValue::is_empty) {
        let message = "Request forbidden: a User-Agent header is required";
        return Refusal::rest(StatusCode::FORBIDDEN, message).blaming(message).into_response();
    }
    let points = if request.method().is_safe() { 1 } else { 5 };
    if endpoint.is_management()
        && request.uri().path().starts_with("/api/v3/")
        && let Err(refusal) = server.world.lock().spend_points(&token, endpoint, points)
    {
        return refusal.into_response();
    }
    let mut response = next.run(request).await;
    if let Ok(id) = HeaderValue::try_from(crate::uuid().to_string()) {
        response.headers_mut().insert("x-github-request-id", id);
    }
    if effects.is_empty() { response } else { distort(response, &effects).await }
}

fn failure(status: u16, body: ErrorBody, retry_after: Option<Duration>) -> Response {
    const MESSAGE: &str = "The simulator was told to fail this request.";
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = match body {
        _ if status.is_success() => status.into_response(),
        ErrorBody::Json => Refusal::rest(status, MESSAGE).into_response(),
        ErrorBody::Text => (status, MESSAGE).into_response(),
        ErrorBody::Html => {
            (status, Html(format!("<html>\n<body><h1>{MESSAGE}</h1></body>\n</html>\n"))).into_response()
        }
        ErrorBody::Empty => status.into_response(),
    };
    response.headers_mut().extend(retry_after.map(|wait| (RETRY_AFTER, wait.as_secs().into())));
    response
}

fn rate_limited(reset_in: Duration) -> Response {
    let reset = clock::now().as_second().saturating_add_unsigned(reset_in.as_secs());
    let headers = [("x-ratelimit-limit", 5000), ("x-ratelimit-remaining", 0), ("x-ratelimit-reset", reset)];
    (headers, Refusal::rest(StatusCode::FORBIDDEN, "API rate limit exceeded.")).into_response()
}

async fn distort(response: Response, effects: &[Effect]) -> Response {
    let (mut parts, body) = response.into_parts();
    let mut bytes = to_bytes(body, usize::MAX).await.unwrap_or_default().to_vec();
    let mut json = serde_json::from_slice::<Value>(&bytes).ok();
    let mut mark = "";
    for effect in effects {
        match (effect, &mut json) {
            (Effect::LoseReply, _) => _ = parts.extensions.insert(NoReply),
            (Effect::ByteOrderMark, _) => mark = "\u{feff}",
            (Effect::SwapKeyCase, Some(json)) => rewrite(json, &swap_key_case),
            (Effect::Nulls, Some(json)) => rewrite(json, &null_if_zero),
            (Effect::Set { pointer, value }, Some(json)) => {
                json.pointer_mut(pointer).into_iter().for_each(|target| target.clone_from(value));
            }
            _ => {}
        }
    }
    if let Some(json) = json {
        bytes = format!("{mark}{json}").into_bytes();
        parts.headers.remove(CONTENT_LENGTH);
    }
    Response::from_parts(parts, Body::from(bytes))
}

/// Applies `change` to every value, also inside the strings that hold a batch of job messages.
fn rewrite(value: &mut Value, change: &impl Fn(&mut Value)) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| rewrite(field, change)),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        Value::String(text) if text.starts_with("[{") => {
            if let Ok(mut batch) = serde_json::from_str(text) {
                rewrite(&mut batch, change);
                *text = batch.to_string();
            }
        }
        _ => {}
    }
    change(value);
}

fn swap_key_case(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    let swap = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    let swapped = |key: &str| key.chars().take(1).map(swap).chain(key.chars().skip(1)).collect();
    *fields = std::mem::take(fields).into_iter().map(|(key, value)| (swapped(&key), value)).collect();
}

fn null_if_zero(value: &mut Value) {
    if *value == 0 || *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty) {
        *value = Value::Null;
    }
}
