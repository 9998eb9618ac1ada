//! The one REST call that needs no scope and costs no quota.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde_json::json;

use crate::{
    server::request::Call,
    world::{Outcome, Purpose},
};

pub(super) async fn show(call: Call) -> Outcome<Response> {
    let mut world = call.world();
    let token = call.token("token").or_else(|_| call.bearer())?;
    let is_rest = |purpose| matches!(purpose, Purpose::Rest).then_some(());
    let ((), credential) = world.credentials.admit(token, is_rest)?;
    let limit = world.settings.rate_limit;
    let quota = world.quota(&credential);
    let core = json!({
        "limit": limit, "remaining": limit.saturating_sub(quota.used), "used": quota.used, "reset": quota.reset,
    });
    Ok((quota.headers(limit), Json(json!({ "resources": { "core": core }, "rate": core }))).into_response())
}
