//! No single answer or message from GitHub costs a job.

use paddock_sim::{MessageEffect, MessageKind};
use paddock_tests::classic;

use crate::prelude::*;

scenarios![
    a_removal_that_did_not_happen_deletes_no_pod { own: Some(classic::values) };
    in memory:
    a_wrong_id_in_a_message_deletes_no_pod,
    a_runner_that_github_does_not_list_is_judged_by_its_log { own: Some(impatient) },
];

fn impatient(github: &paddock_tests::GitHub) -> Value {
    paddock_tests::merged(&classic::values(github), &json!({"classic": {"registrationPatience": "1s"}}))
}

const BY_GITHUB: &str = "GitHub says that this runner has a job.";

/// Waits until the removal has been refused with this message.
fn wait_until_held(
    s: &Scenario,
    kind: paddock_tests::cluster::Kind,
    runner: &str,
    message: &str,
) -> Result<()> {
    eventually(|| {
        let status = s.api.get(kind, runner)?["status"].clone();
        ensure!(status["message"] == message, "{status}");
        Ok(())
    })?;
    assert_still_running(s, runner)
}

fn a_removal_that_did_not_happen_deletes_no_pod(s: &Scenario) -> Result<()> {
    withhold_job_starts(s)?;
    let (set, pool) = (s.serve("ci", &json!({}))?, s.deploy("classic", 1, &json!({"ephemeral": false}))?);
    let ((first, of_set), (second, of_pool)) = (set.start_long_job()?, pool.start_long_job()?);
    pool.wait_for_runner_field(&of_pool, "/status/runnerId")?;

    s.github.fault(Fault::times(1, Endpoint::RemoveRunner, Effect::status(204)))?;
    s.github.fault(Fault::times(1, Endpoint::DeleteRunner, Effect::status(404)))?;
    for (kind, runner) in [(kinds::RUNNERS, &of_set), (kinds::CLASSIC_RUNNERS, &of_pool)] {
        s.api.delete(kind, runner)?;
        wait_until_held(s, kind, runner, BY_GITHUB)?;
    }
    s.github.finish(&[first, second]).map(drop)
}

fn a_wrong_id_in_a_message_deletes_no_pod(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1, "maxRunners": 1}))?;
    set.wait_for_runners(1)?;
    // A new process remembers no runner's ID.
    s.paddock.stop(Component::Controller)?;
    s.paddock.start(Component::Controller)?;
    let effect = MessageEffect::Set { field: "runnerId".into(), value: 999_999.into() };
    s.github.fault(Fault::Message { kind: Some(MessageKind::JobStarted), effect, times: Some(1) })?;
    let (job, runner) = set.start_long_job()?;
    set.wait_for_runner_field(&runner, "/status/jobId")?;

    // However the ID came to be wrong, and without the job's details, which would put the question off.
    let status = json!({"runnerId": 999_999, "jobId": null, "jobRequestId": null, "workflowRunId": null});
    s.api.patch(kinds::RUNNERS, &format!("{runner}/status"), &json!({"status": status}))?;
    s.begin_uninstall("ci")?;
    wait_until_held(s, kinds::RUNNERS, &runner, BY_GITHUB)?;
    s.github.finish(&[job]).map(drop)
}

fn a_runner_that_github_does_not_list_is_judged_by_its_log(s: &Scenario) -> Result<()> {
    s.github.fault(Fault::HideRunners)?;
    let pool = s.deploy("classic", 1, &json!({}))?;
    let (job, runner) = pool.start_long_job()?;
    pool.edit(&json!({"replicas": 0}))?;
    let by_log = "GitHub does not list this runner, but its log shows a job. If it hangs, delete its pod.";
    wait_until_held(s, kinds::CLASSIC_RUNNERS, &runner, by_log)?;
    s.github.finish(&[job]).map(drop)
}
