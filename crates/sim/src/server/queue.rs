//! The queue that a scale set's listener polls.

use axum::extract::Path;
use axum::response::Response;
use axum::routing::{delete, get};
use http::StatusCode;
use http::header::ACCEPT;

use super::gate::Routes;
use super::long_poll::hold;
use super::request::{Call, require};
use crate::Endpoint;
use crate::world::{Outcome, Refusal, World};

pub(super) fn routes(routes: Routes) -> Routes {
    routes.add(Endpoint::Poll, "/broker/scalesets/message", get(poll)).add(
        Endpoint::Acknowledge,
        "/broker/scalesets/message/{id}",
        delete(acknowledge),
    )
}

/// The token alone selects the scale set.
fn admit(call: &Call, world: &mut World) -> Outcome<i64> {
    let set = world.admit_to_queue(call.bearer()?)?;
    world.check_queue_url(set, call.query("lease")).map(|()| set)
}

async fn poll(call: Call) -> Outcome<Response> {
    let set = admit(&call, &mut call.world())?;
    let accept = call.header(ACCEPT).replace(' ', "");
    require(
        accept == "application/json;api-version=6.0-preview",
        "Accept must name JSON and api-version=6.0-preview",
    )?;
    let capacity =
        call.header("x-scalesetmaxcapacity").parse::<i32>().ok().and_then(|n| usize::try_from(n).ok());
    let capacity =
        capacity.ok_or_else(|| Refusal::malformed("X-ScaleSetMaxCapacity must be from 0 to 2147483647"))?;
    let cursor = call.query("lastMessageId").map_or(Ok(0), str::parse);
    let cursor = cursor.map_err(|_| Refusal::malformed("lastMessageId must be an integer"))?;

    let (session, changed) = call.world().open_poll(set, capacity)?;
    let next = |world: &mut World| admit(&call, world).map(|set| world.next_envelope(set, cursor));
    hold(&call, &changed, next, |world, _| world.close_poll(set, session)).await
}

async fn acknowledge(call: Call, Path(message_id): Path<i64>) -> Outcome<StatusCode> {
    let mut world = call.world();
    let set = admit(&call, &mut world)?;
    call.require_json()?;
    world.acknowledge(set, message_id).map(|()| StatusCode::NO_CONTENT)
}
