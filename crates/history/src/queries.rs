//! Answers the `paddock` command. Whoever reaches this port has been let in by Kubernetes, through a port-forward.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use paddock_engine::history::{Filter, Listing, Report, RunAnswer};

use crate::database::Database;

type Answer<T> = Result<Json<T>, (StatusCode, String)>;

pub(crate) fn router(database: Arc<Database>) -> Router {
    Router::new()
        .route("/v1/records", get(records))
        .route("/v1/report", get(report))
        .route("/v1/runs/{owner}/{name}/{id}", get(run))
        .with_state(database)
}

async fn records(State(database): State<Arc<Database>>, Query(filter): Query<Filter>) -> Answer<Listing> {
    answer(database.list(&filter).await)
}

async fn report(State(database): State<Arc<Database>>, Query(filter): Query<Filter>) -> Answer<Report> {
    answer(database.report(&filter).await)
}

async fn run(
    State(database): State<Arc<Database>>,
    Path((owner, name, id)): Path<(String, String, i64)>,
) -> Answer<RunAnswer> {
    answer(database.run(&format!("{owner}/{name}"), id).await)
}

fn answer<T>(outcome: anyhow::Result<T>) -> Answer<T> {
    outcome
        .map(Json)
        .map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, format!("its database fails: {error}")))
}
