//! What a call does, and which calls are refused.

use buffa::Message;
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey};
use paddock_clock as clock;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::cluster::{EC_KEY, Objects, RSA_KEY, Signer, claims, merged, pod, token};
use super::{Hookd, PATIENCE, answer, http_client};
use crate::proto::paddock::hook::v1::JobStartedRequest;

fn job() -> Value {
    json!({"job": {"repository": "acme/web", "runId": 42, "workflowRef": "ci.yml@main", "name": "build"}})
}

/// The status apart from the hooks' times.
fn details(hookd: &Hookd) -> Value {
    merged(hookd.cluster.status("a"), &json!({"hook": null}))
}

fn details_of_job() -> Value {
    json!({
        "jobRepositoryName": "acme/web",
        "workflowRunId": 42,
        "jobWorkflowRef": "ci.yml@main",
        "jobDisplayName": "build",
    })
}

#[track_caller]
fn assert_refused(hookd: &Hookd, (status, body): (u16, String), expected: u16, words: &str) {
    let error: Value = serde_json::from_str(&body).unwrap();
    assert!(status == expected && error["message"].as_str().unwrap().contains(words), "{status} {body}");
    assert_eq!(hookd.cluster.objects().writes, 0);
}

#[tokio::test]
async fn a_job_shows_in_its_own_runners_status() {
    let (hookd, before) = (Hookd::start(), clock::now());
    let time = |field: &str| hookd.cluster.status("a")["hook"][field].as_str()?.parse::<Timestamp>().ok();

    assert_eq!(hookd.call("JobStarted", &job()).await, (200, "{}".into()));
    assert_eq!(details(&hookd), details_of_job());
    assert_eq!(time("jobCompletedAt"), None);

    assert_eq!(hookd.call("JobCompleted", &job()).await, (200, "{}".into()));
    assert!([before, time("jobStartedAt").unwrap(), time("jobCompletedAt").unwrap()].is_sorted());
    assert_eq!(hookd.cluster.status("b"), Value::Null);
}

