//! What calls do to a classic Runner.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Hookd;
use super::cluster::merged;

/// Calls, and returns the status apart from the report's time.
async fn update(hookd: &Hookd, body: Value) -> Value {
    assert_eq!(hookd.call("UpdateStatus", &body).await, (200, "{}".into()));
    merged(hookd.cluster.status("a"), &json!({"hook": {"reportedAt": null}}))
}

#[tokio::test]
async fn each_job_of_a_persistent_runner_replaces_the_last() {
    let hookd = Hookd::with_classic_runner();
    let idle = update(&hookd, json!({"phase": " idle"})).await;
    assert_eq!(idle, json!({"phase": "Idle", "hook": {"phase": "Idle"}}));

    let first = json!({"repository": "acme/web", "runId": 42, "workflow": "CI"});
    assert_eq!(
        update(&hookd, json!({"phase": "Running", "message": "Run 42\u{1b}", "job": first})).await,
        json!({
            "phase": "Running", "message": "Run 42", "hook": {"phase": "Running", "hadJob": true},
            "workflow": {"repository": "acme/web", "runID": "42", "name": "CI"},
        })
    );
    assert_eq!(
        update(&hookd, json!({"phase": "Idle", "job": {"runId": 43}})).await,
        json!({"phase": "Idle", "hook": {"phase": "Idle", "hadJob": true}, "workflow": {"runID": "43"}})
    );
    assert_eq!(update(&hookd, json!({"phase": "Idle"})).await["hook"]["hadJob"], true);

    update(&hookd, json!({"phase": "Idle"})).await;
    assert_eq!(hookd.cluster.objects().writes, 4);
}

#[tokio::test]
async fn the_end_of_a_job_proves_it_though_its_start_was_lost() {
    let status = update(&Hookd::with_classic_runner(), json!({"phase": "Idle", "job": {"runId": 42}})).await;
    assert_eq!(status["hook"], json!({"phase": "Idle", "hadJob": true}));
}

#[tokio::test]
async fn a_runners_end_and_a_later_report_stand_even_when_they_arrive_during_the_call() {
    let later =
        json!({"phase": "Idle", "hook": {"phase": "Idle", "reportedAt": Timestamp::constant(1 << 33, 0)}});
    for rival in [json!({"phase": "Succeeded"}), json!({"phase": "Failed"}), later] {
        let hookd = Hookd::with_classic_runner();
        hookd.cluster.objects().rival_write = Some(rival.clone());
        update(&hookd, json!({"phase": "Running"})).await;
        assert_eq!(hookd.cluster.status("a"), rival);
    }
}

#[tokio::test]
async fn a_hook_cannot_end_its_runner() {
    let hookd = Hookd::with_classic_runner();
    for phase in ["Succeeded", "Failed", ""] {
        let (status, body) = hookd.call("UpdateStatus", &json!({"phase": phase})).await;
        assert!(status == 400 && body.contains("send Registering, Idle or Running"), "{body}");
    }
    assert_eq!(hookd.cluster.objects().writes, 0);
}

#[tokio::test]
async fn every_method_serves_both_kinds_of_runner() {
    let classic = Hookd::with_classic_runner();
    for (method, phase) in [("JobStarted", "Running"), ("JobCompleted", "Idle")] {
        assert_eq!(classic.call(method, &json!({})).await.0, 200);
        assert_eq!(classic.cluster.status("a")["phase"], phase);
    }

    let of_scale_set = Hookd::start();
    for (phase, writes) in [("Registering", 0), ("Idle", 0), ("Running", 1)] {
        update(&of_scale_set, json!({"phase": phase})).await;
        assert_eq!(of_scale_set.cluster.objects().writes, writes);
    }
    assert!(of_scale_set.cluster.status("a")["hook"]["jobStartedAt"].is_string());
}
