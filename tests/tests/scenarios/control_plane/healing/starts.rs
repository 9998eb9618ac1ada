//! Runners that do not get as far as a job, and what a policy changes about them.

use std::time::Duration;

use jiff::Timestamp;
use paddock_tests::{classic, merged};

use super::{alone, make_job_pod_and_secret, one_of_each, pool_versions, wait_for_news};
use crate::prelude::*;

scenarios![
    a_policy_gives_a_scale_set_job_hooks,
    a_classic_pool_waits_out_a_quota_and_a_refused_version { own: Some(classic::values) };
    in memory:
    a_policy_keeps_a_few_failed_pods_for_a_while_and_their_output_stays { own: Some(classic::values) },
    a_policy_sets_the_deadline_for_a_pod_that_never_starts { own: Some(classic::values) },
];

/// It names the pools and is older than they are, so it comes before any that a chart brings.
fn govern(s: &Scenario, settings: &Value) -> Result<()> {
    let pools = json!([{"kind": "AutoscalingRunnerSet", "name": "scale-set"}, {"kind": "RunnerSet", "name": "classic"}]);
    let policy = json!({
        "apiVersion": "paddock.run/v1alpha1",
        "kind": "RunnerPolicy",
        "metadata": {"name": "all"},
        "spec": merged(&json!({"pools": pools}), settings),
    });
    s.api.create(kinds::POLICIES, &policy).map(drop)
}

fn a_policy_keeps_a_few_failed_pods_for_a_while_and_their_output_stays(s: &Scenario) -> Result<()> {
    govern(s, &json!({"keepFailedPods": {"ttl": "1h", "limit": 2}}))?;
    let pools = one_of_each(s, 3, |runner| {
        let script = "echo TOKEN=not-for-you; echo no such certificate; exit 3";
        let sidecar = json!({"name": "cache", "image": "localhost/busybox:1"});
        json!({"containers": [merged(&runner, &json!({"command": ["sh", "-c", script]})), sidecar]})
    })?;
    for pool in &pools {
        pool.wait_for_problem("RunnerFailed")?;
    }
    pools[0].edit(&json!({"template": runner_with(&json!({}))}))?;
    pools[1].edit(&json!({"template": {"spec": alone(json!({"name": "runner"}))}}))?;

    for pool in &pools {
        let kept = eventually(|| {
            let mut pods = pool.pods()?;
            let serving = pods.iter().filter(|pod| pod.is("Ready")).count();
            pods.retain(|pod| {
                pod.label("paddock.run/failed") == "true" && pod.text("/status/phase") == "Failed"
            });
            ensure!((pods.len(), serving) == (2, 3), "{:?} are kept beside {serving} runners", names(&pods));
            Ok(pods)
        })?;
        assert_mentions(&s.api.pod_log(kept[0].name(), "runner")?, &["no such certificate"]);
        for pod in &kept {
            let until: Timestamp = pod.text("/metadata/annotations/paddock.run~1kept-until").parse()?;
            assert!((50..=60).contains(&until.duration_since(paddock_clock::now()).as_mins()), "{until}");
            let soon = json!({"paddock.run/kept-until": paddock_clock::now() + Duration::from_secs(2)});
            s.api.patch(kinds::PODS, pod.name(), &json!({"metadata": {"annotations": soon}}))?;
        }
    }
    for (index, pool) in pools.iter().enumerate() {
        pool.wait_for_runners(3)?;
        pool.wait_until_ready()?;
        let status = pool_versions(s)[index].pop().context("there is no pool")?["status"].clone();
        assert_eq!(status["lastFailure"]["output"], "TOKEN=***\nno such certificate");
        assert_eq!(status["lastFailure"]["exitCode"], 3);
    }
    Ok(())
}

fn a_policy_sets_the_deadline_for_a_pod_that_never_starts(s: &Scenario) -> Result<()> {
    govern(s, &json!({}))?;
    let pools = one_of_each(s, 1, |runner| {
        let proxy = json!({
            "name": "proxy", "image": "localhost/busybox:1", "restartPolicy": "Always",
            "command": ["sh", "-c", "exit 1"],
        });
        merged(&alone(runner), &json!({"initContainers": [proxy]}))
    })?;
    let mut stuck = Vec::new();
    for pool in &pools {
        assert_mentions(&pool.wait_for_problem("SidecarFailing")?, &["Sidecar proxy"]);
        stuck.extend(pool.pods()?);
    }
    s.api.patch(kinds::POLICIES, "all", &json!({"spec": {"startDeadline": "2s"}}))?;
    for pod in names(&stuck) {
        assert_mentions(&wait_for_news(s, "StartTimedOut", pod)?, &["2 seconds", "Sidecar proxy"]);
        s.api.wait_until_gone(kinds::PODS, pod)?;
    }

    s.api.patch(kinds::POLICIES, "all", &json!({"spec": {"startDeadline": null}}))?;
    for pool in &pools {
        pool.edit(&json!({"template": {"spec": {"initContainers": null}}}))?;
        pool.wait_for_runners(1)?;
    }
    Ok(())
}

fn a_policy_gives_a_scale_set_job_hooks(s: &Scenario) -> Result<()> {
    govern(s, &json!({"jobHooks": true}))?;
    let set = s.serve("scale-set", &json!({}))?;
    assert!(!set.object()?["spec"].to_string().contains("job-hooks"));
    run_reported_job(s, &set).map(drop)
}

fn a_classic_pool_waits_out_a_quota_and_a_refused_version(s: &Scenario) -> Result<()> {
    s.expect(Exception::ForbiddenRequests);
    s.api
        .create(kinds::QUOTAS, &json!({"metadata": {"name": "one-pod"}, "spec": {"hard": {"pods": "1"}}}))?;
    let hooks = json!({"name": "ACTIONS_RUNNER_CONTAINER_HOOKS", "value": "/runner/k8s/index.js"});
    let pool = s.deploy("ci", 2, &json!({"env": [hooks]}))?;
    assert_mentions(&pool.wait_for_problem("PodRefused")?, &["one-pod"]);
    let waiting = s.api.list(kinds::CLASSIC_RUNNERS)?;
    s.api.delete(kinds::QUOTAS, "one-pod")?;
    assert_eq!(names(&pool.wait_for_runners(2)?), names(&waiting));

    let (job, runner) = pool.start_long_job()?;
    let made = make_job_pod_and_secret(s, &runner)?;
    s.github.fault(Fault::OutdatedRunners)?;
    assert_mentions(&pool.wait_for_problem("RunnerOutdated")?, &["newer image"]);
    s.github.finish(&[job])?;
    s.api.wait_until_gone(kinds::PODS, &made)?;
    s.api.wait_until_gone(kinds::SECRETS, &made)?;

    s.github.clear_faults()?;
    pool.run_jobs(1)?;
    pool.wait_until_ready()
}
