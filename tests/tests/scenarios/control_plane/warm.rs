//! A policy's `warm` shortens waits, in both APIs, and leaves nothing when work stops.

use std::time::Duration;

use paddock_tests::{Pool, classic, sleep};

use crate::autoscaler::{autoscale_by_jobs, connect_webhook};
use crate::policy::create_policy;
use crate::prelude::*;

scenarios![
    a_classic_pool_learns_from_webhooks_and_one_without_them_says_so { own: Some(classic::with_webhook) };
    in memory:
    a_scale_set_learns_its_bursts_outlasts_a_restart_and_falls_to_zero,
    runners_are_ready_for_a_runs_next_stage,
];

fn slow_set<'a>(s: &'a Scenario, target_wait: &str) -> Result<Pool<'a>> {
    let template = json!({"metadata": {"annotations": {"sim.paddock.run/pull-seconds": "60"}}});
    s.serve(
        "ci",
        &json!({"template": template, "policy": {"warm": {"targetWait": target_wait, "maxIdle": 6}}}),
    )
}

/// The longest, in seconds.
fn wait_of(jobs: &[paddock_sim::Job]) -> i64 {
    jobs.iter()
        .filter_map(|it| Some(it.started_at?.duration_since(it.queued_at).as_secs()))
        .max()
        .unwrap_or(i64::MAX)
}

fn a_scale_set_learns_its_bursts_outlasts_a_restart_and_falls_to_zero(s: &Scenario) -> Result<()> {
    let set = slow_set(s, "5s")?;
    let burst = || {
        sleep(Duration::from_mins(3));
        Ok::<_, anyhow::Error>(wait_of(&set.run(set.job().count(4).run("sleep 5"))?))
    };
    let waits = (0..4).map(|_| burst()).collect::<Result<Vec<_>>>()?;
    assert!(waits[0] >= 60 && waits[3] < 5, "{waits:?}");

    sleep(Duration::from_mins(2));
    s.paddock.kill(Component::Listener);
    s.paddock.start(Component::Listener)?;
    assert!(burst()? < 5);
    set.wait_for_runners(4)?;

    create_policy(s, "stop", &json!({"poolSelector": {}, "suspend": true}))?;
    s.nothing_left()?;
    s.api.delete(kinds::POLICIES, "stop")?;
    set.wait_for_runners(4)?;
    sleep(Duration::from_hours(1));
    assert!(set.pods()?.is_empty());
    Ok(())
}

fn runners_are_ready_for_a_runs_next_stage(s: &Scenario) -> Result<()> {
    let set = slow_set(s, "55s")?;
    let mut waits = Vec::new();
    for _ in 0..3 {
        let run = set.run(set.job().run("sleep 40"))?[0].workflow_run_id;
        waits.push(wait_of(&set.run(set.job().count(5).in_run(run).run("sleep 1"))?));
        sleep(Duration::from_mins(70));
        assert!(set.pods()?.is_empty());
    }
    assert!(waits[0] >= 60 && waits[2] <= 25, "{waits:?}");
    assert!(s.github.state()?.total_registrations <= 18 * 3 / 2);
    Ok(())
}

fn a_classic_pool_learns_from_webhooks_and_one_without_them_says_so(s: &Scenario) -> Result<()> {
    create_policy(s, "all", &json!({"poolSelector": {}, "warm": {"targetWait": "1s", "maxIdle": 2}}))?;
    let slow = json!({"annotations": {"sim.paddock.run/pull-seconds": "4"}});
    let spec = json!({"replicas": 0, "template": {"metadata": slow, "spec": {"organization": "acme", "labels": ["ci"]}}});
    let pool =
        s.create_classic(&json!({"kind": "RunnerDeployment", "metadata": {"name": "ci"}, "spec": spec}))?;
    assert_mentions(&pool.wait_for_warning("SettingWithoutEffect")?, &["workflowJob"]);
    connect_webhook(s)?;
    autoscale_by_jobs(s, "ci", &json!({"maxReplicas": 9}))?;
    pool.run_jobs(3)?;
    pool.wait_for_runners(2)?;
    eventually(|| {
        let why = String::from_utf8(s.command(&["why", "ci"])?.output()?.stdout)?;
        why.contains("It keeps 2 warm runners").then_some(()).context(why)
    })
}
