//! The API server is the only store, so any service may die at any moment.

use crate::prelude::*;

scenarios![
    the_controller_may_crash_during_a_burst;
    in memory:
    the_listener_may_crash_during_a_burst_and_resumes_its_session,
    a_scale_set_is_not_ready_while_no_listener_runs,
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
