//! Takes a request through the hooks to its answer.

use std::io;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use kube::ResourceExt;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::error::{Error, Result};
use super::request::Request;
use super::shared::{Fate, Shared};
use super::{verbs, watch};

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
    match &fate {
        Fate::Fail(error) => return Ok(refusal(error)),
        Fate::Delay(delay) => sleep(*delay).await,
        _ => {}
    }
    let code = if request.verb == "create" { StatusCode::CREATED } else { StatusCode::OK };
    let response =
        answer(&shared, request).map_or_else(|it| refusal(&it), |body| (code, body).into_response());
    match fate {
        Fate::LoseAnswer => return Err(io::ErrorKind::ConnectionReset.into()),
        Fate::DelayAnswer(delay) => sleep(delay).await,
        _ => {}
    }
    Ok(response)
}

fn answer(shared: &Arc<Shared>, request: Request) -> Result<Body> {
    let object = match (request.verb.as_str(), request.resource.as_str(), request.subresource.as_str()) {
        ("create", "selfsubjectaccessreviews", _) => review_access(shared, &request)?,
        ("create", "selfsubjectrulesreviews", _) => review_rules(shared),
        _ if !is_allowed(shared, &request) => return Err(forbidden(&request)),
        ("get", "pods", "log") => return log(shared, &request).map(Body::from),
        ("watch", ..) => return watch::start(shared, request),
        _ => shared.change(|store| verbs::answer(store, &request))?,
    };
    Ok(object.to_string().into())
}

fn refusal(error: &Error) -> Response {
    let code = StatusCode::from_u16(error.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (code, error.status().to_string()).into_response()
}

fn is_allowed(shared: &Shared, request: &Request) -> bool {
    shared.authorizer.lock().as_mut().is_none_or(|allows| allows(request))
}

/// Clients tell a missing permission from a refusal by admission by these words.
fn forbidden(Request { user, verb, resource, namespace, .. }: &Request) -> Error {
    let cause =
        format!("User \"{user}\" cannot {verb} resource \"{resource}\" in the namespace \"{namespace}\"");
    Error::new(403, format!("{resource} is forbidden: {cause}"))
}

fn review_access(shared: &Shared, request: &Request) -> Result<Value> {
    let SelfSubjectAccessReview { spec, .. } = serde_json::from_value(request.body.clone())?;
    let asked = spec.resource_attributes.clone().unwrap_or_default();
    let asked = Request {
        user: request.user.clone(),
        verb: asked.verb.unwrap_or_default(),
        resource: asked.resource.unwrap_or_default(),
        subresource: asked.subresource.unwrap_or_default(),
        namespace: asked.namespace.unwrap_or_default(),
        name: asked.name.unwrap_or_default(),
        ..Request::default()
    };
    Ok(json!({ "metadata": {}, "spec": spec, "status": { "allowed": is_allowed(shared, &asked) } }))
}

/// A hook cannot list its rules, like any authorizer other than RBAC.
fn review_rules(shared: &Shared) -> Value {
    let incomplete = shared.authorizer.lock().is_some();
    let everything = json!({ "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"] });
    let rules = if incomplete { Vec::new() } else { vec![everything] };
    let status = json!({ "incomplete": incomplete, "resourceRules": rules, "nonResourceRules": [] });
    json!({ "metadata": {}, "spec": {}, "status": status })
}

fn log(shared: &Shared, request: &Request) -> Result<Vec<u8>> {
    let (pod, container) = (shared.store.lock().get(&request.key())?, request.parameter("container"));
    let logs = shared.logs.lock();
    let log = logs.get(&(pod.uid().unwrap_or_default(), container.to_owned())).ok_or_else(|| {
        Error::new(400, format!("container \"{container}\" in pod \"{}\" is waiting to start", request.name))
    })?;
    let skipped = log.lines().count().saturating_sub(request.number("tailLines")?.unwrap_or(usize::MAX));
    let tail = log.split_inclusive('\n').skip(skipped).flat_map(str::bytes);
    Ok(tail.take(request.number("limitBytes")?.unwrap_or(usize::MAX)).collect())
}
