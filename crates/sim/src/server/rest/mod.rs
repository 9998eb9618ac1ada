//! The REST API that classic mode uses: runners, their groups, repositories, workflow runs and jobs.

mod caller;
mod rate_limit;

use axum::extract::Path;
use axum::response::Response;
use axum::routing::{delete, get, post};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::caller::{Answer, Caller, scope_of};
use super::gate::Routes;
use crate::world::{Group, Refusal, Runner, World};
use crate::{Endpoint, JobStatus};

pub(super) const SCOPES: [&str; 3] = [REPOSITORY, ORGANISATION, ENTERPRISE];
const REPOSITORY: &str = "/api/v3/repos/{owner}/{repo}";
const ORGANISATION: &str = "/api/v3/orgs/{org}";
const ENTERPRISE: &str = "/api/v3/enterprises/{enterprise}";
/// A filtered listing of runs ends here, whatever its `total_count` says.
const MAX_FILTERED_RUNS: usize = 1000;

pub(super) fn routes(routes: Routes) -> Routes {
    let kind_of_listing = |request: &axum::extract::Request| {
        let query = super::request::form(request.uri().query().unwrap_or_default().as_bytes());
        if query.contains_key("name") { Endpoint::ListRunnersByName } else { Endpoint::ListRunners }
    };
    let routes = SCOPES.iter().fold(routes, |routes, scope| {
        let runners = format!("{scope}/actions/runners");
        routes
            .add_by(kind_of_listing, &runners, get(list_runners))
            .add(Endpoint::ShowRunner, &format!("{runners}/{{id}}"), get(show_runner))
            .add(
                Endpoint::ShowRunnerDeprecation,
                &format!("{runners}/deprecations/{{version}}"),
                get(show_deprecation),
            )
            .add(Endpoint::DeleteRunner, &format!("{runners}/{{id}}"), delete(delete_runner))
            .add(Endpoint::RemoveCustomLabels, &format!("{runners}/{{id}}/labels"), delete(remove_labels))
    });
    routes
        .add(Endpoint::ListRunnerGroups, &format!("{ORGANISATION}/actions/runner-groups"), get(list_groups))
        .add(Endpoint::ListRunnerGroups, &format!("{ENTERPRISE}/actions/runner-groups"), get(list_groups))
        .add(Endpoint::ListRepositories, &format!("{ORGANISATION}/repos"), get(list_repositories))
        .add(Endpoint::ListRepositories, "/api/v3/user/repos", get(list_repositories))
        .add(Endpoint::ListWorkflowRuns, &format!("{REPOSITORY}/actions/runs"), get(list_runs))
        .add(Endpoint::ListRunJobs, &format!("{REPOSITORY}/actions/runs/{{id}}/jobs"), get(list_jobs))
        .add(
            Endpoint::ListRunJobs,
            &format!("{REPOSITORY}/actions/runs/{{id}}/attempts/{{attempt}}/jobs"),
            get(list_jobs),
        )
        .add(Endpoint::ShowRun, &format!("{REPOSITORY}/actions/runs/{{id}}"), get(show_run))
        .add(
            Endpoint::RerunFailedJobs,
            &format!("{REPOSITORY}/actions/runs/{{id}}/rerun-failed-jobs"),
            post(rerun),
        )
        .add(Endpoint::ShowJob, &format!("{REPOSITORY}/actions/jobs/{{id}}"), get(show_job))
        .add(Endpoint::ShowRateLimit, "/api/v3/rate_limit", get(rate_limit::show))
}

#[derive(Deserialize)]
struct Id {
    id: i64,
}

async fn list_runners(caller: Caller) -> Response {
    caller.answer(|world| {
        let runners = world.listed_runners(&caller.scope, caller.call.query("name"));
        Ok(caller.page("runners", &runners, runners.len(), |it| runner(it, world)))
    })
}

async fn show_runner(caller: Caller, Path(Id { id }): Path<Id>) -> Response {
    caller.answer(|world| {
        let found = world.get_runner(&caller.scope, id).map_err(|_| Refusal::not_found())?;
        Ok(runner(found, world).into())
    })
}

async fn delete_runner(caller: Caller, Path(Id { id }): Path<Id>) -> Response {
    caller.answer(|world| world.delete_runner(&caller.scope, id).map(|()| Answer::Done))
}

async fn remove_labels(caller: Caller, Path(Id { id }): Path<Id>) -> Response {
    caller.answer(|world| {
        let left = labels(world.remove_custom_labels(&caller.scope, id)?);
        Ok(Answer::Changed(json!({ "total_count": left.len(), "labels": left })))
    })
}

