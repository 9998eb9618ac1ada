//! From `helm install` to `helm uninstall`, with only the charts' rights and with
//! OwnerReferencesPermissionEnforcement on, as in OpenShift.

use std::path::PathBuf;

use crate::prelude::*;

const STOCK_CHART: &str = "PADDOCK_STOCK_CHART";

scenarios![
    twenty_jobs_run_and_leave_nothing_behind,
    a_github_app_runs_jobs,
    every_call_goes_through_a_proxy_to_https_with_a_private_ca,
    arcs_own_chart_works_unchanged { needs: Some(STOCK_CHART) },
    a_namespace_with_arcs_own_chart_can_be_deleted { needs: Some(STOCK_CHART) },
];

fn run_jobs_then_uninstall(s: &Scenario, set: &ScaleSet, jobs: u32) -> Result<()> {
    set.wait_until_ready()?;
    set.run_jobs(jobs)?;
    s.nothing_left()?;
    s.uninstall(&set.name)?;
    s.no_trace_left()
}

fn twenty_jobs_run_and_leave_nothing_behind(s: &Scenario) -> Result<()> {
    run_jobs_then_uninstall(s, &s.install("ci", &json!({}))?, 20)
}

fn a_github_app_runs_jobs(s: &Scenario) -> Result<()> {
    let app = s.github.new_app()?;
    s.github.revoke(&s.github.token)?;
    run_jobs_then_uninstall(s, &s.install("ci", &app_values(&app))?, 20)?;
    assert_eq!(
        requests_to(s, Endpoint::InstallationToken)?,
        2,
        "one for the controller, one for the listener"
    );
    Ok(())
}

fn every_call_goes_through_a_proxy_to_https_with_a_private_ca(s: &Scenario) -> Result<()> {
    let values = json!({
        "githubConfigUrl": format!("{}/acme", s.github.https_url),
        "githubServerTLS": private_ca(s)?,
        "proxy": proxy(s)?,
    });
    run_jobs_then_uninstall(s, &s.install("ci", &values)?, 20)?;
    let state = s.github.state()?;
    assert_eq!(state.proxied_requests, state.requests);
    Ok(())
}

fn stock_chart() -> Result<PathBuf> {
    Ok(paddock_tests::checkout::path(&std::env::var(STOCK_CHART)?))
}

/// That chart finds the controller by its labels, grants fewer rights than ours, and protects its objects
/// with a finalizer that only a controller removes.
fn arcs_own_chart_works_unchanged(s: &Scenario) -> Result<()> {
    let chart = stock_chart()?;
    let set = s.install_chart(&chart, "stock", &json!({}))?;
    set.wait_until_ready()?;
    set.run_jobs(2)?;

    // This drops the chart's own ServiceAccount, and the annotation that names it.
    let values = json!({"maxRunners": 2, "template": {"spec": {"serviceAccountName": "default"}}});
    s.install_chart(&chart, "stock", &values)?;
    s.api.wait_until_gone(kinds::SERVICE_ACCOUNTS, "stock-gha-rs-no-permission")?;
    run_jobs_then_uninstall(s, &set, 3)?;
    assert_eq!(names(&s.api.list(kinds::SERVICE_ACCOUNTS)?), ["default"]);
    Ok(())
}

fn a_namespace_with_arcs_own_chart_can_be_deleted(s: &Scenario) -> Result<()> {
    let values = json!({"minRunners": 1, "containerMode": {"type": "kubernetes-novolume"}});
    let policy = json!({"poolSelector": {}, "rerun": {"workflows": ["*"]}});
    crate::policy::create_policy(s, "all", &policy)?;
    s.install_chart(&stock_chart()?, "stock", &values)?.wait_for_runners(1)?;
    delete_namespace(s)
}
