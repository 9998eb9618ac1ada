//! Azure Key Vault, and the Entra ID sign-in in front of it.

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use axum::routing::{get, post};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::gate::Routes;
use super::request::{Call, form, require};
use crate::Endpoint;
use crate::world::{Credential, Outcome, Purpose, Refusal};

const FIXED_FIELDS: [(&str, &str); 3] = [
    ("grant_type", "client_credentials"),
    ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
    ("scope", "https://vault.azure.net/.default"),
];

pub(super) fn routes(routes: Routes) -> Routes {
    routes
        .add(Endpoint::VaultLogin, "/{tenant}/oauth2/v2.0/token", post(login))
        .add(Endpoint::VaultSecret, "/secrets/{name}", get(secret))
        .add(Endpoint::VaultSecret, "/secrets/{name}/", get(secret))
}

async fn login(call: Call, Path(tenant): Path<String>, body: Bytes) -> Outcome<Json<Value>> {
    require(
        call.header(CONTENT_TYPE).starts_with("application/x-www-form-urlencoded"),
        "the body must be a form",
    )?;
    let fields = form(&body);
    let field = |name: &str| fields.get(name).map_or("", String::as_str);
    if let Some((name, value)) = FIXED_FIELDS.iter().find(|(name, value)| field(name) != *value) {
        let message = format!("{name} must be {value}");
        return Err(Refusal::oauth(StatusCode::BAD_REQUEST, "invalid_request", &message).blaming(&message));
    }
    let mut world = call.world();
    let audience = format!("{}{}", call.origin, call.path);
    world
        .credentials
        .admit_vault_client(&tenant, field("client_id"), field("client_assertion"), &audience)
        .map_err(|problem| Refusal::oauth(StatusCode::UNAUTHORIZED, "invalid_client", problem))?;
    let life = world.settings.token_life;
    let token = world.credentials.issue(Purpose::Vault, Credential::Irrevocable, life);
    Ok(Json(json!({ "token_type": "Bearer", "expires_in": life.as_secs(), "access_token": token })))
}

async fn secret(call: Call, Path(name): Path<String>) -> Outcome<Json<Value>> {
    let refuse = |status, code, message: &str| {
        Refusal::new(status, json!({ "error": { "code": code, "message": message } }))
    };
    let world = call.world();
    call.bearer()
        .and_then(|token| {
            world.credentials.admit(token, |purpose| matches!(purpose, Purpose::Vault).then_some(()))
        })
        .map_err(|_| {
            refuse(StatusCode::UNAUTHORIZED, "Unauthorized", "The bearer token is missing or invalid.")
        })?;
    require(
        call.query("api-version").is_some_and(|version| version.starts_with("7.")),
        "api-version must be 7.x",
    )?;
    let Some(value) = world.vault_secrets.get(&name.to_lowercase()) else {
        let message = format!("A secret with (name/id) {name} was not found in this key vault.");
        return Err(refuse(StatusCode::NOT_FOUND, "SecretNotFound", &message));
    };
    Ok(Json(
        json!({ "value": value, "id": format!("{}/secrets/{name}/1", call.origin), "attributes": { "enabled": true } }),
    ))
}
