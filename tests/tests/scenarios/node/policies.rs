//! Evictions, as a drain or a node autoscaler makes them.

use paddock_tests::{Pool, classic};

use crate::policy::{assert_eviction_refused, create_policy, wait_until_protected};
use crate::prelude::*;

scenarios![a_busy_runner_cannot_be_evicted_until_its_job_has_passed { alone: true }];

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// For a pool with one runner more than it has jobs. Returns the name of the runner that had the job.
fn evict_around_a_job(s: &Scenario, pool: &Pool) -> Result<String> {
    let (job, busy) = pool.start_long_job()?;
    let annotations = wait_until_protected(s, &busy, &pool.name)?["metadata"]["annotations"].clone();
    assert_eq!([&annotations[SAFE_TO_EVICT], &annotations["karpenter.sh/do-not-disrupt"]], ["false", "true"]);
    let idle =
        pool.wait_for_runners(2)?.into_iter().find(|pod| pod.name() != busy).context("none is idle")?;
    assert_eq!(idle["metadata"]["annotations"][SAFE_TO_EVICT], "true");

    assert_eviction_refused(s, &busy);
    s.api.evict(idle.name())?;
    s.api.wait_until_gone(kinds::PODS, idle.name())?;
    assert_eviction_refused(s, &busy);
    assert_still_running(s, &busy)?;
    s.github.finish(&[job])?;
    Ok(busy)
}

fn a_busy_runner_cannot_be_evicted_until_its_job_has_passed(s: &Scenario) -> Result<()> {
    // Two installations would both answer for a policy, so the shared one has to serve both APIs.
    s.paddock.upgrade(&classic::with_hook(&s.github))?;

    // The chart's own policy protects a scale set.
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    s.api.wait_until_gone(kinds::PODS, &evict_around_a_job(s, &set)?)?;

    let pool = s.deploy("classic", 0, &json!({"ephemeral": false, "dockerEnabled": false}))?;
    let spec =
        json!({"pools": [{"kind": "RunnerDeployment", "name": "classic"}], "protectBusyRunners": true});
    create_policy(s, "classic", &spec)?.wait_until_ready()?;
    pool.edit(&json!({"replicas": 2}))?;
    let persistent = evict_around_a_job(s, &pool)?;
    eventually(|| s.api.evict(&persistent))?;
    s.api.wait_until_gone(kinds::PODS, &persistent)
}
