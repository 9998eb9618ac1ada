//! The API server is the only store, so any service may die at any moment.

use crate::prelude::*;

scenarios![
    the_controller_may_crash_during_a_burst,
    the_listener_may_crash_during_a_burst_and_resumes_its_session,
    a_scale_set_is_not_ready_while_no_listener_runs,
    standbys_take_over_from_services_that_stop,
    standbys_take_over_from_services_that_crash,
];

fn crash_during_a_burst(s: &Scenario, component: Component) -> Result<()> {
    let set = s.serve("ci", &json!({"maxRunners": 8}))?;
    let jobs = set.queue(set.job().count(24).run("sleep 0.3"))?;
    for registrations in [1, 9, 17] {
        wait_for_requests(s, Endpoint::GenerateJitConfig, registrations)?;
        s.paddock.kill(component);
        s.paddock.start(component)?;
    }
    s.github.wait_until_passed(&jobs)?;
    s.nothing_left()?;
    assert!(s.history.peak(kinds::PODS) <= 8);
    Ok(())
}

fn the_controller_may_crash_during_a_burst(s: &Scenario) -> Result<()> {
    crash_during_a_burst(s, Component::Controller)
}

fn the_listener_may_crash_during_a_burst_and_resumes_its_session(s: &Scenario) -> Result<()> {
    crash_during_a_burst(s, Component::Listener)?;
    assert_eq!(requests_to(s, Endpoint::CreateSession)?, 1);
    Ok(())
}

fn a_scale_set_is_not_ready_while_no_listener_runs(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    s.paddock.kill(Component::Listener);
    assert_mentions(&set.wait_for_problem("ListenerDown")?, &["Lease", "Check its pods"]);

    s.paddock.start(Component::Listener)?;
    set.wait_until_ready()?;
    set.run_jobs(1)
}

fn take_over(s: &Scenario, end: impl Fn(Component) -> Result<()>) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    let (job, _) = set.start_long_job()?;
    let standbys =
        [s.paddock.start_standby(Component::Controller)?, s.paddock.start_standby(Component::Listener)?];

    Component::ALL.into_iter().try_for_each(end)?;
    set.run_jobs(2)?;
    s.github.finish(&[job])?;
    let leases = s.paddock.api.list(kinds::LEASES)?;
    let leaders: Vec<&str> = leases.iter().map(|lease| lease.text("/spec/holderIdentity")).collect();
    assert_eq!(leaders, ["controller-standby", "listener-standby"]);

    s.uninstall("ci")?;
    s.no_trace_left()?;
    drop(standbys);
    Ok(())
}

fn standbys_take_over_from_services_that_stop(s: &Scenario) -> Result<()> {
    take_over(s, |component| s.paddock.stop(component))
}

fn standbys_take_over_from_services_that_crash(s: &Scenario) -> Result<()> {
    take_over(s, |component| {
        s.paddock.kill(component);
        Ok(())
    })?;
    assert_eq!(requests_to(s, Endpoint::CreateSession)?, 1);
    Ok(())
}