#[tokio::test]
async fn a_repeated_call_writes_nothing_whatever_it_says() {
    let hookd = Hookd::start();
    let other = json!({"job": {"repository": "acme/other", "runId": 7}});
    for (method, body) in [("JobStarted", &job()), ("JobStarted", &other), ("JobCompleted", &other)] {
        assert_eq!(hookd.call(method, body).await.0, 200);
    }
    assert_eq!(hookd.call("JobCompleted", &other).await.0, 200);

    assert_eq!((details(&hookd), hookd.cluster.objects().writes), (details_of_job(), 2));
    let metrics = hookd.metrics();
    assert!(metrics.contains(r#""recorded"} 2"#) && metrics.contains(r#""repeated"} 2"#), "{metrics}");
}

#[tokio::test]
async fn githubs_word_stands_even_when_it_arrives_during_the_call() {
    for word in [json!({"jobId": "j1", "jobDisplayName": "Build (linux)"}), json!({"jobRequestId": 9})] {
        let hookd = Hookd::start();
        hookd.cluster.objects().rival_write = Some(word.clone());
        assert_eq!(hookd.call("JobStarted", &job()).await.0, 200);
        assert_eq!(details(&hookd), word);
        assert!(hookd.cluster.status("a")["hook"]["jobStartedAt"].is_string());
    }
}

#[tokio::test]
async fn what_shell_scripts_send_is_understood() {
    let hookd = Hookd::start();
    hookd.cluster.objects().keys.push(RSA_KEY.public());
    let authorization = format!("bearer  {}", RSA_KEY.sign(&claims("a")));
    let post = |method| hookd.post(method).header("authorization", &authorization);

    let form = post("JobStarted").header("content-type", "application/x-www-form-urlencoded");
    let body = b"{\"job\": {\"run_id\": \"42\", \"name\": \"a\xff\\u001b\"}, \"runner\": \"b\"}\r\n";
    assert_eq!(answer(form.body(body.as_slice())).await.0, 200);
    assert_eq!(answer(post("JobCompleted")).await.0, 200);
    assert_eq!(details(&hookd), json!({"workflowRunId": 42, "jobDisplayName": "a\u{fffd}"}));
}

#[tokio::test]
async fn a_cluster_may_sign_with_es512() {
    use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

    let text = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let [key, other] = [(); 2].map(|()| EcdsaKeyPair::generate(&ECDSA_P521_SHA512_FIXED_SIGNING).unwrap());
    let (x, y) = key.public_key().as_ref()[1..].split_at(66);
    let hookd = Hookd::start();
    let public =
        json!({"kid": "big", "kty": "EC", "alg": "ES512", "crv": "P-521", "x": text(x), "y": text(y)});
    hookd.cluster.objects().keys.extend([public, RSA_KEY.public()]);

    for (signer, alg, kid, status) in [
        (&key, "ES512", "big", 200),
        (&other, "ES512", "big", 401),
        (&key, "ES512", "rsa", 401),
        (&key, "ES256", "rsa", 401),
        (&key, "RS256", "big", 401),
        (&key, "none", "big", 401),
    ] {
        let signed = [json!({"alg": alg, "kid": kid}), claims("a")]
            .map(|it| text(it.to_string().as_bytes()))
            .join(".");
        let signature = signer.sign(&aws_lc_rs::rand::SystemRandom::new(), signed.as_bytes()).unwrap();
        let call = hookd.post("JobStarted").bearer_auth(format!("{signed}.{}", text(signature.as_ref())));
        assert_eq!(answer(call.json(&job())).await.0, status, "{alg} by {kid}");
    }
}

#[tokio::test]
async fn grpc_is_served_too() {
    let hookd = Hookd::start();
    let message = serde_json::from_value::<JobStartedRequest>(job()).unwrap().encode_to_vec();
    let frame = [&[0][..], &u32::try_from(message.len()).unwrap().to_be_bytes(), &message].concat();
    let http2 = http_client().http2_prior_knowledge().build().unwrap();
    let call = http2.post(hookd.method_url("JobStarted")).header("content-type", "application/grpc");

    // One frame, holding an empty message.
    assert_eq!(answer(call.bearer_auth(token("a")).body(frame)).await, (200, "\0".repeat(5)));
    assert_eq!(details(&hookd), details_of_job());
}

#[tokio::test]
async fn bad_tokens_are_refused_without_a_look_at_any_pod() {
    let hookd = Hookd::start();
    let altered = |change| EC_KEY.sign(&merged(claims("a"), &change));
    let shared_secret =
        Signer { id: "ec", algorithm: Algorithm::HS256, key: EncodingKey::from_secret(&[7; 32]).unwrap() };
    assert_refused(&hookd, answer(hookd.post("JobStarted")).await, 401, "no token");
    for (token, status, words) in [
        (String::new(), 401, "no token"),
        ("not.a.token".into(), 401, "not one that this cluster signed"),
        (Signer::ec("elsewhere").sign(&claims("a")), 401, "not one that this cluster signed"),
        (Signer::ec("ec").sign(&claims("a")), 401, "not one that this cluster signed"),
        (shared_secret.sign(&claims("a")), 401, "not one that this cluster signed"),
        (altered(json!({"aud": null})), 401, "not one that this cluster signed"),
        (altered(json!({"exp": null})), 401, "not one that this cluster signed"),
        (altered(json!({"exp": jsonwebtoken::get_current_timestamp() - 2})), 401, "has expired"),
        (altered(json!({"aud": ["api"]})), 401, "with the audience paddock.run/hookd"),
        (altered(json!({"kubernetes.io": {"pod": null}})), 401, "names no pod"),
        (altered(json!({"kubernetes.io": {"namespace": "web"}})), 403, "does not serve the pod's namespace"),
    ] {
        let reply = answer(hookd.post("JobStarted").bearer_auth(token).json(&job())).await;
        assert_refused(&hookd, reply, status, words);
    }
    assert_eq!(hookd.cluster.objects().reads, 0);
}

#[tokio::test]
async fn only_a_runners_own_live_pod_is_heard() {
    fn set(objects: &mut Objects, pointer: &str, value: impl Into<Value>) {
        *objects.pods.get_mut("a").unwrap().pointer_mut(pointer).unwrap() = value.into();
    }
    type Change = fn(&mut Objects);
    let cases: [(Change, u16); 10] = [
        (|it| it.pods.clear(), 401),
        (|it| set(it, "/metadata/uid", "a-later-pod"), 401),
        (|it| set(it, "/metadata/ownerReferences", json!([])), 403),
        (|it| set(it, "/metadata/ownerReferences/0/controller", false), 403),
        (|it| set(it, "/metadata/ownerReferences/0/kind", "ReplicaSet"), 403),
        (|it| set(it, "/metadata/ownerReferences/0/apiVersion", "example.com/v1"), 403),
        (|it| set(it, "/metadata/ownerReferences/0/uid", "an-earlier-runner"), 403),
        (|it| set(it, "", pod("a", "b")), 403),
        (|it| it.patch_status("a", &json!({"podUID": "its-real-pod"})), 403),
        (|it| it.runners.clear(), 403),
    ];
    for (change, status) in cases {
        let hookd = Hookd::start();
        change(&mut hookd.cluster.objects());
        let words = if status == 401 { "no longer exists" } else { "not a runner's pod" };
        assert_refused(&hookd, hookd.call("JobStarted", &job()).await, status, words);
    }
}

#[tokio::test]
async fn oversized_and_malformed_bodies_are_refused() {
    let hookd = Hookd::start();
    let send = |body: String| answer(hookd.post("JobStarted").bearer_auth(token("a")).body(body));
    let padded = |length: usize| format!("{{}}{}", " ".repeat(length - 2));

    assert_refused(&hookd, send(padded(16_385)).await, 413, "limit of 16384 bytes");
    assert_refused(&hookd, send(padded(5_000_000)).await, 413, "limit of 16384 bytes");
    assert_refused(&hookd, send("{".into()).await, 400, "JSON");
    assert_refused(&hookd, send(r#"{"job": {"runId": "soon"}}"#.into()).await, 400, "JSON");
    assert_eq!(send(padded(16_384)).await.0, 200);

    let metrics = hookd.metrics();
    assert!(
        metrics.contains(r#""too_large"} 2"#) && metrics.contains(r#""invalid_argument"} 2"#),
        "{metrics}"
    );
}

#[tokio::test]
async fn a_pod_that_keeps_calling_is_limited_and_its_neighbour_is_not() {
    let hookd = Hookd::start();
    let call = |pod| hookd.post("JobStarted").bearer_auth(token(pod)).send();
    let until_refused = async {
        loop {
            let response = call("a").await.unwrap();
            if !response.status().is_success() {
                return response;
            }
        }
    };
    let refused = timeout(PATIENCE, until_refused).await.unwrap();
    assert_eq!((refused.status().as_u16(), refused.headers()["retry-after"].to_str().unwrap()), (429, "1"));
    assert_eq!(call("b").await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_missing_right_is_hookds_trouble_and_stays_in_its_log() {
    let hookd = Hookd::start();
    assert_eq!(hookd.call("JobStarted", &job()).await.0, 200);
    hookd.cluster.objects().forbid_everything = true;

    let (status, body) = hookd.call("JobCompleted", &job()).await;
    assert!(status == 503 && body.contains("its log says why") && !body.contains("cluster detail"), "{body}");
}
