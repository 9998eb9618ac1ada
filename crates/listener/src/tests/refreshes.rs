//! Every refresh of the session fails or miscounts, while its queue works.

use std::time::Duration;

use futures::future::join_all;
use paddock_engine::demand::RECOUNT_AFTER;
use paddock_sim::{Effect, Endpoint, Fault, MessageEffect, MessageKind, Settings};
use serde_json::json;

use super::rig::Rig;
use super::short_polls;

fn miscount(jobs: u32) -> Effect {
    Effect::Set { pointer: "/statistics/totalAssignedJobs".into(), value: jobs.into() }
}

/// Its session never lapses, so only the listener can replace it.
async fn with_refreshes_that(effect: Effect) -> Rig {
    let rig = Rig::start(Settings { session_expiry: Duration::from_hours(1), ..short_polls() }).await;
    rig.fault(Fault::always(Endpoint::RefreshSession, effect)).await;
    rig
}

async fn outlast_rechecks(rig: &Rig) {
    let before = rig.drained().await.requests_to(Endpoint::RefreshSession);
    rig.github_until("rechecks", |state| state.requests_to(Endpoint::RefreshSession) > before + 3).await;
}

#[tokio::test(start_paused = true)]
async fn waiting_jobs_keep_their_runners_until_they_end() {
    let effects = [miscount(0), Effect::status(404), Effect::status(403), Effect::status(500), Effect::Hang];
    join_all(effects.map(async |effect| {
        let rig = with_refreshes_that(effect.clone()).await;
        let jobs = rig.queue(2).await;
        rig.wait_for_replicas(2).await;
        outlast_rechecks(&rig).await;
        assert_eq!(rig.written("set", "/spec/replicas"), [2], "{effect:?}");

        rig.control().cancel(&jobs).await.unwrap();
        rig.wait_for_replicas(0).await;
        assert_eq!(rig.written("listener", "/status/conditions/0/status"), ["True"], "{effect:?}");
    }))
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_edit_a_successor_and_an_expired_token_strand_no_job() {
    join_all([miscount(0), Effect::status(404), Effect::status(500)].map(async |effect| {
        let mut rig = with_refreshes_that(effect.clone()).await;
        rig.queue(2).await;
        rig.wait_for_replicas(2).await;
        rig.edit("listener", &json!({ "spec": { "maxRunners": 9 } }));
        rig.github_until("a new poll", |state| state.scale_sets[0].capacity == Some(9)).await;
        rig.wait_for("listener", "/status/observedGeneration", 3).await;

        rig.kill_worker().await;
        rig.edit("listener", &json!({ "spec": { "maxRunners": 8 } }));
        rig.start_worker();
        rig.github_until("a new poll", |state| state.scale_sets[0].capacity == Some(8)).await;

        rig.fault(Fault::ExpireTokens).await;
        rig.queue(1).await;
        rig.wait_for_replicas(3).await;
        assert_eq!(rig.written("set", "/spec/replicas"), [2, 3], "{effect:?}");
    }))
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_drop_that_a_message_and_a_refresh_agree_on_needs_no_jobs_end() {
    let rig = Rig::start(short_polls()).await;
    let jobs = rig.queue(2).await;
    rig.wait_for_replicas(2).await;
    let kind = Some(MessageKind::JobCompleted);
    rig.fault(Fault::Message { kind, effect: MessageEffect::Cut, times: None }).await;
    rig.control().cancel(&jobs).await.unwrap();
    rig.wait_for_replicas(0).await;
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_hangs_holds_up_a_reconnect_only_briefly() {
    let rig = with_refreshes_that(Effect::Hang).await;
    rig.queue(1).await;
    rig.wait_for_replicas(1).await;
    let edited = tokio::time::Instant::now();
    rig.edit("listener", &json!({ "spec": { "maxRunners": 9 } }));
    rig.github_until("a new poll", |state| state.scale_sets[0].capacity == Some(9)).await;
    assert!(edited.elapsed() < Duration::from_secs(45), "that is the deadline of one usual call");
}

#[tokio::test(start_paused = true)]
async fn a_new_session_tells_a_lost_completion_from_a_wrong_refresh() {
    join_all([miscount(0), Effect::status(500)].map(async |effect| {
        let rig = Rig::start(Settings { assignment_timeout: Duration::from_hours(1), ..short_polls() }).await;
        rig.fault(Fault::always(Endpoint::RefreshSession, effect.clone())).await;
        let jobs = rig.queue(2).await;
        rig.wait_for_replicas(2).await;
        let kind = Some(MessageKind::JobCompleted);
        rig.fault(Fault::Message {
            kind,
            effect: MessageEffect::Delay(Duration::from_hours(1)),
            times: None,
        })
        .await;
        rig.control().cancel(&jobs[..1]).await.unwrap();
        // The second new session must keep the true count.
        for sessions in [2, 3] {
            tokio::time::sleep(RECOUNT_AFTER).await;
            rig.github_until("a new session", |it| it.requests_to(Endpoint::CreateSession) == sessions).await;
            rig.wait_for_replicas(1).await;
        }
        tokio::time::sleep(RECOUNT_AFTER / 2).await;
        assert_eq!(rig.written("set", "/spec/replicas"), [2, 1], "{effect:?}");
    }))
    .await;
}
