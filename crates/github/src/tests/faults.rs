use std::time::Duration;

use futures::future::join_all;
use http::Method;
use paddock_sim::{Effect, ErrorBody};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::Instant;

use super::*;
use crate::client::service_call;
use crate::net::Lane;

fn too_many(seconds: u64) -> Effect {
    Effect::Fail { status: 429, body: ErrorBody::Text, retry_after: Some(Duration::from_secs(seconds)) }
}

fn set(pointer: &str, value: impl Into<Value>) -> Effect {
    Effect::Set { pointer: pointer.into(), value: value.into() }
}

#[tokio::test]
async fn a_blip_is_hidden_and_an_outage_reads_the_same_each_time() {
    let github = GitHub::start().await;
    github.fault(Fault::times(1, Endpoint::RegistrationToken, Effect::status(502))).await;
    github.fault(Fault::times(1, Endpoint::FindRunner, Effect::LoseReply)).await;
    probe(&github.client()).await.unwrap();

    github.fault(Fault::outage(Effect::Fail { status: 503, body: ErrorBody::Html, retry_after: None })).await;
    let first = assert_fails(probe(&github.client()).await, ErrorKind::Unavailable, "answered 503");
    assert_eq!(probe(&github.client()).await.unwrap_err().to_string(), first.to_string());
}

#[tokio::test]
async fn a_registration_is_never_sent_twice() {
    let github = GitHub::start().await;
    let (client, id) = github.scale_set().await;
    github.fault(Fault::times(1, Endpoint::GenerateJitConfig, Effect::LoseReply)).await;
    assert_fails(
        client.generate_jit_config(id, "one", "").await,
        ErrorKind::Unavailable,
        "cannot register a runner",
    );
    assert_eq!(github.requests(Endpoint::GenerateJitConfig).await, 1);
    assert_fails(
        client.generate_jit_config(id, "one", "").await,
        ErrorKind::RunnerNameTaken,
        "already registered",
    );
}

#[tokio::test]
async fn only_github_can_say_that_a_runner_is_removed() {
    let github = GitHub::start().await;
    for (status, body) in [(404, ErrorBody::Html), (404, ErrorBody::Empty), (200, ErrorBody::Empty)] {
        github
            .fault(Fault::times(1, Endpoint::RemoveRunner, Effect::Fail { status, body, retry_after: None }))
            .await;
        assert_fails(github.client().remove_runner(1).await, ErrorKind::Rejected, "cannot remove a runner");
    }
    github.fault(Fault::times(1, Endpoint::RemoveRunner, Effect::status(404))).await;
    assert_eq!(github.client().remove_ended_runner(1).await.unwrap(), Removal::Removed);
}

#[tokio::test]
async fn a_short_limit_is_waited_out_and_a_long_one_stops_its_calls() {
    let github = GitHub::start().await;
    let (client, id) = github.scale_set().await;
    github.fault(Fault::times(1, Endpoint::GenerateJitConfig, too_many(1))).await;
    let started = Instant::now();
    client.generate_jit_config(id, "one", "").await.unwrap();
    assert!(started.elapsed() >= Duration::from_secs(1));

    github.fault(Fault::times(1, Endpoint::GenerateJitConfig, too_many(3000))).await;
    for name in ["two", "three"] {
        let error = assert_fails(
            client.generate_jit_config(id, name, "").await,
            ErrorKind::RateLimited,
            "rate limit",
        );
        assert!(error.retry_after() > Some(Duration::from_secs(2000)));
    }
    assert_eq!(github.requests(Endpoint::GenerateJitConfig).await, 3);
    probe(&client).await.unwrap();
}

#[tokio::test]
async fn a_burst_stops_short_of_githubs_limit_on_registrations() {
    let github = GitHub::start().await;
    let (client, id) = github.scale_set().await;
    let register = async |client: &Client, numbers: std::ops::Range<u32>| {
        let one = async |number| client.generate_jit_config(id, &format!("r{number}"), "").await;
        let outcomes = join_all(numbers.map(one)).await;
        assert!(
            outcomes.iter().filter_map(|it| it.as_ref().err()).all(|it| it.kind() == ErrorKind::RateLimited)
        );
        outcomes.iter().flatten().count()
    };
    assert_eq!(register(&client, 0..1600).await, 1450);
    assert_eq!(github.requests(Endpoint::GenerateJitConfig).await, 1450, "GitHub refused none");

    let unpaced = Clients::with("test", |_| None, None).with_registration_limit(0);
    assert_eq!(register(&unpaced.get(&github.access("acme")).unwrap(), 1600..1700).await, 50);
}

#[tokio::test]
async fn a_limit_on_registrations_that_names_no_time_holds_for_a_minute() {
    let strict = Settings { registration_limit: 1, no_registration_retry_after: true, ..Settings::default() };
    let github = GitHub::with_settings(strict).await;
    let (client, id) = github.scale_set().await;
    client.generate_jit_config(id, "one", "").await.unwrap();
    for name in ["two", "three"] {
        let refused = client.generate_jit_config(id, name, "").await;
        let wait = assert_fails(refused, ErrorKind::RateLimited, "rate limit").retry_after();
        assert!(wait > Some(Duration::from_secs(30)), "{wait:?}");
    }
    assert_eq!(github.requests(Endpoint::GenerateJitConfig).await, 2);
}

