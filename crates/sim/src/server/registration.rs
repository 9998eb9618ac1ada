//! Where `config.sh` registers and removes a runner, once it has traded its registration token.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post, put};
use base64::prelude::*;
use http::StatusCode;
use http::header::{AUTHORIZATION, USER_AGENT, WWW_AUTHENTICATE};
use http::request::Parts;
use jsonwebtoken::DecodingKey;
use serde::Deserialize;
use serde_json::{Value, json};

use super::actions::{list, runners_named};
use super::gate::Routes;
use super::request::{Call, json_body, require};
use super::{Shared, broker};
use crate::Endpoint;
use crate::world::{Classic, Label, Outcome, Purpose, Refusal, Runner, Scope};

const MAX_NAME: usize = 64;
const FORBIDDEN_IN_NAME: &str = "\"/:<>\\|*?";

type Reply = Outcome<Json<Value>>;

pub(super) fn routes(routes: Routes) -> Routes {
    let pools = "/config/tenant/{tenant}/_apis/distributedtask/pools";
    let runners = &format!("{pools}/{{pool}}/agents");
    let runner = &format!("{runners}/{{id}}");
    routes
        .add(Endpoint::RunnerConnect, "/config/tenant/{tenant}/_apis/connectionData", get(connection_data))
        .add(Endpoint::ConfigListGroups, pools, get(list_groups))
        .add(Endpoint::ConfigFindRunner, runners, get(find_runners))
        .add(Endpoint::ConfigAddRunner, runners, post(add_runner))
        .add(Endpoint::ConfigReplaceRunner, runner, put(replace_runner))
        .add(Endpoint::ConfigRemoveRunner, runner, delete(remove_runner))
}

/// Runners get their own service URL, so that their calls are counted and faulted apart from a controller's.
pub(super) fn url(origin: &str, scope: &Scope) -> String {
    format!("{origin}/config{}/", scope.tenant_path())
}

pub(super) fn is_from_runner(headers: &http::HeaderMap) -> bool {
    let mut agents = headers.get_all(USER_AGENT).iter().filter_map(|agent| agent.to_str().ok());
    agents.any(|agent| agent.contains("GitHubActionsRunner"))
}

/// A call with a live token for the scope in its path.
struct Tenant {
    call: Call,
    scope: Scope,
}

impl FromRequestParts<Shared> for Tenant {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Outcome<Self> {
        let call = Call::from_request_parts(parts, server).await?;
        Ok(Self { scope: admit(&call)?, call })
    }
}

fn admit(call: &Call) -> Outcome<Scope> {
    let of_this_path = |purpose| match purpose {
        Purpose::Admin(scope) if call.path.starts_with(&url("", &scope)) => Some(scope),
        _ => None,
    };
    Ok(call.world().credentials.admit(call.bearer()?, of_this_path)?.0)
}

/// Tells the runner's client library where the routes above are.
async fn connection_data(call: Call) -> Json<Value> {
    const MONIKER: &str = "PublicAccessMapping";
    let route = |id: &str, name: &str, path: &str| {
        json!({
            "serviceType": "distributedtask", "identifier": id, "displayName": name, "locationMappings": [],
            "relativeToSetting": "context", "relativePath": format!("/_apis/distributedtask/{path}"),
            "resourceVersion": 2, "minVersion": "1.0", "maxVersion": "6.0", "releasedVersion": "5.1",
        })
    };
    let base = format!("{}{}", call.origin, call.path.trim_end_matches("_apis/connectionData"));
    Json(json!({
        "instanceId": crate::uuid(),
        "locationServiceData": {
            "serviceOwner": "a85b8835-c1a1-4aac-ae97-1c3d0ba72dbd",
            "accessMappings": [{ "moniker": MONIKER, "accessPoint": base }],
            "defaultAccessMappingMoniker": MONIKER,
            "serviceDefinitions": [
                route("a8c47e17-4d56-4a56-92bb-de7ea7dc65be", "pools", "pools/{poolId}"),
                route("e298ef32-5878-4cab-993c-043836571f42", "agents", "pools/{poolId}/agents/{agentId}"),
            ],
        },
    }))
}