/// An organisation sees the enterprise's groups too.
async fn list_groups(caller: Caller) -> Response {
    let Caller { call, scope, .. } = &caller;
    caller.answer(|world| {
        let name = call.query("visible_to_repository").filter(|_| !scope.is_enterprise());
        if name.is_some_and(|name| name.contains('/')) {
            return Err(Refusal::not_found().blaming("visible_to_repository takes a name without its owner"));
        }
        let repository = name.map(|name| format!("{}/{}", scope.as_str(), name.to_lowercase()));
        let groups: Vec<&Group> = world
            .groups()
            .filter(|group| group.inherited || !scope.is_enterprise())
            .filter(|group| repository.as_ref().is_none_or(|repository| group.admits(repository)))
            .collect();
        Ok(caller.page("runner_groups", &groups, groups.len(), |group| {
            json!({
                "id": group.id, "name": group.name, "default": group.is_default(),
                "visibility": if group.repositories.is_some() { "selected" } else { "all" },
                "inherited": group.inherited && !scope.is_enterprise(), "allows_public_repositories": false,
                "restricted_to_workflows": false, "selected_workflows": [],
            })
        }))
    })
}

async fn list_repositories(caller: Caller) -> Response {
    caller.answer(|world| {
        let mut repositories = world.repositories_of(&caller.scope, &caller.call.origin);
        if caller.call.query("sort") == Some("pushed") {
            repositories.sort_by_key(|(pushed_at, _)| std::cmp::Reverse(*pushed_at));
        }
        let (body, link) = caller.bare_page(&repositories, |(_, repository)| repository.clone());
        Ok(Answer::Found { body, link })
    })
}

async fn list_runs(caller: Caller) -> Response {
    caller.answer(|world| {
        let wanted = caller.call.query("status");
        let has_status = |status: JobStatus| wanted.is_none_or(|wanted| json!(status) == wanted);
        let mut runs: Vec<_> = world.runs_of(&caller.scope).filter(|run| has_status(run.status())).collect();
        let total = runs.len();
        if wanted.is_some() {
            runs.truncate(MAX_FILTERED_RUNS);
        }
        Ok(caller.page("workflow_runs", &runs, total, |run| run.wire(&caller.call.origin)))
    })
}

#[derive(Deserialize)]
struct Attempt {
    id: i64,
    attempt: Option<usize>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

async fn show_deprecation(caller: Caller, Path(Version { version }): Path<Version>) -> Response {
    caller.answer(|world| {
        let date = world.faults.runners_expire_at.map(|it| format!("{it:.0}"));
        Ok(json!({ "runner_version": version, "runtime_deprecates_at": date, "registration_deprecates_at": date }).into())
    })
}

async fn show_run(caller: Caller, Path(Id { id }): Path<Id>) -> Response {
    caller.answer(|world| Ok(world.get_run(&caller.scope, id, None)?.wire(&caller.call.origin).into()))
}

async fn rerun(caller: Caller, Path(Id { id }): Path<Id>) -> Response {
    caller.answer(|world| {
        world.get_run(&caller.scope, id, None)?;
        if world.faults.read_only_actions {
            return Err(Refusal::rest(StatusCode::FORBIDDEN, "Resource not accessible by integration"));
        }
        world.rerun_failed_jobs(id).map(|_| Answer::Created(json!({})))
    })
}

async fn list_jobs(caller: Caller, Path(Attempt { id, attempt }): Path<Attempt>) -> Response {
    caller.answer(|world| {
        let jobs = world.get_run(&caller.scope, id, attempt)?.jobs;
        Ok(caller.page("jobs", &jobs, jobs.len(), |job| job.wire(&caller.call.origin)))
    })
}

async fn show_job(caller: Caller, Path(Id { id }): Path<Id>) -> Response {
    caller.answer(|world| Ok(world.get_job(&caller.scope, id)?.wire(&caller.call.origin).into()))
}

fn runner(runner: &Runner, world: &World) -> Value {
    json!({
        "id": runner.id, "name": runner.name, "os": "Linux", "status": runner.status(world),
        "busy": runner.job().is_some(), "ephemeral": runner.is_ephemeral(), "labels": labels(runner),
    })
}

/// The runners of scale sets have none.
fn labels(runner: &Runner) -> Vec<Value> {
    let labels = runner.classic().into_iter().flat_map(|classic| &classic.labels).zip(1..);
    labels
        .map(|(label, id)| {
            json!({ "id": id, "name": label.name, "type": if label.custom { "custom" } else { "read-only" } })
        })
        .collect()
}