#[tokio::test]
async fn only_the_core_quota_is_learnt() {
    let github = GitHub::start().await;
    probe(&github.client()).await.unwrap();
    assert_eq!(github.client().quota(), Some(Quota { limit: 5000, remaining: 4999 }));
}

#[tokio::test]
async fn a_listing_of_runners_may_be_larger_than_other_replies() {
    let github = GitHub::start().await;
    let (client, id) = github.scale_set().await;
    for index in 0..9 {
        client.generate_jit_config(id, &format!("r{index}"), "").await.unwrap();
        let padding = set(&format!("/value/{index}/enabled"), "x".repeat(1 << 20));
        github.fault(Fault::always(Endpoint::FindRunner, padding)).await;
    }
    assert_eq!(client.runners().await.unwrap().len(), 9);
}

#[tokio::test]
async fn a_spent_quota_holds_for_the_whole_credential() {
    let github = GitHub::start().await;
    probe(&github.client()).await.unwrap();
    let spent = Effect::RateLimit { reset_in: Duration::from_mins(50) };
    github.fault(Fault::times(1, Endpoint::RegistrationToken, spent)).await;
    for scope in ["acme/web", "acme/api"] {
        let client = github.clients.get(&github.access(scope)).unwrap();
        let error = assert_fails(probe(&client).await, ErrorKind::RateLimited, "rate limit");
        assert!(error.retry_after() > Some(Duration::from_mins(40)));
    }
    assert_eq!(github.requests(Endpoint::RegistrationToken).await, 2);
    probe(&github.client()).await.unwrap();
}

#[tokio::test]
async fn long_polls_leave_room_for_other_calls() {
    let github = GitHub::start().await;
    let client = github.client();
    let mut sessions = Vec::new();
    for n in 0..90 {
        let id = client.create_scale_set(&spec(&format!("set-{n}"))).await.unwrap().id;
        sessions.push(client.open_session(id, "test").await.unwrap());
    }
    let other_call = async {
        let all_held = |state: &State| state.requests_to(Endpoint::Poll) == 90;
        github.sim.control().wait_for("all polls", all_held).await.unwrap();
        probe(&client).await
    };
    tokio::select! {
        outcome = other_call => outcome.unwrap(),
        _ = join_all(sessions.iter_mut().map(|session| session.poll(1))) => panic!("the polls ended first"),
    }
}

#[tokio::test]
async fn a_hung_call_ends_at_its_deadline() {
    let github = GitHub::start().await;
    github.fault(Fault::always(Endpoint::GetScaleSet, Effect::Hang)).await;
    let call = |service: &_| {
        let call = service_call("wait", Method::GET, service, "runtime/runnerscalesets/1");
        call.deadline(Duration::from_secs(1)).repeatable(false)
    };
    assert_fails(github.client().send(Lane::Service, call).await, ErrorKind::Unavailable, "no answer in 1 s");
}

#[tokio::test]
async fn degraded_replies_are_errors_and_leave_nothing_behind() {
    let github = GitHub::start().await;
    let (client, id) = github.scale_set().await;
    github.fault(Fault::times(1, Endpoint::CreateSession, set("/messageQueueUrl", ""))).await;
    assert_fails(client.open_session(id, "test").await, ErrorKind::Rejected, "without the expected content");
    let mut session = client.open_session(id, "test").await.unwrap();

    github.fault(Fault::times(1, Endpoint::Poll, Effect::status(200))).await;
    assert_eq!(session.poll(1).await.unwrap(), None);
    github.fault(Fault::times(1, Endpoint::FindRunner, Effect::status(200))).await;
    assert_fails(probe(&client).await, ErrorKind::Rejected, "without the expected content");
    github.fault(Fault::times(1, Endpoint::GenerateJitConfig, set("/runner", Value::Null))).await;
    assert_fails(
        client.generate_jit_config(id, "one", "").await,
        ErrorKind::Rejected,
        "without the expected content",
    );
}

#[tokio::test]
async fn an_endless_reply_is_cut_off() {
    let server = tokio::net::TcpListener::bind(Options::ANY_PORT).await.unwrap();
    let url = format!("http://{}/acme", server.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut stream, _) = server.accept().await.unwrap();
        let mut buffer = vec![b' '; 1 << 16];
        assert!(stream.read(&mut buffer).await.unwrap() > 0);
        stream.write_all(b"HTTP/1.1 201 Created\r\n\r\n").await.unwrap();
        while stream.write_all(&buffer).await.is_ok() {}
    });
    let client = Clients::with("test", |_| None, None).get(&access(&url, token("any"))).unwrap();
    assert_fails(probe(&client).await, ErrorKind::Rejected, "over 8 MiB");
}
