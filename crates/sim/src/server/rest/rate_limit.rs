//! The one REST call that needs no scope and costs no quota.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::server::request::Call;
use crate::world::{Bucket, Outcome, Purpose};

pub(super) async fn show(call: Call) -> Outcome<Response> {
    let mut world = call.world();
    let token = call.token("token").or_else(|_| call.bearer())?;
    let is_rest = |purpose| matches!(purpose, Purpose::Rest).then_some(());
    let ((), credential) = world.credentials.admit(token, is_rest)?;
    let quota = world.quota(&credential, Bucket::Core);
    let core = json!({
        "limit": quota.limit, "remaining": quota.remaining(), "used": quota.used, "reset": quota.reset,
    });
    Ok((quota.headers(), Json(json!({ "resources": { "core": core }, "rate": core }))).into_response())
}
