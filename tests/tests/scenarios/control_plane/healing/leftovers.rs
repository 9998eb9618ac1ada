//! What clean-up missed is found later, and nothing else is touched.

use std::time::Duration;

use paddock_sim::Settings;
use paddock_tests::cluster::Request;
use paddock_tests::{GitHub, merged};

use super::{alone, impatient, make_job_pod_and_secret, one_of_each, wait_for_news};
use crate::prelude::*;

scenarios![
    a_steps_job_goes_with_its_runner { own: Some(impatient) };
    in memory:
    the_sweep_removes_only_what_a_pools_own_runners_left { own: Some(tidy) },
    a_killed_runners_job_pods_go_while_github_still_holds_it { own: Some(impatient) },
    a_steps_job_that_comes_after_its_runner_is_swept { own: Some(tidy) },
];

fn tidy(github: &GitHub) -> Value {
    merged(&impatient(github), &json!({"controller": {"offlinePatience": "5m", "sweepInterval": "1s"}}))
}

fn registered(s: &Scenario) -> Result<Vec<String>> {
    Ok(s.github.state()?.runners.into_iter().filter(|it| !it.online).map(|it| it.name).collect())
}

fn the_sweep_removes_only_what_a_pools_own_runners_left(s: &Scenario) -> Result<()> {
    const LOOKALIKE: &str = "classic-bcdfg-0";
    let pools = one_of_each(s, 1, alone)?;
    let lone = json!({"organization": "acme", "labels": ["classic"], "terminationGracePeriodSeconds": 2});
    let lone = s.create_classic(&json!({"kind": "Runner", "metadata": {"name": LOOKALIKE}, "spec": lone}))?;
    let ours = [pools[0].wait_for_runners(1)?.remove(0), pools[1].wait_for_runners(1)?.remove(0)];
    lone.wait_for_runners(1)?;

    // All three runners go while GitHub cannot be told.
    for endpoint in [Endpoint::RemoveRunner, Endpoint::DeleteRunner] {
        s.github.fault(Fault::always(endpoint, Effect::status(503)))?;
    }
    let all = [ours[0].name(), ours[1].name(), LOOKALIKE];
    all.iter().try_for_each(|pod| befall(s, pod, "frozen"))?;
    eventually(|| (registered(s)?.len() == 3).then_some(()).context("one is still online"))?;
    pools[0].edit(&json!({"minRunners": 0}))?;
    pools[1].edit(&json!({"replicas": 0}))?;
    s.api.delete(kinds::CLASSIC_RUNNERS, LOOKALIKE)?;
    for (kind, name) in [kinds::RUNNERS, kinds::CLASSIC_RUNNERS, kinds::CLASSIC_RUNNERS].into_iter().zip(all)
    {
        eventually(|| s.api.get(kind, name)?.is_deleting().then_some(()).context("it is still wanted"))?;
        s.api.delete(kinds::PODS, name)?;
        s.api.wait_until_gone(kind, name)?;
    }
    s.github.clear_faults()?;

    let others = make_job_pod_and_secret(s, LOOKALIKE)?;
    // These sort first, and fill a page of the listing.
    let strangers: Vec<_> = (0..500).map(|number| format!("0-stranger-{number}")).collect();
    for name in strangers.iter().map(String::as_str).chain([ours[0].name()]) {
        let config = json!({"name": name, "labels": {"paddock.run/jit-config": "true"}});
        s.api.create(kinds::SECRETS, &json!({"metadata": config}))?;
    }
    for runner in names(&ours) {
        let made = make_job_pod_and_secret(s, runner)?;
        wait_for_news(s, "Swept", &format!("registration {runner}"))?;
        s.api.wait_until_gone(kinds::PODS, &made)?;
        s.api.wait_until_gone(kinds::SECRETS, &made)?;
        s.api.wait_until_gone(kinds::SECRETS, runner)?;
    }
    for name in &strangers {
        s.api.get(kinds::SECRETS, name)?;
        s.api.delete(kinds::SECRETS, name)?;
    }
    a_claim_goes_with_its_template(s)?;

    eventually(|| {
        let (start, removals) = (s.requests()?.len(), requests_to(s, Endpoint::DeleteRunner)?);
        wait_for_requests(s, Endpoint::ListRunners, requests_to(s, Endpoint::ListRunners)? + 3)?;
        let writes: Vec<_> = s.requests()?.into_iter().skip(start).filter(Request::is_work).collect();
        ensure!(writes.is_empty() && removals == requests_to(s, Endpoint::DeleteRunner)?, "{writes:#?}");
        Ok(())
    })?;
    assert_eq!(registered(s)?, [LOOKALIKE]);
    assert_still_running(s, &others)?;
    s.api.delete(kinds::SECRETS, &others)?;
    s.api.delete(kinds::PODS, &others)?;
    s.github.fault(Fault::DropRunner(LOOKALIKE.into()))
}

