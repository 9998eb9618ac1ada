//! Deletion ends, in whatever order things go.

use std::time::Duration;

use paddock_sim::ErrorBody;

use crate::prelude::*;

scenarios![
    uninstalling_waits_for_a_running_job,
    the_whole_namespace_may_go;
    in memory:
    the_secret_may_go_first,
    a_scale_set_that_never_worked_can_be_uninstalled,
    a_scale_set_that_github_has_lost_can_be_uninstalled,
    a_scale_set_whose_id_was_never_learnt_is_removed_all_the_same,
    a_copy_of_a_manifest_does_not_take_the_original_with_it,
    uninstalling_while_the_controller_is_down_ends_when_it_returns,
    a_scale_set_that_outlived_its_object_is_removed_later_unless_it_was_taken_up,
    a_bare_404_holds_up_no_runner_that_has_ended,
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

fn a_scale_set_whose_id_was_never_learnt_is_removed_all_the_same(s: &Scenario) -> Result<()> {
    s.github.fault(Fault::always(Endpoint::CreateScaleSet, Effect::Slow(Duration::from_secs(5))))?;
    s.github.fault(Fault::always(Endpoint::CreateScaleSet, Effect::LoseReply))?;
    let set = s.install("ci", &json!({}))?;
    wait_for_requests(s, Endpoint::CreateScaleSet, 1)?;
    s.github.fault(Fault::always(Endpoint::FindScaleSet, Effect::status(503)))?;
    eventually(|| set.at_github())?;
    s.paddock.kill(Component::Controller);
    ensure!(set.object()?["status"]["scaleSet"].is_null(), "the controller learnt the ID too soon");

    s.github.clear_faults()?;
    s.begin_uninstall("ci")?;
    s.paddock.start(Component::Controller)?;
    s.no_trace_left()
}

/// `kubectl get -o yaml` brings the annotations along, the scale set's ID among them.
fn a_copy_of_a_manifest_does_not_take_the_original_with_it(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    let original = set.object()?;
    let copy = s.create("copy", &json!({"runnerScaleSetName": "ci"}))?;
    let annotations = ["runner-scale-set-id", "actions.github.com/runner-scale-set-name"]
        .map(|key| (key, original["metadata"]["annotations"][key].clone()));
    s.api.patch(
        kinds::SCALE_SETS,
        "copy",
        &json!({"metadata": {"annotations": Value::from_iter(annotations)}}),
    )?;
    copy.wait_for_problem("ScaleSetInUse")?;

    copy.delete()?;
    assert_eq!(requests_to(s, Endpoint::DeleteScaleSet)?, 0);
    set.run_jobs(1)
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
    s.paddock.upgrade(&json!({"controller": {"githubGiveUpAfter": "2s"}}))
}

fn a_scale_set_that_outlived_its_object_is_removed_later_unless_it_was_taken_up(s: &Scenario) -> Result<()> {
    give_up_on_github_soon(s)?;
    let (left, reused) = (s.serve("left", &json!({}))?, s.serve("reused", &json!({}))?);
    let id = reused.at_github()?.id;
    s.github.fault(Fault::outage(Effect::status(503)))?;
    s.uninstall("left")?;
    s.uninstall("reused")?;
    assert_mentions(&left.wait_for_event("LeftAtGitHub")?, &["503", "goes on trying"]);
    s.paddock.kill(Component::Controller);
    let controller = s.paddock.name_of(Component::Controller);
    let record = format!("{controller}-removals");
    let role = s.paddock.api.get(kinds::ROLES, &format!("{controller}-internal"))?;
    let secret = s.paddock.api.get(kinds::SECRETS, &record)?;
    assert_eq!(secret["metadata"]["ownerReferences"][0]["uid"], role["metadata"]["uid"]);

    s.github.clear_faults()?;
    for endpoint in [Endpoint::DeleteScaleSet, Endpoint::DeleteSession] {
        s.github.fault(Fault::always(endpoint, Effect::status(503)))?;
    }
    let successor = s.install("reused", &json!({}))?;
    s.paddock.start(Component::Controller)?;
    eventually(|| (successor.object()?["status"]["scaleSet"]["id"] == id).then_some(()).context("no ID"))?;
    s.github.clear_faults()?;

    s.paddock.api.wait_until_gone(kinds::SECRETS, &record)?;
    assert_eq!(s.github.state()?.scale_sets.iter().map(|it| it.id).collect::<Vec<_>>(), [id]);
    Ok(())
}

fn a_bare_404_holds_up_no_runner_that_has_ended(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"maxRunners": 1}))?;
    let bare = Effect::Fail { status: 404, body: ErrorBody::Empty, retry_after: None };
    s.github.fault(Fault::always(Endpoint::RemoveRunner, bare))?;
    // One at a time, since GitHub takes a moment to remove a spent registration by itself.
    for _ in 0..2 {
        set.run_jobs(1)?;
        s.nothing_left()?;
    }
    s.github.clear_faults()
}

fn without_an_answer_from_github_no_running_pod_is_deleted(s: &Scenario) -> Result<()> {
    s.expect(Exception::LeftAtGitHub);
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
