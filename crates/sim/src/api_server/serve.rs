//! Takes a request through the hooks to its answer.

use std::io;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use tokio::time::sleep;

use super::error::{Error, Result};
use super::request::Request;
use super::shared::{Fate, Shared};
use super::{rbac, verbs, watch};

/// The real API server's limit.
const MAX_BODY: usize = 3 * 1024 * 1024;

pub(super) async fn serve(
    shared: Arc<Shared>,
    user: String,
    request: http::Request<kube::client::Body>,
) -> io::Result<Response> {
    let (head, body) = request.into_parts();
    let body = to_bytes(Body::new(body), MAX_BODY).await.map_err(|error| Error::new(413, error.to_string()));
    let request = match body.and_then(|body| Request::parse(&user, &head, &body)) {
        Ok(request) => request,
        Err(error) => return Ok(refusal(&error)),
    };
    let fate = shared.on_request.lock().as_mut().map_or(Fate::Serve, |hook| hook(&request));
    if let Fate::Delay(delay) = fate {
        sleep(delay).await;
    }
    let outcome = if let Fate::Fail(error) = &fate { Err(error.clone()) } else { answer(&shared, &request) };
    if let Some(hook) = shared.on_answer.lock().as_mut() {
        hook(&request, outcome.as_ref().err());
    }
    let code = if request.verb == "create" { StatusCode::CREATED } else { StatusCode::OK };
    let response = outcome.map_or_else(|error| refusal(&error), |body| (code, body).into_response());
    match fate {
        Fate::LoseAnswer => return Err(io::ErrorKind::ConnectionReset.into()),
        Fate::DelayAnswer(delay) => sleep(delay).await,
        _ => {}
    }
    Ok(response)
}

fn answer(shared: &Arc<Shared>, request: &Request) -> Result<Body> {
    match request.resource.as_str() {
        "selfsubjectaccessreviews" => return Ok(rbac::review_access(shared, request).to_string().into()),
        "selfsubjectrulesreviews" => return Ok(rbac::review_rules(shared, request).to_string().into()),
        _ => rbac::authorize(shared, request)?,
    }
    match (request.verb.as_str(), request.resource.as_str(), request.subresource.as_str()) {
        ("create", "localsubjectaccessreviews" | "subjectaccessreviews", _) => {
            Ok(rbac::review_access(shared, request).to_string().into())
        }
        ("get", "pods", "log") => log(shared, request).map(Body::from),
        ("watch", ..) => watch::start(shared, request.clone()),
        _ => shared.change(|store| verbs::answer(store, request)).map(Body::from),
    }
}

fn refusal(error: &Error) -> Response {
    let code = StatusCode::from_u16(error.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (code, error.status().to_string()).into_response()
}

fn log(shared: &Shared, request: &Request) -> Result<Vec<u8>> {
    let (pod, container) = (request.key(), request.parameter("container"));
    let timestamps = request.parameter("timestamps") == "true";
    shared.store.lock().get(&pod)?;
    let log = shared
        .kubelet
        .lock()
        .as_ref()
        .and_then(|kubelet| kubelet(&pod, container, timestamps))
        .ok_or_else(|| {
            Error::new(400, format!("container \"{container}\" in pod \"{}\" is waiting to start", pod.name))
        })?;
    let skipped = log.lines().count().saturating_sub(request.number("tailLines")?.unwrap_or(usize::MAX));
    let tail = log.split_inclusive('\n').skip(skipped).flat_map(str::bytes);
    Ok(tail.take(request.number("limitBytes")?.unwrap_or(usize::MAX)).collect())
}
