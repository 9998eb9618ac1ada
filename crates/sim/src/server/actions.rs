//! The Actions service: runner groups, scale sets, sessions and registrations.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, patch, post};
use http::StatusCode;
use http::request::Parts;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::gate::Routes;
use super::request::{Call, json_body, require};
use super::{Shared, jit};
use crate::world::{Credential, Outcome, Purpose, Refusal, Scope};
use crate::{Endpoint, ServiceUrl};

/// The query parameter that the service's URL carries under [`ServiceUrl::Query`].
pub(super) const SERVICE_QUERY: &str = "shard";

type Reply = Outcome<Json<Value>>;

pub(super) fn routes(routes: Routes) -> Routes {
    let sets = "/tenant/{tenant}/_apis/runtime/runnerscalesets";
    let set = &format!("{sets}/{{id}}");
    let session = &format!("{set}/sessions/{{session}}");
    let runners = "/tenant/{tenant}/_apis/distributedtask/pools/0/agents";
    let runner = &format!("{runners}/{{id}}");
    routes
        .add(Endpoint::FindRunnerGroup, "/tenant/{tenant}/_apis/runtime/runnergroups/", get(find_group))
        .add(Endpoint::FindScaleSet, sets, get(find_sets))
        .add(Endpoint::CreateScaleSet, sets, post(create_set))
        .add(Endpoint::GetScaleSet, set, get(get_set))
        .add(Endpoint::UpdateScaleSet, set, patch(update_set))
        .add(Endpoint::DeleteScaleSet, set, delete(delete_set))
        .add(Endpoint::CreateSession, &format!("{set}/sessions"), post(create_session))
        .add(Endpoint::RefreshSession, session, patch(refresh_session))
        .add(Endpoint::DeleteSession, session, delete(delete_session))
        .add(Endpoint::AcquireJobs, &format!("{set}/acquirejobs"), post(acquire_jobs))
        .add(Endpoint::AcquirableJobs, &format!("{set}/acquirablejobs"), get(acquirable_jobs))
        .add(Endpoint::GenerateJitConfig, &format!("{set}/generatejitconfig"), post(generate_jit_config))
        .add(Endpoint::FindRunner, runners, get(find_runners))
        .add(Endpoint::GetRunner, runner, get(get_runner))
        .add(Endpoint::RemoveRunner, runner, delete(remove_runner))
}

/// A well-formed call with a live admin token.
struct Admin {
    call: Call,
    scope: Scope,
    credential: Credential,
}

impl FromRequestParts<Shared> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Outcome<Self> {
        let call = Call::from_request_parts(parts, server).await?;
        let admin = |purpose| if let Purpose::Admin(scope) = purpose { Some(scope) } else { None };
        let (scope, credential) = call.world().credentials.admit(call.bearer()?, admin)?;
        if !call.path.starts_with(&format!("{}/", scope.tenant_path())) {
            return Err(
                Refusal::bad_credentials().blaming("the admin token was issued for another service URL")
            );
        }
        check_conventions(&call)?;
        Ok(Self { call, scope, credential })
    }
}

fn check_conventions(call: &Call) -> Outcome<()> {
    call.require_json()?;
    require(call.query("api-version") == Some("6.0-preview"), "api-version must be 6.0-preview")?;
    let has_query = call.world().settings.service_url == ServiceUrl::Query;
    require(!has_query || call.query(SERVICE_QUERY).is_some(), "the query of the service's URL must be kept")
}

#[derive(Deserialize)]
struct Id {
    id: i64,
}

#[derive(Deserialize)]
struct SessionId {
    id: i64,
    session: Uuid,
}

pub(super) fn list(items: &[Value]) -> Json<Value> {
    Json(json!({ "count": items.len(), "value": items }))
}

pub(super) fn runners_named(call: &Call, scope: &Scope) -> Json<Value> {
    let world = call.world();
    let runners = world.find_runners(scope, call.query("agentName"));
    list(&runners.iter().map(|runner| runner.wire(&world)).collect::<Vec<_>>())
}

async fn find_group(Admin { call, .. }: Admin) -> Reply {
    let name = call.query("groupName").filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| Refusal::malformed("groupName is required"))?;
    let group = call.world().find_group(name, false).map(|group| {
        json!({ "id": group.id, "name": group.name, "size": 0, "isDefaultGroup": group.is_default() })
    });
    Ok(list(group.as_slice()))
}

