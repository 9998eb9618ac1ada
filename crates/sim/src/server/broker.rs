//! Where a runner signs in and waits for a job.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::response::Response;
use axum::routing::{delete, get, post};
use http::StatusCode;
use jsonwebtoken::dangerous::insecure_decode_claims;
use paddock_clock as clock;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::gate::Routes;
use super::long_poll::hold;
use super::request::{Call, form, json_body};
use super::run_service;
use crate::Endpoint;
use crate::world::{Credential, Outcome, Purpose, Refusal, World};

/// Not a setting: tests that shorten token lives are aimed at the controller and the listener.
const TOKEN_LIFE: Duration = Duration::from_hours(1);
const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

pub(super) fn routes(routes: Routes) -> Routes {
    routes
        .add(Endpoint::RunnerConnect, "/runner/_apis/connectionData", get(connection_data))
        .add(Endpoint::RunnerToken, "/runner/token", post(token))
        .add(Endpoint::RunnerCreateSession, "/broker/session", post(create_session))
        .add(Endpoint::RunnerDeleteSession, "/broker/session", delete(delete_session))
        .add(Endpoint::RunnerPoll, "/broker/message", get(poll))
        .add(Endpoint::RunnerAcknowledge, "/broker/acknowledge", post(acknowledge))
}

/// The id of the runner that calls.
pub(super) fn admit(call: &Call) -> Outcome<i64> {
    let runner = |purpose| if let Purpose::Runner(id) = purpose { Some(id) } else { None };
    Ok(call.world().credentials.admit(call.bearer()?, runner)?.0)
}

async fn connection_data(call: Call) -> Json<Value> {
    const MONIKER: &str = "PublicAccessMapping";
    Json(json!({
        "instanceId": crate::uuid(),
        "locationServiceData": {
            "serviceOwner": "a85b8835-c1a1-4aac-ae97-1c3d0ba72dbd",
            "accessMappings": [{ "moniker": MONIKER, "accessPoint": format!("{}/runner/", call.origin) }],
            "defaultAccessMappingMoniker": MONIKER,
            "serviceDefinitions": [],
        },
    }))
}

async fn token(call: Call, body: Bytes) -> Outcome<Json<Value>> {
    let assertion = client_assertion(&call, &body)?;
    let mut world = call.world();
    let Some(runner) = world.runner_for_assertion(&assertion, &call.server.runner_key.public) else {
        return Err(Refusal::oauth(
            StatusCode::BAD_REQUEST,
            "invalid_client",
            "The registration was not found.",
        ));
    };
    let token = world.credentials.issue(Purpose::Runner(runner), Credential::Irrevocable, TOKEN_LIFE);
    Ok(Json(json!({ "access_token": token, "token_type": "JWT", "expires_in": TOKEN_LIFE.as_secs() })))
}

/// The JWT of a token request that is made as the runner makes it. Its signature is yet to be checked.
fn client_assertion(call: &Call, body: &[u8]) -> Outcome<String> {
    let mut form = form(body);
    let mut field = |name| form.remove(name).unwrap_or_default();
    let assertion = field("client_assertion");
    let claims: Value = insecure_decode_claims(&assertion).unwrap_or_default();
    let text = |name| claims.get(name).and_then(Value::as_str);
    let time = |name| claims.get(name).and_then(Value::as_i64);
    let now = clock::now().as_second();
    let rules = [
        (field("grant_type") == "client_credentials", "grant_type must be client_credentials"),
        (field("client_assertion_type") == JWT_BEARER, "client_assertion_type must be jwt-bearer"),
        (text("sub").is_some() && text("iss") == text("sub"), "'iss' and 'sub' must be the client id"),
        (text("aud") == Some(&format!("{}{}", call.origin, call.path)), "'aud' must be this URL"),
        // The runner rounds its clock to the nearest second.
        (
            time("nbf") <= Some(now + 1) && Some(now) < time("exp"),
            "the assertion is not within its valid time",
        ),
    ];
    match rules.into_iter().find(|(kept, _)| !kept) {
        Some((_, rule)) => {
            Err(Refusal::oauth(StatusCode::BAD_REQUEST, "invalid_request", rule).blaming(rule))
        }
        None => Ok(assertion),
    }
}

async fn create_session(call: Call) -> Outcome<Json<Value>> {
    let runner = admit(&call)?;
    call.world().connect_runner(runner)?;
    Ok(Json(json!({ "sessionId": crate::uuid() })))
}

async fn delete_session(call: Call) -> Outcome<Json<Value>> {
    let runner = admit(&call)?;
    call.world().disconnect_runner(runner);
    Ok(Json(json!({})))
}

async fn poll(call: Call) -> Outcome<Response> {
    let runner = admit(&call)?;
    if call.world().is_ghost(runner) {
        return hold(&call, &Notify::new(), |_| Ok(None), |_, _| {}).await;
    }
    if call.world().settings.refuses_runner(call.query("runnerVersion").unwrap_or_default()) {
        return Err(Refusal::version_too_old());
    }
    let changed = call.world().open_runner_poll(runner)?;
    let run_service = run_service::url(&call.origin);
    let next = |world: &mut World| {
        let envelope = |(kind, body): (&str, Value)| json!({ "messageId": 1, "messageType": kind, "body": body.to_string() });
        Ok(world.next_runner_message(runner, &run_service)?.map(envelope))
    };
    hold(&call, &changed, next, |world, answered| world.close_runner_poll(runner, answered)).await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Acknowledge {
    runner_request_id: String,
}

async fn acknowledge(call: Call, body: Bytes) -> Outcome<Json<Value>> {
    let runner = admit(&call)?;
    let Acknowledge { runner_request_id } = json_body(&body)?;
    call.world().acknowledge_job(runner, &runner_request_id)?;
    Ok(Json(json!({})))
}
