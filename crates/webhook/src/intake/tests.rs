use std::convert::Infallible;
use std::{env, fs};

use aws_lc_rs::hmac;
use axum::body::Bytes;
use futures::{FutureExt, stream};
use http::request::Builder;
use serde_json::Value;

use super::*;

const SECRET: &str = "It's a Secret to Everybody";
const JOB: &str = r#"{"action":"queued","workflow_job":{"id":7,"labels":["a b+c"]},
    "repository":{"name":"app","owner":{"login":"acme","type":"Organization"}}}"#;

fn intake() -> Intake {
    Intake::new(Some(SECRET.into()))
}

fn digest(algorithm: hmac::Algorithm, body: &[u8]) -> String {
    hex::encode(hmac::sign(&hmac::Key::new(algorithm, SECRET.as_bytes()), body))
}

fn event(name: &str) -> Builder {
    Request::post("/").header("X-GitHub-Event", name)
}

fn signed(name: &str, body: impl AsRef<[u8]>) -> Builder {
    event(name).header("X-Hub-Signature-256", format!("sha256={}", digest(hmac::HMAC_SHA256, body.as_ref())))
}

fn read(intake: &Intake, request: Builder, body: impl Into<Body>) -> Result<Delivery, Refusal> {
    intake.read(request.body(body.into()).unwrap()).now_or_never().unwrap()
}

fn status(request: Builder, body: impl Into<Body>) -> u16 {
    read(&intake(), request, body).map_or_else(|refusal| refusal.status().as_u16(), |_| 200)
}

/// Without a declared length, a megabyte at a time.
fn megabytes(count: usize) -> impl futures::Stream<Item = Result<Bytes, Infallible>> {
    stream::repeat(Ok(Bytes::from(vec![b' '; 1 << 20]))).take(count)
}

#[test]
fn the_example_in_githubs_manual_verifies() {
    let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    assert_eq!(status(event("push").header("X-Hub-Signature-256", signature), "Hello, World!"), 200);
    assert_eq!(status(event("push").header("X-Hub-Signature-256", signature), "Hello, World?"), 401);
}

#[test]
fn a_signature_must_be_whole_and_the_strongest_one_counts() {
    let right = digest(hmac::HMAC_SHA256, JOB.as_bytes());
    for wrong in ["", "sha256=", &right, &format!("md5={right}"), &format!("sha256={right:.32}")] {
        assert_eq!(status(event("workflow_job").header("X-Hub-Signature-256", wrong), JOB), 401, "{wrong}");
    }
    assert_eq!(status(event("workflow_job"), JOB), 401);
    assert_eq!(status(event("workflow_job"), "not JSON"), 401);

    let sha1 = format!("SHA1={}", digest(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, JOB.as_bytes()).to_uppercase());
    assert_eq!(status(event("workflow_job").header("X-Hub-Signature", &sha1), JOB), 200);
    assert_eq!(status(signed("workflow_job", "other").header("X-Hub-Signature", &sha1), JOB), 401);
}

#[test]
fn a_form_is_signed_as_it_was_sent() {
    let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", JOB).finish();
    let as_form = |it: Builder| it.header(CONTENT_TYPE, "Application/x-www-form-urlencoded; charset=utf-8");
    let delivery = read(&intake(), as_form(signed("workflow_job", &form)), form.clone());
    assert!(matches!(delivery, Ok(Delivery::Job(event)) if event.job.labels == ["a b+c"]));

    assert_eq!(status(as_form(signed("workflow_job", JOB)), form), 401);
    assert_eq!(status(as_form(signed("workflow_job", "other=1")), "other=1"), 400);
}

#[test]
fn a_body_that_is_no_job_is_a_bad_request() {
    let nested = "[".repeat(100_000);
    for body in ["", "{", "[]", "{}", &nested, &JOB.replace('7', "\"7\""), &JOB.replace("app", "../x")] {
        assert_eq!(status(signed("workflow_job", body), body.to_owned()), 400, "{body:.80}");
    }
    assert_eq!(status(signed("ping", "{"), "{"), 400);
    assert_eq!(status(signed("", JOB), JOB), 400);
}

#[test]
fn githubs_maximum_passes_and_a_byte_more_does_not() {
    let mut body = JOB.as_bytes().to_vec();
    body.resize(MAX_BODY, b' ');
    assert_eq!(status(signed("workflow_job", &body), body.clone()), 200);
    body.push(b' ');
    assert_eq!(status(event("workflow_job"), body), 413);
    assert_eq!(status(signed("push", ""), Body::from_stream(megabytes(26))), 413);
}

#[test]
fn stalled_uploads_use_up_only_their_own_budget() {
    let intake = intake();
    let upload = |name| {
        let body = Body::from_stream(megabytes(24).chain(stream::pending()));
        Box::pin(intake.read(signed(name, "").body(body).unwrap()))
    };
    let mut stalled = [upload("workflow_job"), upload("workflow_job"), upload("push")];
    assert!(stalled.iter_mut().all(|it| it.now_or_never().is_none()));

    assert_eq!(upload("workflow_job").now_or_never().unwrap().unwrap_err(), Refusal::Overloaded);
    assert!(read(&intake, signed("workflow_job", JOB), JOB).is_ok());
    drop(stalled);
    assert_eq!([intake.ordinary.available_permits(), intake.large.available_permits()], [32 << 20, 50 << 20]);
}

/// Files are named after their event, as in `workflow_job.queued.json`.
#[test]
#[ignore = "needs GitHub's example payloads in PADDOCK_WEBHOOK_PAYLOADS"]
fn real_payloads_are_understood() {
    let files = fs::read_dir(env::var_os("PADDOCK_WEBHOOK_PAYLOADS").unwrap()).unwrap();
    let mut jobs = 0;
    for path in files.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|it| it == "json"))
    {
        let (name, body) = (path.file_prefix().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
        let json: Value = serde_json::from_slice(&body).unwrap();
        let delivery = read(&intake(), signed(name, &body), body).unwrap();
        let Delivery::Job(event) = delivery else {
            assert!(matches!(delivery, Delivery::Ping), "{}", path.display());
            continue;
        };
        jobs += 1;
        let (action, job) = (json["action"].as_str().unwrap(), &json["workflow_job"]);
        assert_eq!(Value::from(event.route().labels), job["labels"]);
        assert_eq!(event.route().organization.is_some(), json["repository"]["owner"]["type"] != "User");
        assert_eq!(event.news().is_some(), action != "waiting");
        if let Some(news) = event.news() {
            assert_eq!((&news.id.into(), news.completed), (&job["id"], action == "completed"));
            assert_eq!(news.runner.as_deref(), job["runner_name"].as_str().filter(|_| action != "queued"));
        }
    }
    assert!(jobs > 0);
}
