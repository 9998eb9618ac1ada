//! Job hooks, from the script in a real pod to the runner's status.

use paddock_tests::merged;

use crate::prelude::*;

scenarios![
    a_runner_without_rights_reports_its_job,
    proxy_variables_do_not_divert_the_report,
    jobs_pass_while_hookd_is_down { alone: true },
];

fn serve_with_hooks<'a>(s: &'a Scenario, values: &Value) -> Result<ScaleSet<'a>> {
    s.serve("ci", &merged(&json!({"jobHooks": {"enabled": true}}), values))
}

fn a_runner_without_rights_reports_its_job(s: &Scenario) -> Result<()> {
    let (pod, _) = run_reported_job(s, &serve_with_hooks(s, &json!({}))?)?;
    let account = s.api.get(kinds::SERVICE_ACCOUNTS, pod.text("/spec/serviceAccountName"))?;
    assert!(!s.may(&account, "patch", "ephemeralrunners.actions.github.com/status")?);
    assert!(!s.may(&account, "get", "pods")?);
    Ok(())
}

fn proxy_variables_do_not_divert_the_report(s: &Scenario) -> Result<()> {
    run_reported_job(s, &serve_with_hooks(s, &json!({"proxy": proxy(s)?}))?)?;
    assert!(s.github.state()?.proxied_requests.contains_key(&Endpoint::RunnerPoll), "the pod had no proxy");
    Ok(())
}

fn jobs_pass_while_hookd_is_down(s: &Scenario) -> Result<()> {
    s.paddock.upgrade(&json!({"hookd": {"replicas": 0}}))?;
    let output = serve_with_hooks(s, &json!({}))?.run_script("echo the step")?;
    assert_mentions(&output, &["did not confirm JobStarted", "the step", "did not confirm JobCompleted"]);
    s.nothing_left()
}