async fn find_sets(Admin { call, scope, .. }: Admin) -> Reply {
    let group_id = call.query("runnerGroupId").and_then(|id| id.parse().ok());
    let group_id = group_id.ok_or_else(|| Refusal::malformed("runnerGroupId must be an integer"))?;
    Ok(list(&call.world().find_sets(&scope, group_id, call.query("name"))))
}

async fn get_set(Admin { call, scope, .. }: Admin, Path(Id { id }): Path<Id>) -> Reply {
    call.world().get_set(&scope, id).map(Json)
}

async fn create_set(Admin { call, scope, .. }: Admin, body: Bytes) -> Reply {
    call.world().create_set(&scope, &json_body(&body)?).map(Json)
}

async fn update_set(Admin { call, scope, .. }: Admin, Path(Id { id }): Path<Id>, body: Bytes) -> Reply {
    call.world().update_set(&scope, id, &json_body(&body)?).map(Json)
}

async fn delete_set(Admin { call, scope, .. }: Admin, Path(Id { id }): Path<Id>) -> Outcome<StatusCode> {
    call.world().delete_set(&scope, id).map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NewSession {
    owner_name: String,
}

async fn create_session(
    Admin { call, scope, credential }: Admin,
    Path(Id { id }): Path<Id>,
    body: Bytes,
) -> Reply {
    let NewSession { owner_name } = json_body(&body)?;
    require(!owner_name.is_empty(), "ownerName must not be empty")?;
    let mut world = call.world();
    let session = world.create_session(&scope, id, owner_name)?;
    world.refresh_session(&scope, id, session, credential, &call.origin).map(Json)
}

async fn refresh_session(Admin { call, scope, credential }: Admin, Path(path): Path<SessionId>) -> Reply {
    call.world().refresh_session(&scope, path.id, path.session, credential, &call.origin).map(Json)
}

async fn delete_session(
    Admin { call, scope, .. }: Admin,
    Path(path): Path<SessionId>,
) -> Outcome<StatusCode> {
    call.world().delete_session(&scope, path.id, path.session).map(|()| StatusCode::NO_CONTENT)
}

/// The one call here that takes the queue token.
async fn acquire_jobs(call: Call, Path(Id { id }): Path<Id>, body: Bytes) -> Reply {
    if call.world().admit_to_queue(call.bearer()?)? != id {
        return Err(Refusal::bad_credentials().blaming("the queue token belongs to another scale set"));
    }
    check_conventions(&call)?;
    let won = call.world().acquire_jobs(id, json_body(&body)?);
    Ok(Json(json!({ "count": won.len(), "value": won })))
}

async fn acquirable_jobs(Admin { call, scope, .. }: Admin, Path(Id { id }): Path<Id>) -> Outcome<Response> {
    let jobs = call.world().acquirable_jobs(&scope, id)?;
    Ok(if jobs.is_empty() { StatusCode::NO_CONTENT.into_response() } else { list(&jobs).into_response() })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NewRunner {
    name: String,
    work_folder: String,
}

async fn generate_jit_config(
    Admin { call, scope, .. }: Admin,
    Path(Id { id }): Path<Id>,
    body: Bytes,
) -> Reply {
    let NewRunner { name, work_folder } = json_body(&body)?;
    require(!name.is_empty(), "name must not be empty")?;
    let mut world = call.world();
    let runner = world.register_runner(&scope, id, &name, &work_folder)?.id;
    let runner = world.get_runner(&scope, runner)?;
    let config = jit::encode(runner, &call.origin, call.server.runner_key);
    Ok(Json(json!({ "runner": runner.wire(&world), "encodedJITConfig": config })))
}

async fn find_runners(Admin { call, scope, .. }: Admin) -> Json<Value> {
    runners_named(&call, &scope)
}

async fn get_runner(Admin { call, scope, .. }: Admin, Path(Id { id }): Path<Id>) -> Reply {
    let world = call.world();
    Ok(Json(world.get_runner(&scope, id)?.wire(&world)))
}

async fn remove_runner(Admin { call, scope, .. }: Admin, Path(Id { id }): Path<Id>) -> Outcome<StatusCode> {
    call.world().remove_runner(&scope, id).map(|()| StatusCode::NO_CONTENT)
}
