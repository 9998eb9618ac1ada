//! Every way in which the cluster can end a pod has a defined result.

use std::time::Duration;

use paddock_sim::Settings;
use paddock_tests::classic;

use super::{alone, assert_never_backed_off, one_of_each, wait_for_news, wait_until_replaced};
use crate::prelude::*;

scenarios![
    a_foreground_deletion_lets_jobs_finish { own: Some(classic::values) },
    a_busy_pod_shows_its_job_for_one_write { own: Some(classic::with_hook) };
    in memory:
    a_dead_runner_is_replaced_while_its_node_or_github_still_holds_it { own: Some(classic::values) },
    evicted_killed_and_vanished_pods_are_named_and_replaced_without_a_pause { own: Some(classic::values) },
];

fn force_delete(s: &Scenario, pod: &str) -> Result<()> {
    s.api.delete_with(kinds::PODS, pod, &json!({"gracePeriodSeconds": 0}))
}

fn a_dead_runner_is_replaced_while_its_node_or_github_still_holds_it(s: &Scenario) -> Result<()> {
    let settings = Settings { job_lease: Duration::from_mins(10), ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    let (pools, starved) = (one_of_each(s, 1, alone)?, s.deploy("starved", 1, &json!({}))?);
    let (_, held) = starved.start_long_job()?;
    starved.wait_for_runner_field(&held, "/status/busy")?;
    befall(s, &held, "out-of-memory")?;

    let lost = [pools[0].wait_for_runners(1)?.remove(0), pools[1].wait_for_runners(1)?.remove(0)];
    lost.iter().try_for_each(|pod| befall(s, pod.name(), "node-lost"))?;
    for (pool, pod) in pools.iter().zip(&lost) {
        assert_mentions(&wait_for_news(s, "RunnerInterrupted", pod.name())?, &["node that has stopped"]);
        pool.run_jobs(1)?;
        pool.wait_until_made(3)?;
        assert!(s.api.get(kinds::PODS, pod.name())?.is_deleting());
        // As Kubernetes does once the node is deleted.
        force_delete(s, pod.name())?;
    }
    assert_never_backed_off(s);

    starved.run_jobs(1)?;
    assert!(s.api.get(kinds::CLASSIC_RUNNERS, &held)?.is_deleting());
    s.expect(Exception::FailedJobs);
    s.github.fault(Fault::DropRunner(held))
}

fn evicted_killed_and_vanished_pods_are_named_and_replaced_without_a_pause(s: &Scenario) -> Result<()> {
    s.expect(Exception::FailedJobs);
    let settings = Settings { job_lease: Duration::from_secs(3), ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    for (pool, job_field) in one_of_each(s, 1, alone)?.iter().zip(["/status/jobId", "/status/busy"]) {
        let idle = pool.wait_for_runners(1)?.remove(0);
        befall(s, idle.name(), "evicted")?;
        assert_mentions(
            &wait_for_news(s, "RunnerInterrupted", idle.name())?,
            &["evicted", "low on resource"],
        );
        wait_until_replaced(s, pool, idle.name(), 1)?;

        let idle = pool.wait_for_runners(1)?.remove(0);
        force_delete(s, idle.name())?;
        assert_mentions(&wait_for_news(s, "RunnerInterrupted", idle.name())?, &["was deleted"]);
        s.api.wait_until_gone(kinds::SECRETS, idle.name())?;

        let (_, busy) = pool.start_long_job()?;
        pool.wait_for_runner_field(&busy, job_field)?;
        befall(s, &busy, "out-of-memory")?;
        assert_mentions(&wait_for_news(s, "RunnerInterrupted", &busy)?, &["out of memory", "had a job"]);
        wait_until_replaced(s, pool, &busy, 1)?;
    }
    assert_never_backed_off(s);
    Ok(())
}

fn a_foreground_deletion_lets_jobs_finish(s: &Scenario) -> Result<()> {
    let [scale_set, runner_set] = one_of_each(s, 2, alone)?;
    let deployment = s.deploy("deployment", 2, &json!({}))?;
    let mut jobs = Vec::new();
    let pools = [
        (kinds::SCALE_SETS, scale_set),
        (kinds::RUNNER_SETS, runner_set),
        (kinds::RUNNER_DEPLOYMENTS, deployment),
    ];
    for (kind, pool) in &pools {
        pool.wait_for_runners(2)?;
        let (job, busy) = pool.start_long_job()?;
        // As on a pod that ARC made.
        let owners = || {
            Ok::<_, anyhow::Error>(s.api.get(kinds::PODS, &busy)?.items("/metadata/ownerReferences").to_vec())
        };
        s.api.patch(kinds::PODS, &busy, &json!({"metadata": {"ownerReferences": [owners()?[0]]}}))?;
        eventually(|| (owners()?.len() == 2).then_some(()).context("the pod has no second owner"))?;

        let foreground = json!({"propagationPolicy": "Foreground"});
        s.api.delete_with(*kind, &pool.name, &foreground)?;
        let runners = if *kind == kinds::SCALE_SETS { kinds::RUNNERS } else { kinds::CLASSIC_RUNNERS };
        eventually(|| {
            // What the garbage collector does to the runner, unless Paddock's own deletion overtakes it.
            s.api.delete_with(runners, &busy, &foreground)?;
            ensure!(
                owners()?.iter().all(|it| it["name"] != *busy),
                "the garbage collector has not been here"
            );
            Ok(())
        })?;
        assert_eq!(names(&pool.wait_for_runners(1)?), [busy]);
        jobs.push(job);
    }
    s.github.finish(&jobs)?;
    pools.iter().try_for_each(|(kind, pool)| s.api.wait_until_gone(*kind, &pool.name))?;

    // A pod whose runner is removed by force finishes its job too, and does not stay for ever.
    let spec = json!({"organization": "acme", "labels": ["lone"]});
    let lone = s.create_classic(&json!({"kind": "Runner", "metadata": {"name": "lone"}, "spec": spec}))?;
    lone.wait_for_runners(1)?;
    let (job, _) = lone.start_long_job()?;
    s.paddock.stop(Component::Controller)?;
    s.api.patch(kinds::CLASSIC_RUNNERS, "lone", &json!({"metadata": {"finalizers": null}}))?;
    s.api.delete(kinds::CLASSIC_RUNNERS, "lone")?;
    s.paddock.start(Component::Controller)?;
    let witness = s.deploy("witness", 1, &json!({}))?;
    witness.wait_for_runners(1)?;
    witness.delete()?;
    assert_still_running(s, "lone")?;
    s.github.finish(&[job])?;
    s.nothing_left()
}

fn a_busy_pod_shows_its_job_for_one_write(s: &Scenario) -> Result<()> {
    let labels = |pod: &str| {
        let pod = s.api.get(kinds::PODS, pod)?;
        let label = |key| pod.label(&format!("paddock.run/{key}")).to_owned();
        anyhow::Ok(["busy", "repository", "workflow", "job"].map(label))
    };
    let wait_for = |pod: &str, wanted: &dyn Fn(&String) -> bool| {
        eventually(|| {
            labels(pod).and_then(|it| it.iter().all(wanted).then(|| it.clone()).context(it.join(",")))
        })
    };
    let patches = || {
        let here = s.requests()?.into_iter().filter(|it| it.namespace == s.api.namespace());
        anyhow::Ok(here.filter(|it| it.resource == "pods" && it.verb == "patch").count())
    };

    let set = s.serve("ci", &json!({}))?;
    let (job, pod) = set.start_long_job()?;
    let name = s.github.job(job)?.name.replace(' ', "-");
    assert_eq!(wait_for(&pod, &|it| !it.is_empty())?, ["true", "acme.web", "ci.yml", &name]);
    s.github.finish(&[job])?;
    s.nothing_left()?;
    assert_eq!(patches()?, 1);

    let persistent = s.deploy("persistent", 1, &json!({"ephemeral": false}))?;
    let (job, pod) = persistent.start_long_job()?;
    assert_eq!(wait_for(&pod, &|it| !it.is_empty())?[..2], ["true", "acme.web"]);
    s.github.finish(&[job])?;
    wait_for(&pod, &String::is_empty).map(drop)
}