/// A new runner also asks for the groups to test its own key, which it uses only once it has been challenged.
async fn list_groups(call: Call) -> Outcome<Response> {
    if call.header(AUTHORIZATION).is_empty() {
        return Ok(([(WWW_AUTHENTICATE, "Bearer")], Refusal::bad_credentials()).into_response());
    }
    let scope = match broker::admit(&call) {
        Ok(runner) => call.world().scope_of_runner(runner)?,
        Err(_) => admit(&call)?,
    };
    // The real runner names no group here, so it finds only those that exist already.
    let mut world = call.world();
    if let Some(name) = call.query("poolName").filter(|name| !name.is_empty() && !scope.is_repository()) {
        world.find_group(name, scope.is_enterprise());
    }
    let groups = world.groups_in(&scope).map(|group| {
        json!({ "id": group.id, "name": group.name, "isHosted": false, "isInternal": group.is_default() })
    });
    Ok(list(&groups.collect::<Vec<_>>()).into_response())
}

async fn find_runners(Tenant { call, scope }: Tenant) -> Json<Value> {
    runners_named(&call, &scope)
}

#[derive(Deserialize)]
struct Pool {
    pool: i64,
}

#[derive(Deserialize)]
struct RunnerInPool {
    pool: i64,
    id: i64,
}

async fn add_runner(Tenant { call, scope }: Tenant, Path(Pool { pool }): Path<Pool>, body: Bytes) -> Reply {
    let (name, classic) = parse(&call, &body, pool)?;
    Ok(registered(call.world().add_classic_runner(&scope, &name, classic)?, &call.origin))
}

async fn replace_runner(
    Tenant { call, scope }: Tenant,
    Path(path): Path<RunnerInPool>,
    body: Bytes,
) -> Reply {
    let (_, classic) = parse(&call, &body, path.pool)?;
    Ok(registered(call.world().replace_classic_runner(&scope, path.id, classic)?, &call.origin))
}

async fn remove_runner(
    Tenant { call, scope }: Tenant,
    Path(path): Path<RunnerInPool>,
) -> Outcome<StatusCode> {
    call.world().remove_runner(&scope, path.id).map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Agent {
    name: String,
    #[serde(default)]
    version: String,
    labels: Vec<AgentLabel>,
    authorization: Authorization,
    #[serde(default)]
    ephemeral: bool,
    #[serde(default)]
    disable_update: bool,
}

#[derive(Deserialize)]
struct AgentLabel {
    name: String,
    #[serde(rename = "type", default)]
    kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authorization {
    public_key: PublicKey,
}

#[derive(Deserialize)]
struct PublicKey {
    modulus: String,
    exponent: String,
}

fn parse(call: &Call, body: &[u8], group: i64) -> Outcome<(String, Classic)> {
    call.require_json()?;
    let Agent { name, version, labels: given, authorization, ephemeral, disable_update } = json_body(body)?;
    if call.world().settings.refuses_runner(&version) {
        let message = format!("Runner version {version} is too old to be registered.");
        return Err(Refusal::service(StatusCode::FORBIDDEN, "AccessDeniedException", &message));
    }
    require(
        (1..=MAX_NAME).contains(&name.chars().count()) && !name.contains(|c| FORBIDDEN_IN_NAME.contains(c)),
        &format!("a runner's name must have 1 to {MAX_NAME} characters, and none of {FORBIDDEN_IN_NAME}"),
    )?;
    let number = |text| BASE64_STANDARD.decode(text).map_err(|_| Refusal::malformed("the key is not base64"));
    let PublicKey { modulus, exponent } = authorization.public_key;
    let key = DecodingKey::from_rsa_raw_components(&number(modulus)?, &number(exponent)?);
    let mut labels: Vec<Label> = Vec::new();
    for AgentLabel { name, kind } in given {
        if !labels.iter().any(|known| known.name.eq_ignore_ascii_case(&name)) {
            labels.push(Label { name, custom: kind.eq_ignore_ascii_case("user") });
        }
    }
    Ok((name, Classic { group, labels, ephemeral, disable_update, key }))
}

fn registered(runner: &Runner, origin: &str) -> Json<Value> {
    let property = |kind: &str, value: Value| json!({ "$type": format!("System.{kind}"), "$value": value });
    Json(json!({
        "id": runner.id, "name": runner.name, "ephemeral": runner.is_ephemeral(), "enabled": true,
        "disableUpdate": runner.classic().is_some_and(|classic| classic.disable_update),
        "authorization": { "clientId": runner.client_id, "authorizationUrl": format!("{origin}/runner/token") },
        "properties": {
            "RequireFipsCryptography": property("Boolean", true.into()),
            "UseV2Flow": property("Boolean", true.into()),
            "ServerUrlV2": property("String", format!("{origin}/broker/").into()),
        },
    }))
}
