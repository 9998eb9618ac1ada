//! Deleting anything lets its jobs finish, and leaves nothing.

use std::time::Duration;

use paddock_sim::Settings;
use paddock_tests::classic;

use super::wait_for_image;
use crate::prelude::*;

scenarios![
    pools_work_and_clean_up_under_crds_without_our_status_fields {
        own: Some(classic::with_hook),
        alone: true
    };
    in memory:
    a_runner_that_github_has_removed_costs_no_write { own: Some(classic::values) },
    deletion_waits_for_jobs_even_after_the_credentials_are_gone { own: Some(classic::values) },
];

fn deletion_waits_for_jobs_even_after_the_credentials_are_gone(s: &Scenario) -> Result<()> {
    s.put_secret("own", &json!({"github_token": s.github.token}))?;
    let own = json!({"githubAPICredentialsFrom": {"secretRef": {"name": "own"}}});
    let lone = json!({"repository": "acme/web", "labels": ["lone"], "ephemeral": false});
    let pools = [
        (kinds::RUNNER_DEPLOYMENTS, s.deploy("deployment", 2, &own)?, 2),
        (kinds::RUNNER_SETS, s.deploy_set("set", 2, &json!({"ephemeral": false}))?, 2),
        (
            kinds::CLASSIC_RUNNERS,
            s.create_classic(&json!({"kind": "Runner", "metadata": {"name": "lone"}, "spec": lone}))?,
            1,
        ),
    ];
    let mut jobs = Vec::new();
    for (_, pool, size) in &pools {
        pool.wait_for_runners(*size)?;
        jobs.push(pool.start_long_job()?);
    }

    s.api.delete(kinds::SECRETS, "own")?;
    // Until then the controller may not have read the Secret again.
    pools[0].1.wait_for_problem("SecretMissing")?;
    for (kind, pool, _) in &pools {
        s.api.delete(*kind, &pool.name)?;
    }
    for ((_, pool, _), (_, busy)) in pools.iter().zip(&jobs) {
        assert_eq!(names(&pool.wait_for_runners(1)?), [busy]);
    }
    s.github.finish(&jobs.iter().map(|(job, _)| *job).collect::<Vec<_>>())?;
    s.nothing_left()
}

/// Helm does not upgrade ARC's CRDs, and the API server drops what a CRD does not know.
fn pools_work_and_clean_up_under_crds_without_our_status_fields(s: &Scenario) -> Result<()> {
    classic::with_arcs_status_fields(&s.cluster, || {
        let pool = s.deploy("ci", 2, &json!({}))?;
        pool.run_jobs(3)?;
        wait_for_image(&pool, 2, "localhost/paddock-classic-runner:dev")?;
        pool.wait_for_runners(2)?;
        assert_eq!(pool.object()?["status"]["conditions"], Value::Null);
        pool.wait_for_event("CrdsOutdated")?;
        eventually(|| {
            (pool.object()?["status"]["availableReplicas"] == 2).then_some(()).context("not available")
        })?;
        pool.edit(&json!({"replicas": 0}))?;
        s.nothing_left()?;
        pool.delete()
    })
}

fn a_runner_that_github_has_removed_costs_no_write(s: &Scenario) -> Result<()> {
    let settings = Settings { deregistration_delay: Duration::ZERO, ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    let pool = s.deploy("ci", 1, &json!({}))?;
    let (job, runner) = pool.start_long_job()?;
    pool.wait_for_runner_field(&runner, "/status/runnerId")?;
    s.github.finish(&[job])?;
    s.api.wait_until_gone(kinds::CLASSIC_RUNNERS, &runner)?;
    assert_eq!(requests_to(s, Endpoint::DeleteRunner)?, 0);
    Ok(())
}
