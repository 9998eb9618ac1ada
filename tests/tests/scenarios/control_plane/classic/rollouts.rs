//! Scaling and rolling cancel no job. The final checks see to that, and to the bound on the surge.

use std::sync::atomic::{AtomicBool, Ordering};

use paddock_sim::JobStatus;
use paddock_tests::process::Run;
use paddock_tests::{Pool, classic};

use super::{edit_runners, wait_for_image};
use crate::prelude::*;

const NEW_IMAGE: &str = "localhost/paddock-classic-runner:next";

scenarios![
    twenty_runners_roll_and_scale_to_zero_while_jobs_arrive { own: Some(classic::values) },
    persistent_runners_roll_though_they_are_never_idle { own: Some(classic::with_hook) };
    in memory:
    a_rollout_finishes_in_a_full_cluster { own: Some(classic::values) },
];

/// Runs `steps` while this many one-second jobs are always waiting or running. All that began must pass.
fn under_load(s: &Scenario, pool: &Pool, jobs: usize, steps: impl FnOnce() -> Result<()>) -> Result<()> {
    let unfinished = || -> Result<Vec<i64>> {
        let jobs = s.github.state()?.jobs;
        Ok(jobs.iter().filter(|job| job.status != JobStatus::Completed).map(|job| job.id).collect())
    };
    let done = AtomicBool::new(false);
    let supply = || {
        while !done.load(Ordering::Relaxed) {
            for _ in unfinished()?.len()..jobs {
                pool.queue(pool.job().run("sleep 1"))?;
            }
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        let supplier = scope.spawn(supply);
        let outcome = steps();
        done.store(true, Ordering::Relaxed);
        outcome.and(supplier.join().ok().context("the supply of jobs panicked")?)
    })?;

    let begun = s.github.state()?.jobs.into_iter().filter(|job| job.status != JobStatus::Queued);
    s.github.wait_until_passed(&begun.map(|job| job.id).collect::<Vec<_>>()).map(drop)
}

fn kubectl_scale(s: &Scenario, object: &str, replicas: usize) -> Result<()> {
    let mut kubectl = s.cluster.command("kubectl");
    kubectl
        .args(["scale", object, &format!("--replicas={replicas}"), "-n", s.api.namespace()])
        .run()
        .map(drop)
}

fn wait_for_old_pods(pool: &Pool, expected: &[&str]) -> Result<()> {
    eventually(|| {
        let mut old = pool.pods()?;
        old.retain(|pod| pod.text("/spec/containers/0/image") != NEW_IMAGE);
        ensure!(names(&old) == expected, "{:?} have the old image", names(&old));
        Ok(())
    })
}

fn twenty_runners_roll_and_scale_to_zero_while_jobs_arrive(s: &Scenario) -> Result<()> {
    let pool = s.deploy("ci", 20, &json!({}))?;
    pool.wait_for_runners(20)?;
    let (long_job, busy) = pool.start_long_job()?;

    under_load(s, &pool, 3, || {
        edit_runners(&pool, &json!({"image": NEW_IMAGE}))?;
        wait_for_old_pods(&pool, &[&busy])?;
        kubectl_scale(s, "rdeploy/ci", 0)?;
        pool.wait_for_runners(1)?;
        assert_still_running(s, &busy)?;
        s.github.finish(&[long_job])?;
        s.nothing_left()
    })?;
    assert!(s.history.peak(kinds::PODS) <= 25, "the surge is a quarter");
    Ok(())
}

fn persistent_runners_roll_though_they_are_never_idle(s: &Scenario) -> Result<()> {
    let pool = s.deploy_set("ci", 3, &json!({"ephemeral": false}))?;
    let first = pool.wait_for_runners(3)?;
    pool.run_jobs(6)?;
    assert_eq!(names(&pool.wait_for_runners(3)?), names(&first));

    under_load(s, &pool, 8, || {
        pool.edit(&json!({"image": NEW_IMAGE}))?;
        wait_for_old_pods(&pool, &[])?;
        kubectl_scale(s, "runnerset/ci", 1)?;
        wait_for_image(&pool, 1, NEW_IMAGE)
    })?;
    assert_eq!(s.github.state()?.runners.len(), 1);
    assert!(s.history.peak(kinds::PODS) <= 4, "the surge is a quarter");
    Ok(())
}

fn a_rollout_finishes_in_a_full_cluster(s: &Scenario) -> Result<()> {
    let pool = s.deploy("ci", 2, &json!({"nodeSelector": {"sim.paddock.run/room": "2"}}))?;
    pool.wait_for_runners(2)?;
    let (job, busy) = pool.start_long_job()?;
    pool.wait_for_runner_field(&busy, "/status/busy")?;
    edit_runners(&pool, &json!({"image": NEW_IMAGE}))?;

    // The controller first waits a while for room.
    eventually(|| {
        let pods = pool.pods()?;
        let serving =
            pods.iter().any(|pod| pod.text("/spec/containers/0/image") == NEW_IMAGE && pod.is("Ready"));
        serving.then_some(()).context("no new runner has found room")
    })?;
    assert_still_running(s, &busy)?;
    s.github.finish(&[job])?;
    wait_for_image(&pool, 2, NEW_IMAGE)?;
    pool.wait_for_runners(2).map(drop)
}
