//! Deletion ends, in whatever order things go.

use crate::prelude::*;

scenarios![
    uninstalling_waits_for_a_running_job,
    the_secret_may_go_first,
    the_whole_namespace_may_go,
    a_scale_set_that_never_worked_can_be_uninstalled,
    a_scale_set_that_github_has_lost_can_be_uninstalled,
    uninstalling_while_the_controller_is_down_ends_when_it_returns,
    without_an_answer_from_github_the_scale_set_is_abandoned,
    without_an_answer_from_github_no_running_pod_is_deleted,
];

fn uninstalling_waits_for_a_running_job(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    let (job, busy) = set.start_long_job()?;
    set.wait_for_runners(2)?;

    s.begin_uninstall("ci")?;
    assert_eq!(names(&set.wait_for_runners(1)?), [busy]);
    set.wait_for_problem("Draining")?;
    s.github.finish(&[job])?;
    s.no_trace_left()
}

fn the_secret_may_go_first(s: &Scenario) -> Result<()> {
    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    let set = s.serve("ci", &json!({"githubConfigSecret": "login", "minRunners": 2}))?;
    set.wait_for_runners(2)?;

    s.api.delete(kinds::SECRETS, "login")?;
    set.wait_for_problem("SecretMissing")?;
    // A new process remembers no credential.
    s.paddock.stop(Component::Controller)?;
    s.paddock.start(Component::Controller)?;
    s.uninstall("ci")?;
    s.no_trace_left()
}

fn the_whole_namespace_may_go(s: &Scenario) -> Result<()> {
    s.serve("chart", &json!({"minRunners": 1}))?.wait_for_runners(1)?;
    s.create("plain", &json!({"minRunners": 1}))?.wait_for_runners(1)?;
    delete_namespace(s)
}

fn a_scale_set_that_never_worked_can_be_uninstalled(s: &Scenario) -> Result<()> {
    s.github.revoke(&s.github.token)?;
    s.install("ci", &json!({}))?.wait_for_problem("CredentialRefused")?;
    s.uninstall("ci")?;
    s.no_trace_left()
}

fn a_scale_set_that_github_has_lost_can_be_uninstalled(s: &Scenario) -> Result<()> {
    s.serve("ci", &json!({"minRunners": 1}))?.wait_for_runners(1)?;
    s.paddock.stop(Component::Controller)?;
    s.github.fault(Fault::DropScaleSet("ci".into()))?;
    s.begin_uninstall("ci")?;
    s.paddock.start(Component::Controller)?;
    s.no_trace_left()
}

fn uninstalling_while_the_controller_is_down_ends_when_it_returns(s: &Scenario) -> Result<()> {
    s.serve("ci", &json!({"minRunners": 2}))?.wait_for_runners(2)?;
    s.paddock.kill(Component::Controller);
    s.paddock.kill(Component::Listener);
    s.begin_uninstall("ci")?;
    s.paddock.start(Component::Controller)?;
    s.no_trace_left()
}

fn give_up_on_github_soon(s: &Scenario) -> Result<()> {
    s.expect(Exception::LeftAtGitHub);
    s.paddock.upgrade(&json!({"controller": {"githubGiveUpAfter": "2s"}}))
}

fn without_an_answer_from_github_the_scale_set_is_abandoned(s: &Scenario) -> Result<()> {
    give_up_on_github_soon(s)?;
    let set = s.serve("ci", &json!({}))?;
    s.github.fault(Fault::outage(Effect::status(503)))?;
    s.uninstall("ci")?;
    s.no_trace_left()?;
    assert_mentions(&set.wait_for_event("LeftAtGitHub")?, &["503"]);
    Ok(())
}

fn without_an_answer_from_github_no_running_pod_is_deleted(s: &Scenario) -> Result<()> {
    give_up_on_github_soon(s)?;
    let set = s.serve("ci", &json!({}))?;
    withhold_job_starts(s)?;
    let (job, runner) = set.start_long_job()?;

    s.github.fault(Fault::outage(Effect::status(503)))?;
    s.begin_uninstall("ci")?;
    // The pauses between this many attempts add up to far more than the deadline.
    wait_for_requests(s, Endpoint::RemoveRunner, 10)?;
    assert_still_running(s, &runner)?;

    s.github.finish(&[job])?;
    s.no_trace_left()
}
