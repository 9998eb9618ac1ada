//! ARC's dashboards keep working.

use crate::prelude::*;

scenarios![arcs_metrics_follow_the_jobs_and_go_with_the_scale_set, listener_metrics_choose_series_and_labels];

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
