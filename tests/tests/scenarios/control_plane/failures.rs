//! Failure is slow and loud, and ends when its cause does.

use std::time::Duration;

use paddock_tests::Verb;
use tokio::time::Instant;

use crate::prelude::*;

scenarios![
    a_full_quota_slows_jobs_and_wastes_no_registration;
    in memory:
    an_image_that_dies_at_once_is_retried_ever_more_slowly_until_it_is_fixed,
    an_image_that_cannot_be_pulled_is_named,
    a_scale_set_that_vanished_at_github_is_made_again,
    an_outage_is_reported_and_the_jobs_that_waited_run,
    lost_replies_leak_no_registration,
    a_spent_rate_limit_is_named_and_waited_out,
    a_runner_that_github_calls_outdated_is_named_and_replaced,
    a_pod_that_never_starts_is_given_up,
    a_busy_pod_that_a_user_deletes_is_cleaned_up,
];

fn creation_times(s: &Scenario) -> Vec<Instant> {
    let changes = s.history.changes();
    changes
        .iter()
        .filter(|it| it.kind == kinds::RUNNERS && it.verb == Verb::Added)
        .map(|it| it.seen)
        .collect()
}

/// It exits with 0, as GitHub's runner does after a fatal error.
fn an_image_that_dies_at_once_is_retried_ever_more_slowly_until_it_is_fixed(s: &Scenario) -> Result<()> {
    let dies = json!({"command": ["sh", "-c", "echo certificate signed by unknown authority >&2; exit 0"]});
    let set = s.install("ci", &json!({"minRunners": 3, "template": runner_with(&dies)}))?;
    let last_words = ["certificate signed by unknown authority", "code 0"];
    assert_mentions(&set.wait_for_problem("RunnerFailed")?, &last_words);
    assert_mentions(&set.wait_for_event("RunnerFailed")?, &last_words);

    eventually(|| {
        let strikes = s.api.list(kinds::POOLS)?[0].count("/status/backoff/strikes");
        (strikes >= 3).then_some(()).context("two probes have not failed yet")
    })?;
    let created = creation_times(s);
    assert_eq!(created.len(), 5, "the first three, and then one at a time");
    assert!(
        created[3] - created[2] >= Duration::from_secs(5)
            && created[4] - created[3] >= Duration::from_secs(10)
    );

    let next_probe = Instant::now() + Duration::from_secs(20);
    set.edit(&json!({"template": runner_with(&json!({}))}))?;
    set.wait_for_runners(3)?;
    assert!(creation_times(s).iter().all(|time| *time < next_probe), "the fix waited out the back-off");
    set.wait_until_ready()
}

fn an_image_that_cannot_be_pulled_is_named(s: &Scenario) -> Result<()> {
    let template = runner_with(&json!({"image": "localhost/missing:1"}));
    let set = s.install("ci", &json!({"template": template}))?;
    let jobs = set.queue(set.job())?;
    assert_mentions(&set.wait_for_problem("ImageUnavailable")?, &["localhost/missing:1"]);

    set.edit(&json!({"template": runner_with(&json!({}))}))?;
    s.github.wait_until_passed(&jobs)?;
    set.wait_until_ready()
}

fn a_full_quota_slows_jobs_and_wastes_no_registration(s: &Scenario) -> Result<()> {
    s.expect(Exception::ForbiddenRequests);
    s.api
        .create(kinds::QUOTAS, &json!({"metadata": {"name": "one-pod"}, "spec": {"hard": {"pods": "1"}}}))?;
    let set = s.serve("ci", &json!({}))?;
    let jobs = set.queue(set.job().count(3).hold())?;
    assert_mentions(&set.wait_for_problem("PodRefused")?, &["one-pod"]);

    s.github.finish(&jobs)?;
    s.nothing_left()?;
    assert_eq!(s.github.state()?.total_registrations, 3);
    set.wait_until_ready()
}

fn a_scale_set_that_vanished_at_github_is_made_again(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    set.wait_for_runners(1)?;
    let vanished = set.at_github()?.id;

    s.github.fault(Fault::DropScaleSet("ci".into()))?;
    set.run_jobs(2)?;
    set.wait_until_ready()?;
    let id = set.at_github()?.id;
    assert_ne!(id, vanished);
    assert_eq!(set.object()?["metadata"]["annotations"]["runner-scale-set-id"], id.to_string());
    Ok(())
}

fn an_outage_is_reported_and_the_jobs_that_waited_run(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    s.github.fault(Fault::outage(Effect::status(503)))?;
    let jobs = set.queue(set.job().count(3))?;
    assert_mentions(&set.wait_for_problem("GitHubUnavailable")?, &["503"]);

    s.github.clear_faults()?;
    s.github.wait_until_passed(&jobs)?;
    set.wait_until_ready()
}

fn lost_replies_leak_no_registration(s: &Scenario) -> Result<()> {
    for endpoint in
        [Endpoint::CreateScaleSet, Endpoint::GenerateJitConfig, Endpoint::Acknowledge, Endpoint::RemoveRunner]
    {
        s.github.fault(Fault::times(2, endpoint, Effect::LoseReply))?;
    }
    s.serve("ci", &json!({}))?.run_jobs(4)?;
    s.nothing_left()
}

fn a_busy_pod_that_a_user_deletes_is_cleaned_up(s: &Scenario) -> Result<()> {
    s.expect(Exception::FailedJobs);
    let set = s.serve("ci", &json!({}))?;
    let (_, runner) = set.start_long_job()?;
    s.api.delete(kinds::PODS, &runner)?;
    s.nothing_left()?;
    assert_eq!(s.history.objects(kinds::PODS).iter().filter(|pod| pod.name() == runner).count(), 1);
    set.run_jobs(1)
}

fn a_spent_rate_limit_is_named_and_waited_out(s: &Scenario) -> Result<()> {
    let spent = Effect::RateLimit { reset_in: Duration::from_secs(15) };
    let asked = Instant::now();
    s.github.fault(Fault::times(1, Endpoint::RegistrationToken, spent))?;
    let set = s.install("ci", &json!({}))?;
    set.wait_for_event("RateLimited")?;

    wait_for_requests(s, Endpoint::RegistrationToken, 2)?;
    assert!(asked.elapsed() >= Duration::from_secs(14), "GitHub was asked again after {:?}", asked.elapsed());
    set.run_jobs(1)
}

fn a_runner_that_github_calls_outdated_is_named_and_replaced(s: &Scenario) -> Result<()> {
    s.github.fault(Fault::OutdatedRunners)?;
    let set = s.install("ci", &json!({}))?;
    let jobs = set.queue(set.job())?;
    assert_mentions(&set.wait_for_problem("RunnerOutdated")?, &["newer image"]);

    s.github.clear_faults()?;
    s.github.wait_until_passed(&jobs)?;
    set.wait_until_ready()
}

fn a_pod_that_never_starts_is_given_up(s: &Scenario) -> Result<()> {
    s.paddock.upgrade(&json!({"controller": {"podStartDeadline": "2s"}}))?;
    let template = runner_with(&json!({"image": "localhost/missing:1"}));
    let set = s.install("ci", &json!({"minRunners": 1, "template": template}))?;
    assert_mentions(&set.wait_for_problem("StartTimedOut")?, &["2 seconds"]);
    s.api.wait_until_gone(kinds::RUNNERS, s.history.objects(kinds::RUNNERS)[0].name())
}
