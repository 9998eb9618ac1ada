use std::time::Duration;

use paddock_sim::{Effect, Endpoint, ErrorBody, Fault, MessageEffect, MessageKind};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{GitHub, SETS, assert_refused, job, kinds, messages, send, text};

#[tokio::test]
async fn a_failure_has_no_effect_and_a_lost_reply_has() {
    let github = GitHub::start().await;
    let fail = Effect::Fail { status: 429, body: ErrorBody::Text, retry_after: Some(Duration::from_secs(7)) };
    github.control().fault(Fault::times(1, Endpoint::GenerateJitConfig, fail)).await.unwrap();
    let refused = github.register("one").send().await.unwrap();
    assert_eq!(refused.status(), 429);
    assert_eq!(refused.headers()["retry-after"], "7");

    github.control().fault(Fault::times(1, Endpoint::GenerateJitConfig, Effect::LoseReply)).await.unwrap();
    assert!(github.register("one").send().await.is_err());
    assert_refused(send(github.register("one")).await, 409, "AgentExistsException");
    let state = github.control().state().await.unwrap();
    assert_eq!((state.requests_to(Endpoint::GenerateJitConfig), state.total_registrations), (3, 1));
}

#[tokio::test]
async fn a_hung_request_is_cut_off_when_faults_are_cleared() {
    let github = GitHub::start().await;
    github.control().fault(Fault::outage(Effect::Hang)).await.unwrap();
    let hung = tokio::spawn(github.register("one").send());
    github
        .control()
        .wait_for("the call", |state| state.requests_to(Endpoint::GenerateJitConfig) == 1)
        .await
        .unwrap();
    assert!(!hung.is_finished());
    github.control().clear_faults().await.unwrap();
    assert!(hung.await.unwrap().is_err());
    assert_eq!(send(github.register("one")).await.0, 200);
}

#[tokio::test]
async fn replies_can_be_distorted() {
    let github = GitHub::start().await;
    let rename = Effect::Set { pointer: "/name".into(), value: json!("other") };
    for effect in [rename, Effect::Nulls, Effect::SwapKeyCase, Effect::ByteOrderMark] {
        github.control().fault(Fault::always(Endpoint::GetScaleSet, effect)).await.unwrap();
    }
    let bytes =
        github.request(Method::GET, &format!("{SETS}/1")).send().await.unwrap().bytes().await.unwrap();
    let set: Value = serde_json::from_slice(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap()).unwrap();
    assert_eq!(set["Name"], "other");
    assert_eq!(set["Statistics"].get("TotalIdleRunners"), Some(&Value::Null));
}

#[tokio::test]
async fn messages_can_be_repeated_cut_reordered_delayed_and_altered() {
    let github = GitHub::start().await;
    let session = github.listen(100).await;
    let rename = MessageEffect::Set { field: "jobDisplayName".into(), value: json!("altered") };
    let cases = [
        (MessageEffect::Repeat, &["job-1", "job-1", "job-2"][..]),
        (MessageEffect::Cut, &["job-4"]),
        (MessageEffect::Reorder, &["job-6", "job-5"]),
        (MessageEffect::Delay(Duration::from_hours(1)), &["job-8"]),
        (rename, &["altered", "job-10"]),
    ];
    for (effect, expected) in cases {
        let fault = Fault::Message { kind: Some(MessageKind::JobAssigned), effect, times: Some(1) };
        github.control().fault(fault).await.unwrap();
        github.control().queue(job().count(2)).await.unwrap();
        let batch = messages(&github.receive(&session, 100).await);
        assert_eq!(
            batch.iter().map(|message| text(&message["jobDisplayName"])).collect::<Vec<_>>(),
            expected
        );
    }
}

#[tokio::test]
async fn statistics_can_be_stale_or_zero() {
    let github = GitHub::start().await;
    let session = github.listen(10).await;
    let (stale, zero) = (Fault::StaleStatistics { times: Some(1) }, Fault::ZeroStatistics { times: Some(1) });
    for (fault, expected) in [(None, 1), (Some(stale), 1), (Some(zero), 0), (None, 4)] {
        if let Some(fault) = fault {
            github.control().fault(fault).await.unwrap();
        }
        github.control().queue(job()).await.unwrap();
        assert_eq!(github.receive(&session, 10).await["statistics"]["totalAssignedJobs"], expected);
    }
}

#[tokio::test]
async fn the_jobs_of_a_vanished_set_go_to_its_successor() {
    let github = GitHub::start().await;
    let session = github.listen(1).await;
    github.control().queue(job()).await.unwrap();
    let (_, old) = github.call(Method::GET, &format!("{SETS}/1")).await;
    github.control().fault(Fault::DropScaleSet("linux".into())).await.unwrap();
    assert_eq!(send(github.poll(&session, 1)).await.0, 401);
    assert_refused(github.refresh(&session).await, 404, "RunnerScaleSetNotFoundException");
    assert!(github.control().fault(Fault::DropScaleSet("linux".into())).await.is_err());

    assert_eq!(github.post(SETS, &old).await.1["id"], 2);
    let (_, session) = github.post(&format!("{SETS}/2/sessions"), &json!({ "ownerName": "test" })).await;
    assert_eq!(kinds(&github.receive(&session, 1).await), ["JobAssigned"]);
}
