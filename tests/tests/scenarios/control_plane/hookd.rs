//! hookd and the API server's real tokens.

use jsonwebtoken::EncodingKey;
use jsonwebtoken::dangerous::insecure_decode;
use paddock_tests::net;

use crate::prelude::*;

const AUDIENCE: &str = "paddock.run/hookd";

scenarios![a_pod_changes_only_its_own_runner, bad_tokens_and_large_bodies_are_refused];

fn token_of(s: &Scenario, pod: &Object, audience: &str) -> Result<String> {
    let bound = json!({"apiVersion": "v1", "kind": "Pod", "name": pod.name()});
    s.api.token(
        pod.text("/spec/serviceAccountName"),
        &json!({"audiences": [audience], "boundObjectRef": bound}),
    )
}

/// Reports the start of a job, and returns the HTTP status.
fn report(s: &Scenario, token: Option<&str>, job_name: &str) -> Result<u16> {
    let url = format!("{}/paddock.hook.v1.HookService/JobStarted", s.paddock.hookd_url());
    let mut request =
        net::client("")?.post(url).json(&json!({"job": {"repository": "acme/web", "name": job_name}}));
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    Ok(net::send(request)?.status.as_u16())
}

fn reported_job(s: &Scenario, pod: &Object) -> Result<String> {
    Ok(s.api.get(kinds::RUNNERS, pod.name())?.text("/status/jobDisplayName").to_owned())
}

fn serve_two(s: &Scenario) -> Result<(ScaleSet<'_>, Vec<Object>)> {
    let set = s.serve("ci", &json!({"minRunners": 2, "maxRunners": 2}))?;
    let pods = set.wait_for_runners(2)?;
    Ok((set, pods))
}

/// A runner that claims to have a job is left alone for a while, so give each a real one.
fn use_up(s: &Scenario, set: &ScaleSet) -> Result<()> {
    let jobs = [set.start_long_job()?.0, set.start_long_job()?.0];
    s.github.finish(&jobs).map(drop)
}

fn a_pod_changes_only_its_own_runner(s: &Scenario) -> Result<()> {
    let (set, pods) = serve_two(s)?;
    assert_eq!(report(s, Some(&token_of(s, &pods[0], AUDIENCE)?), "first")?, 200);
    assert_eq!([reported_job(s, &pods[0])?, reported_job(s, &pods[1])?], ["first", ""]);

    let metadata = json!({"name": "lookalike", "ownerReferences": pods[1]["metadata"]["ownerReferences"]});
    let spec = json!({"containers": [{"name": "job", "image": "localhost/busybox:1"}]});
    let lookalike = s.api.create(kinds::PODS, &json!({"metadata": metadata, "spec": spec}))?;
    let token = token_of(s, &lookalike, AUDIENCE)?;
    assert_eq!(report(s, Some(&token), "second")?, 403);

    s.api.delete(kinds::PODS, "lookalike")?;
    s.api.wait_until_gone(kinds::PODS, "lookalike")?;
    assert_eq!(report(s, Some(&token), "second")?, 401);
    assert_eq!(reported_job(s, &pods[1])?, "");
    use_up(s, &set)
}

/// The API server issues no token for less than ten minutes, so the test cluster's key signs a shorter-lived
/// copy.
fn signed_again(token: &str, key: &str, shift_seconds: i64) -> Result<String> {
    let mut token = insecure_decode::<Value>(token)?;
    for claim in ["iat", "nbf", "exp"] {
        token.claims[claim] = (token.claims[claim].as_i64().context("no such claim")? + shift_seconds).into();
    }
    Ok(jsonwebtoken::encode(&token.header, &token.claims, &EncodingKey::from_rsa_pem(key.as_bytes())?)?)
}

fn bad_tokens_and_large_bodies_are_refused(s: &Scenario) -> Result<()> {
    let (set, pods) = serve_two(s)?;
    let (pod, account) = (&pods[0], pods[0].text("/spec/serviceAccountName"));
    let good = token_of(s, pod, AUDIENCE)?;
    let clusters_key = std::fs::read_to_string(s.cluster.folder().join("accounts.key"))?;
    let foreign_key = paddock_sim::App::generate()?.private_key;

    for (what, token) in [
        ("missing", None),
        ("expired", Some(signed_again(&good, &clusters_key, -7200)?)),
        ("from another cluster", Some(signed_again(&good, &foreign_key, 0)?)),
        ("for the API server", Some(token_of(s, pod, "https://kubernetes.default.svc")?)),
        ("of no pod", Some(s.api.token(account, &json!({"audiences": [AUDIENCE]}))?)),
    ] {
        assert_eq!(report(s, token.as_deref(), "build")?, 401, "a token that is {what}");
    }
    assert_eq!(report(s, Some(&good), &"x".repeat(20_000))?, 413);
    assert_eq!(reported_job(s, pod)?, "");

    assert_eq!(report(s, Some(&signed_again(&good, &clusters_key, 0)?), "build")?, 200);
    assert_eq!(reported_job(s, pod)?, "build");
    use_up(s, &set)
}
