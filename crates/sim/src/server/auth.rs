//! The chain from a personal token or an App's key to the Actions service's admin token.

use std::time::Duration;

use axum::{Json, body::Bytes, extract::Path, routing::post};
use http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    actions::SERVICE_QUERY,
    gate::Routes,
    request::{Call, json_body, require},
};
use crate::{
    Endpoint, ServiceUrl,
    world::{Credential, Outcome, Purpose, Refusal, Scope, World},
};

type Created = Outcome<(StatusCode, Json<Value>)>;

pub(super) fn routes(routes: Routes) -> Routes {
    let scopes = ["orgs/{org}", "repos/{owner}/{repo}", "enterprises/{enterprise}"];
    let routes = scopes.iter().fold(routes, |routes, scope| {
        let path = format!("/api/v3/{scope}/actions/runners/registration-token");
        routes.add(Endpoint::RegistrationToken, &path, post(registration_token))
    });
    routes
        .add(
            Endpoint::InstallationToken,
            "/api/v3/app/installations/{id}/access_tokens",
            post(installation_token),
        )
        .add(Endpoint::AdminToken, "/api/v3/actions/runner-registration", post(admin_token))
}

async fn installation_token(call: Call, Path(installation_id): Path<i64>) -> Created {
    let mut world = call.world();
    let credential = world.credentials.admit_app(call.bearer()?, installation_id)?;
    Ok(issue(&mut world, Purpose::Rest, credential))
}

async fn registration_token(call: Call, Path(names): Path<Vec<String>>) -> Created {
    let mut world = call.world();
    let token = call.token("token").or_else(|_| call.bearer())?;
    let ((), credential) =
        world.credentials.admit(token, |purpose| matches!(purpose, Purpose::Rest).then_some(()))?;
    let enterprise = call.path.starts_with("/api/v3/enterprises/");
    let scope =
        Scope::from_path(&format!("{}{}", if enterprise { "enterprises/" } else { "" }, names.join("/")));
    let scope = scope.filter(|scope| scope.is_enterprise() == enterprise && !world.faults.hides_scope(scope));
    let scope = scope.ok_or_else(Refusal::not_found)?;
    if enterprise && matches!(credential, Credential::App(_)) {
        return Err(Refusal::rest(StatusCode::FORBIDDEN, "Resource not accessible by integration"));
    }
    Ok(issue(&mut world, Purpose::Registration(scope), credential))
}

fn issue(world: &mut World, purpose: Purpose, credential: Credential) -> (StatusCode, Json<Value>) {
    let life = world.settings.token_life;
    let token = world.credentials.issue(purpose, credential, life);
    (StatusCode::CREATED, Json(json!({ "token": token, "expires_at": from_now(life) })))
}

/// An RFC 3339 time in whole seconds.
pub(super) fn from_now(duration: Duration) -> String {
    format!("{:.0}", Timestamp::now().checked_add(duration).unwrap_or(Timestamp::MAX))
}

#[derive(Deserialize)]
struct Registration {
    url: url::Url,
    runner_event: String,
}

async fn admin_token(call: Call, body: Bytes) -> Outcome<Json<Value>> {
    let mut world = call.world();
    let registration = |purpose| if let Purpose::Registration(scope) = purpose { Some(scope) } else { None };
    let (scope, credential) = world.credentials.admit(call.token("RemoteAuth")?, registration)?;
    call.require_json()?;
    let request: Registration = json_body(&body)?;
    require(request.runner_event == "register", "runner_event must be \"register\"")?;
    let named = Scope::from_path(request.url.path());
    require(named.as_ref() == Some(&scope), "url must name what the registration token was issued for")?;

    let ending = match world.settings.service_url {
        ServiceUrl::Slash => "/".to_owned(),
        ServiceUrl::Bare => String::new(),
        ServiceUrl::Query => format!("/?{SERVICE_QUERY}=1"),
    };
    let (url, life) =
        (format!("{}{}{ending}", call.origin, scope.tenant_path()), world.settings.admin_token_life);
    let token = world.credentials.issue(Purpose::Admin(scope), credential, life);
    Ok(Json(json!({ "url": url, "token": token, "token_schema": "OAuthAccessToken" })))
}
