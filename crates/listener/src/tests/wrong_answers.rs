//! One message or reply is wrong.

use std::time::Duration;

use paddock_clock as clock;
use paddock_sim::api_server::Fate;
use paddock_sim::{Effect, Endpoint, Fault, MessageEffect, MessageKind, Settings};
use serde_json::{Value, json};

use super::cluster::key;
use super::rig::Rig;
use super::short_polls;

const COMPLETED: &str = "/metadata/annotations/paddock.run~1completed-runners";

async fn alter(rig: &Rig, kind: MessageKind, field: &str, value: Value) {
    let effect = MessageEffect::Set { field: field.into(), value };
    rig.fault(Fault::Message { kind: Some(kind), effect, times: Some(1) }).await;
}

async fn wait_until_start_is_handled(rig: &Rig) {
    rig.github_until("the start", |state| state.jobs[0].started_at.is_some()).await;
    rig.drained().await;
}

#[tokio::test(start_paused = true)]
async fn a_wrong_id_is_neither_written_nor_planted_and_the_job_is_still_recorded() {
    for is_known in [true, false] {
        let rig = Rig::start(short_polls()).await;
        let (_runner, id) = rig.start_runner("runner").await;
        let known = json!(is_known.then_some(id));
        rig.cluster.edit("runner", &json!({ "status": { "runnerId": known } }));
        alter(&rig, MessageKind::JobStarted, "runnerId", 999_999.into()).await;
        rig.queue(1).await;
        rig.wait_for("runner", "/status/jobRepositoryName", "acme/web").await;
        assert_eq!(rig.cluster.get("runner")["status"]["runnerId"], known);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_name_gives_no_other_runner_the_job() {
    let others = [
        json!({}),
        json!({ "spec": { "runnerScaleSetId": 99 }, "status": { "runnerId": null } }),
        json!({ "status": { "runnerId": null, "jobId": "its own" } }),
    ];
    for other in others {
        let rig = Rig::start(short_polls()).await;
        rig.add_runner("other").await;
        rig.cluster.edit("other", &other);
        let before = rig.cluster.get("other");
        alter(&rig, MessageKind::JobStarted, "runnerName", "other".into()).await;
        let _runner = rig.start_runner("runner").await;
        rig.queue(1).await;
        wait_until_start_is_handled(&rig).await;
        assert_eq!(rig.cluster.get("other"), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_start_is_not_put_down_to_a_newer_runner_of_the_same_name() {
    for is_known in [true, false] {
        let mut rig = Rig::start(short_polls()).await;
        rig.kill_worker().await;
        let first = rig.start_runner("runner").await;
        let jobs = rig.queue(1).await;
        rig.control().release(&jobs).await.unwrap();
        rig.github_until("the runner's end", |state| state.runners.is_empty()).await;
        drop(first);

        let id = is_known.then_some(rig.add_runner("runner").await.runner.id);
        let metadata = json!({ "creationTimestamp": clock::now() + Duration::from_secs(1) });
        rig.cluster.edit("runner", &json!({ "metadata": metadata, "status": { "runnerId": id } }));
        let before = rig.cluster.get("runner");
        rig.start_worker();
        rig.drained().await;
        assert_eq!(rig.cluster.get("runner"), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_is_not_written_to_a_runner_that_takes_the_name_meanwhile() {
    let rig = Rig::start(short_polls()).await;
    let _runner = rig.start_runner("runner").await;
    rig.cluster.edit("runner", &json!({ "status": { "runnerId": null } }));
    rig.cluster.replace_during_a_write("runner", json!({ "spec": { "runnerScaleSetId": 99 } }));
    rig.queue(1).await;
    wait_until_start_is_handled(&rig).await;
    let successor = rig.cluster.get("runner");
    assert_eq!((&successor["spec"]["runnerScaleSetId"], &successor["status"]), (&json!(99), &Value::Null));
}

#[tokio::test(start_paused = true)]
async fn a_start_is_recorded_although_its_runner_changes_meanwhile() {
    let rig = Rig::start(short_polls()).await;
    let _runner = rig.start_runner("runner").await;
    rig.cluster.edit("runner", &json!({ "status": { "runnerId": null } }));
    let (server, mut rivals) = (rig.cluster.server.clone(), 0..8);
    rig.cluster.server.on_request(move |request| {
        if request.name == "runner"
            && request.body.get("status").is_some()
            && let Some(rival) = rivals.next()
        {
            server.patch(&key("runner"), &json!({ "status": { "message": rival.to_string() } })).unwrap();
        }
        Fate::Serve
    });
    rig.queue(1).await;
    rig.wait_for("runner", "/status/jobRepositoryName", "acme/web").await;
}

#[tokio::test(start_paused = true)]
async fn a_start_is_recorded_although_the_clusters_clock_is_ahead() {
    let rig = Rig::start(short_polls()).await;
    let _runner = rig.start_runner("runner").await;
    let metadata = json!({ "creationTimestamp": clock::now() + Duration::from_hours(1) });
    rig.cluster.edit("runner", &json!({ "metadata": metadata, "status": { "runnerId": null } }));
    rig.queue(1).await;
    rig.wait_for("runner", "/status/jobRepositoryName", "acme/web").await;
}

#[tokio::test(start_paused = true)]
async fn a_jobs_end_is_not_put_down_to_another_runner() {
    let rig = Rig::start(short_polls()).await;
    let other = rig.add_runner("other").await.runner.id;
    alter(&rig, MessageKind::JobCompleted, "runnerId", other.into()).await;
    let _runner = rig.start_runner("runner").await;
    let jobs = rig.queue(1).await;
    wait_until_start_is_handled(&rig).await;
    rig.control().release(&jobs).await.unwrap();
    rig.wait_for_replicas(0).await;
    assert_eq!(rig.cluster.get("set").pointer(COMPLETED), None);
}

#[tokio::test(start_paused = true)]
async fn a_jobs_end_counts_although_its_start_was_wrong() {
    let rig = Rig::start(short_polls()).await;
    alter(&rig, MessageKind::JobStarted, "runnerId", 999_999.into()).await;
    let (_runner, id) = rig.start_runner("runner").await;
    let jobs = rig.queue(1).await;
    wait_until_start_is_handled(&rig).await;
    rig.control().release(&jobs).await.unwrap();
    rig.wait_for("set", COMPLETED, id.to_string()).await;
}

#[tokio::test(start_paused = true)]
async fn one_low_count_in_a_refresh_takes_no_runner_from_a_waiting_job() {
    let rig = Rig::start(short_polls()).await;
    rig.queue(2).await;
    rig.wait_for_replicas(2).await;
    let none = Effect::Set { pointer: "/statistics/totalAssignedJobs".into(), value: 0.into() };
    rig.fault(Fault::times(1, Endpoint::RefreshSession, none)).await;
    let before = rig.drained().await.requests_to(Endpoint::RefreshSession);
    rig.github_until("rechecks", |state| state.requests_to(Endpoint::RefreshSession) > before + 2).await;
    assert_eq!(rig.written("set", "/spec/replicas"), [2]);
}

#[tokio::test(start_paused = true)]
async fn a_session_that_is_once_said_to_have_ended_is_resumed() {
    let rig = Rig::start(Settings { session_expiry: Duration::from_hours(1), ..short_polls() }).await;
    let session = rig.drained().await.scale_sets.remove(0).session.unwrap().id;
    rig.fault(Fault::times(1, Endpoint::RefreshSession, Effect::status(404))).await;
    rig.edit("listener", &json!({ "spec": { "maxRunners": 9 } }));
    rig.github_until("a new poll", |state| state.scale_sets[0].capacity == Some(9)).await;
    assert_eq!(rig.drained().await.scale_sets.remove(0).session.unwrap().id, session);
}

#[tokio::test(start_paused = true)]
async fn a_message_with_a_wrong_number_hides_no_later_one() {
    let rig = Rig::start(Settings { cursor_hides_messages: true, ..Settings::default() }).await;
    let wrong = Effect::Set { pointer: "/messageId".into(), value: i64::MAX.into() };
    rig.fault(Fault::times(1, Endpoint::Poll, wrong)).await;
    rig.edit("listener", &json!({ "spec": { "maxRunners": 9 } }));
    rig.github_until("a new poll", |state| state.scale_sets[0].capacity == Some(9)).await;
    rig.queue(1).await;
    rig.wait_for_replicas(1).await;
    let _runner = rig.start_runner("runner").await;
    rig.wait_for("runner", "/status/jobRepositoryName", "acme/web").await;
}
