//! The chain from a personal token or an App's key to the Actions service's admin token.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Request};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use http::StatusCode;
use jiff::Timestamp;
use paddock_clock as clock;
use serde::Deserialize;
use serde_json::{Value, json};

use super::actions::SERVICE_QUERY;
use super::gate::Routes;
use super::registration;
use super::request::{Call, json_body, require};
use super::rest::{Answer, Caller, SCOPES};
use crate::world::{Bucket, Credential, Outcome, Purpose, Scope, World};
use crate::{Endpoint, ServiceUrl};

type Created = Outcome<(StatusCode, Json<Value>)>;

pub(super) fn routes(routes: Routes) -> Routes {
    let kind_of_sign_in = |request: &Request| {
        if registration::is_from_runner(request.headers()) {
            Endpoint::ConfigSignIn
        } else {
            Endpoint::AdminToken
        }
    };
    let routes = SCOPES.iter().fold(routes, |routes, scope| {
        let path = format!("{scope}/actions/runners/registration-token");
        routes.add(Endpoint::RegistrationToken, &path, post(registration_token))
    });
    routes
        .add(
            Endpoint::InstallationToken,
            "/api/v3/app/installations/{id}/access_tokens",
            post(installation_token),
        )
        .add_by(kind_of_sign_in, "/api/v3/actions/runner-registration", post(admin_token))
}

async fn installation_token(call: Call, Path(installation_id): Path<i64>) -> Created {
    let mut world = call.world();
    let credential = world.credentials.admit_app(call.bearer()?, installation_id)?;
    let life = world.settings.token_life;
    Ok((StatusCode::CREATED, Json(issue(&mut world, Purpose::Rest, credential, life))))
}

async fn registration_token(caller: Caller) -> Response {
    caller.answer(|world| {
        let life = world.settings.registration_token_life.unwrap_or(world.settings.token_life);
        let purpose = Purpose::Registration(caller.scope.clone());
        Ok(Answer::Created(issue(world, purpose, caller.credential.clone(), life)))
    })
}

fn issue(world: &mut World, purpose: Purpose, credential: Credential, life: Duration) -> Value {
    json!({ "token": world.credentials.issue(purpose, credential, life), "expires_at": from_now(life) })
}

/// An RFC 3339 time in whole seconds.
pub(super) fn from_now(duration: Duration) -> String {
    format!("{:.0}", clock::now().checked_add(duration).unwrap_or(Timestamp::MAX))
}

#[derive(Deserialize)]
struct Registration {
    url: url::Url,
    runner_event: String,
}

async fn admin_token(call: Call, body: Bytes) -> Outcome<Response> {
    let mut world = call.world();
    let registration = |purpose| if let Purpose::Registration(scope) = purpose { Some(scope) } else { None };
    let (scope, credential) = world.credentials.admit(call.token("RemoteAuth")?, registration)?;
    call.require_json()?;
    let request: Registration = json_body(&body)?;
    let from_runner = registration::is_from_runner(&call.headers);
    let known_event = request.runner_event == "register" || from_runner && request.runner_event == "remove";
    require(known_event, "runner_event must be \"register\"")?;
    let named = Scope::from_path(request.url.path());
    require(named.as_ref() == Some(&scope), "url must name what the registration token was issued for")?;

    let ending = match world.settings.service_url {
        ServiceUrl::Slash => "/".to_owned(),
        ServiceUrl::Bare => String::new(),
        ServiceUrl::Query => format!("/?{SERVICE_QUERY}=1"),
    };
    let url = if from_runner {
        // config.sh drops the port for this call, and then insists on it in the reply.
        registration::url(&request.url.origin().ascii_serialization(), &scope)
    } else {
        format!("{}{}{ending}", call.origin, scope.tenant_path())
    };
    let quota = world.quota(&credential, Bucket::RunnerRegistration);
    quota.used += 1;
    let (headers, life) = (quota.headers(), world.settings.admin_token_life);
    let token = world.credentials.issue(Purpose::Admin(scope), credential, life);
    Ok((headers, Json(json!({ "url": url, "token": token, "token_schema": "OAuthAccessToken" })))
        .into_response())
}
