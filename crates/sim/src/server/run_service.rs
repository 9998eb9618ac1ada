//! Where a runner fetches its job and reports on it.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};

use super::auth::from_now;
use super::broker;
use super::gate::Routes;
use super::request::{Call, json_body};
use crate::world::{Credential, Job, Outcome, Purpose};
use crate::{Conclusion, Containers, Endpoint};

const JOB_TOKEN_LIFE: Duration = Duration::from_hours(24 * 5);
const COMMIT: &str = "5f1c0de5f1c0de5f1c0de5f1c0de5f1c0de5f1c0";

pub(super) fn routes(routes: Routes) -> Routes {
    routes
        .add(Endpoint::RunnerAcquireJob, "/run/acquirejob", post(acquire))
        .add(Endpoint::RunnerRenewJob, "/run/renewjob", post(renew))
        .add(Endpoint::RunnerCompleteJob, "/run/completejob", post(complete))
        .add(Endpoint::RunnerResults, "/run/released", get(released))
}

pub(super) fn url(origin: &str) -> String {
    format!("{origin}/run/")
}

/// The id of the job whose token the call carries: as a bearer, or in a URL that was signed with it.
pub(super) fn admit(call: &Call) -> Outcome<i64> {
    let job = |purpose| if let Purpose::Job(id) = purpose { Some(id) } else { None };
    let token = call.query("sig").map_or_else(|| call.bearer(), Ok)?;
    Ok(call.world().credentials.admit(token, job)?.0)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Acquire {
    job_message_id: String,
}

async fn acquire(call: Call, body: Bytes) -> Outcome<Json<Value>> {
    let runner = broker::admit(&call)?;
    let Acquire { job_message_id } = json_body(&body)?;
    let mut world = call.world();
    let id = world.acquire_job(runner, &job_message_id)?.shown.id;
    let token = world.credentials.issue(Purpose::Job(id), Credential::Irrevocable, JOB_TOKEN_LIFE);
    Ok(Json(describe(world.acquire_job(runner, &job_message_id)?, &call.origin, &token)))
}

async fn renew(call: Call) -> Outcome<Json<Value>> {
    let job = admit(&call)?;
    let mut world = call.world();
    world.renew_job(job)?;
    Ok(Json(json!({ "lockedUntil": from_now(world.settings.job_lease) })))
}

#[derive(Deserialize)]
struct Complete {
    conclusion: String,
}

async fn complete(call: Call, body: Bytes) -> Outcome<Json<Value>> {
    let job = admit(&call)?;
    let Complete { conclusion } = json_body(&body)?;
    let known = [Conclusion::Success, Conclusion::Cancelled];
    let conclusion = known.into_iter().find(|known| known.result().eq_ignore_ascii_case(&conclusion));
    call.world().finish_job(job, conclusion.unwrap_or(Conclusion::Failure));
    Ok(Json(json!({})))
}

async fn released(call: Call) -> Outcome<Json<bool>> {
    let job = admit(&call)?;
    Ok(Json(!call.world().is_held(job)))
}

/// A text of the workflow file, as the runner's template tokens have it.
fn literal(text: &str) -> Value {
    json!({ "type": 0, "lit": text })
}

fn mapping<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let entries = entries.into_iter().map(|(key, value)| json!({ "Key": literal(key), "Value": value }));
    json!({ "type": 2, "map": entries.collect::<Value>() })
}

fn action(name: &str, reference: &Value, inputs: &Value) -> Value {
    json!({
        "type": "action", "id": crate::uuid(), "name": name, "contextName": name,
        "condition": "success()", "reference": reference, "inputs": inputs,
    })
}

fn step(name: &str, script: &str) -> Value {
    action(name, &json!({ "type": "script" }), &mapping([("script", literal(script))]))
}

/// `words` are the image, and then the entry point and its arguments if they are not the image's own.
fn docker_step(words: &str) -> Value {
    let mut words = words.trim().splitn(3, ' ');
    let reference = json!({ "type": "containerRegistry", "image": words.next() });
    action("__docker", &reference, &mapping(["entryPoint", "args"].into_iter().zip(words.map(literal))))
}

fn container(image: &str) -> Value {
    mapping([("image", literal(image.trim()))])
}

/// The container hooks name it in the same way.
fn service(image: &str) -> (&str, Value) {
    let name = image.trim().rsplit('/').next().and_then(|last| last.split([':', '@']).next());
    (name.unwrap_or_default(), container(image))
}

/// GitHub's runner knows nothing of held jobs, so it gets a last step that waits. The stand-in waits for a
/// message instead, which needs no process.
fn hold_step(origin: &str, token: &str) -> Value {
    let url = format!("{}released?sig={token}", url(origin));
    let ask = format!("curl -fs '{url}' || wget -qO- '{url}'");
    let wait = format!(r#"until [ "$({{ {ask}; }} 2>/dev/null)" = true ]; do sleep 0.5; done"#);
    step("__hold", &format!("trap 'exit 130' INT; {wait}"))
}

fn describe(job: &Job, origin: &str, token: &str) -> Value {
    let script = job.script.as_ref().map(|script| step("__run", script));
    let Containers { container: image, services, docker_step: in_docker } = &*job.containers;
    let services = (!services.is_empty()).then(|| mapping(services.iter().map(|image| service(image))));
    let steps = script.into_iter().chain(in_docker.as_deref().map(docker_step));
    let steps = steps.chain(job.held.then(|| hold_step(origin, token)));
    json!({
        "messageType": "RunnerJobRequest", "jobId": job.shown.uuid, "jobName": "build",
        "jobDisplayName": job.shown.name, "requestId": 0, "timeline": { "id": crate::uuid() },
        "mask": [], "workspace": {}, "fileTable": [".github/workflows/ci.yml"],
        "plan": { "planId": crate::uuid(), "scopeIdentifier": crate::uuid(), "planType": "actions", "version": 12 },
        "resources": { "endpoints": [{
            "name": "SystemVssConnection", "url": url(origin),
            "authorization": { "scheme": "OAuth", "parameters": { "AccessToken": token } },
        }] },
        "variables": {
            "DistributedTask.AllowRunnerContainerHooks": { "value": "true" },
            "system.github.job": { "value": "build" },
            "system.github.results_endpoint": { "value": format!("{origin}/") },
            "system.github.launch_endpoint": { "value": format!("{origin}/") },
        },
        "contextData": { "github": { "t": 2, "d": github_context(job, origin) } },
        "jobContainer": image.as_deref().map(container), "jobServiceContainers": services,
        "steps": steps.collect::<Vec<_>>(),
    })
}

fn github_context(job: &Job, origin: &str) -> Vec<Value> {
    let repository = job.shown.repository.as_str();
    let entries = [
        ("repository", repository),
        ("repository_id", "1296269"),
        ("repository_owner", repository.split('/').next().unwrap_or_default()),
        ("run_id", &job.shown.workflow_run_id.to_string()),
        ("run_number", &job.shown.id.to_string()),
        ("run_attempt", "1"),
        ("workflow", "CI"),
        ("workflow_ref", &job.workflow_ref()),
        ("workflow_sha", COMMIT),
        ("sha", COMMIT),
        ("ref", "refs/heads/main"),
        ("ref_name", "main"),
        ("actor", "paddock-sim"),
        ("event_name", "push"),
        ("server_url", origin),
        ("api_url", &format!("{origin}/api/v3")),
    ];
    entries.iter().map(|(key, value)| json!({ "k": key, "v": value })).collect()
}