fn a_claim_goes_with_its_template(s: &Scenario) -> Result<()> {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let template = |name| json!({"metadata": {"name": name}, "spec": spec});
    let disposable = json!({
        "volumeClaimTemplates": [template("cache"), template("old-cache")],
        "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
    });
    let set = s.deploy_set("cached", 1, &disposable)?;
    set.wait_for_runners(1)?;
    set.edit(&json!({"volumeClaimTemplates": [template("cache")]}))?;
    wait_for_news(s, "Swept", "PersistentVolumeClaim old-cache-cached-")?;
    set.wait_for_runners(1)?;
    assert_eq!(s.history.objects(kinds::CLAIMS).len(), 2, "the other claim was deleted too");
    Ok(())
}

fn with_container_hooks(mut runner: Value) -> Value {
    runner["env"] = json!([{"name": "ACTIONS_RUNNER_CONTAINER_HOOKS", "value": "/hooks/index.js"}]);
    alone(runner)
}

/// Leaves what the container hooks make for a `docker://` step. Only the Job has the runner's label, not its pod.
fn make_step(s: &Scenario, runner: &str) -> Result<String> {
    let metadata = json!({"name": format!("{runner}-step-1"), "labels": {"runner-pod": runner}});
    let pod =
        json!({"restartPolicy": "Never", "containers": [{"name": "job", "image": "localhost/busybox:1"}]});
    let job = json!({"metadata": metadata, "spec": {"template": {"spec": pod}}});
    Ok(s.api.create(kinds::JOBS, &job)?.name().to_owned())
}

fn pods_of(s: &Scenario, step: &str) -> Result<usize> {
    Ok(s.api.list(kinds::PODS)?.iter().filter(|pod| pod.name().starts_with(step)).count())
}

fn wait_until_step_gone(s: &Scenario, step: &str) -> Result<()> {
    s.api.wait_until_gone(kinds::JOBS, step)?;
    eventually(|| (pods_of(s, step)? == 0).then_some(()).context("the step's pod is left"))
}

fn a_steps_job_goes_with_its_runner(s: &Scenario) -> Result<()> {
    let strangers = make_step(s, "stranger")?;
    for pool in one_of_each(s, 1, with_container_hooks)? {
        let (job, runner) = pool.start_long_job()?;
        let step = make_step(s, &runner)?;
        eventually(|| (pods_of(s, &step)? == 1).then_some(()).context("the step has no pod"))?;
        s.github.finish(&[job])?;
        wait_until_step_gone(s, &step)?;
    }
    s.api.delete_with(kinds::JOBS, &strangers, &json!({"propagationPolicy": "Background"}))
}

fn a_killed_runners_job_pods_go_while_github_still_holds_it(s: &Scenario) -> Result<()> {
    s.expect(Exception::FailedJobs);
    let settings = Settings { job_lease: Duration::from_mins(10), ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    for pool in one_of_each(s, 1, with_container_hooks)? {
        let (job, runner) = pool.start_long_job()?;
        let (made, step) = (make_job_pod_and_secret(s, &runner)?, make_step(s, &runner)?);
        wait_for_requests(s, Endpoint::RunnerRenewJob, job.try_into()?)?;
        befall(s, &runner, "out-of-memory")?;
        s.api.wait_until_gone(kinds::PODS, &made)?;
        s.api.wait_until_gone(kinds::SECRETS, &made)?;
        wait_until_step_gone(s, &step)?;
        assert_eq!(s.github.job(job)?.conclusion, None);
        s.github.fault(Fault::DropRunner(runner))?;
    }
    Ok(())
}

fn a_steps_job_that_comes_after_its_runner_is_swept(s: &Scenario) -> Result<()> {
    for (pool, kind) in
        one_of_each(s, 1, with_container_hooks)?.iter().zip([kinds::RUNNERS, kinds::CLASSIC_RUNNERS])
    {
        let runner = pool.run(pool.job())?.remove(0).runner_name.context("the job had no runner")?;
        s.api.wait_until_gone(kind, &runner)?;
        let step = make_step(s, &runner)?;
        wait_for_news(s, "Swept", &format!("Job {step}"))?;
        wait_until_step_gone(s, &step)?;
    }
    Ok(())
}
