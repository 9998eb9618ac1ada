//! ARC's dashboards keep working, and no gauge is stuck.

use std::time::Duration;

use paddock_sim::Settings;
use paddock_tests::classic;

use crate::prelude::*;

scenarios![
    arcs_metrics_follow_the_jobs_and_go_with_the_scale_set;
    in memory:
    listener_metrics_choose_series_and_labels,
    gauges_stay_true_without_messages_and_show_githubs_silence_and_budget { own: Some(classic::values) },
];

fn series(s: &Scenario, component: Component, prefix: &str) -> Result<Vec<String>> {
    Ok(s.paddock
        .metrics(component)?
        .lines()
        .filter(|line| line.starts_with(prefix))
        .map(str::to_owned)
        .collect())
}

/// Waits until the one series of that name has the value, and returns its line.
fn wait_for_value(s: &Scenario, component: Component, name: &str, value: u32) -> Result<String> {
    eventually(|| {
        let mut found = series(s, component, &format!("{name}{{"))?;
        ensure!(
            found.len() == 1 && found[0].ends_with(&format!(" {value}")),
            "{name} is not {value}: {found:?}"
        );
        Ok(found.remove(0))
    })
}

fn arcs_metrics_follow_the_jobs_and_go_with_the_scale_set(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1, "maxRunners": 5}))?;
    let (job, _) = set.start_long_job()?;
    let of_the_set =
        [r#"name="ci""#, r#"organization="acme""#, &format!(r#"namespace="{}""#, s.api.namespace())];
    for (component, name, value) in [
        (Component::Listener, "gha_min_runners", 1),
        (Component::Listener, "gha_max_runners", 5),
        (Component::Listener, "gha_desired_runners", 2),
        (Component::Listener, "gha_assigned_jobs", 1),
        (Component::Listener, "gha_running_jobs", 1),
        (Component::Listener, "gha_busy_runners", 1),
        (Component::Controller, "gha_controller_running_ephemeral_runners", 2),
        (Component::Controller, "gha_controller_failed_ephemeral_runners", 0),
    ] {
        assert_mentions(&wait_for_value(s, component, name, value)?, &of_the_set);
    }
    wait_for_value(s, Component::Controller, "gha_controller_running_listeners", 1)?;
    wait_for_value(s, Component::Listener, "gha_started_jobs_total", 1)?;
    wait_for_value(s, Component::Listener, "gha_job_startup_duration_seconds_count", 1)?;

    s.github.finish(&[job])?;
    let completed = wait_for_value(s, Component::Listener, "gha_completed_jobs_total", 1)?;
    assert_mentions(&completed, &[r#"repository="web""#, r#"job_result="succeeded""#]);
    wait_for_value(s, Component::Listener, "gha_job_execution_duration_seconds_count", 1)?;

    s.uninstall("ci")?;
    eventually(|| {
        let left =
            [series(s, Component::Controller, "gha_")?, series(s, Component::Listener, "gha_")?].concat();
        ensure!(left.is_empty(), "series are left: {left:#?}");
        Ok(())
    })
}

fn listener_metrics_choose_series_and_labels(s: &Scenario) -> Result<()> {
    let chosen =
        json!({"counters": {"gha_started_jobs_total": {"labels": ["repository", "job_workflow_target"]}}});
    s.serve("ci", &json!({"listenerMetrics": chosen}))?.run_jobs(2)?;
    let started = wait_for_value(s, Component::Listener, "gha_started_jobs_total", 2)?;
    assert_mentions(&started, &[r#"repository="web""#, r#"job_workflow_target="heads/main""#]);
    assert!(!started.contains("job_name"), "{started}");
    assert_eq!(series(s, Component::Listener, "gha_")?, [started]);
    Ok(())
}

fn gauges_stay_true_without_messages_and_show_githubs_silence_and_budget(s: &Scenario) -> Result<()> {
    let settings = Settings { poll_hold: Duration::from_secs(1), rate_limit: 777, ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    s.serve("ci", &json!({"minRunners": 1}))?;
    s.deploy("classic", 1, &json!({}))?.wait_until_ready()?;
    // GitHub sends no message when a runner comes up.
    wait_for_value(s, Component::Listener, "gha_idle_runners", 1)?;

    let wait_until = |component, name: &str, pools: usize, holds: fn(u32) -> bool| {
        eventually(|| {
            let found = series(s, component, &format!("{name}{{"))?;
            let is_right =
                |line: &&String| line.rsplit(' ').next().and_then(|it| it.parse().ok()).is_some_and(holds);
            ensure!(found.iter().filter(is_right).count() == pools, "{name} is {found:?}");
            Ok(())
        })
    };
    wait_until(Component::Controller, "paddock_pool_github_rate_limit", 2, |it| it == 777)?;
    wait_until(Component::Controller, "paddock_pool_github_rate_limit_remaining", 2, |it| {
        (1..777).contains(&it)
    })?;

    let age = "paddock_pool_last_poll_age_seconds";
    // Sessions can still be opened, which must not pass for a good poll.
    for endpoint in [Endpoint::Poll, Endpoint::ListRunners] {
        s.github.fault(Fault::always(endpoint, Effect::status(503)))?;
    }
    // A runner that is starting has its scope listed every 3 seconds.
    s.deploy("another", 1, &json!({}))?.wait_for_problem("GitHubUnavailable")?;
    wait_until(Component::Listener, age, 1, |seconds| seconds >= 6)?;
    wait_until(Component::Controller, age, 2, |seconds| seconds >= 6)?;
    s.github.clear_faults()?;
    wait_until(Component::Listener, age, 1, |seconds| seconds < 6)?;
    wait_until(Component::Controller, age, 2, |seconds| seconds < 6)
}
