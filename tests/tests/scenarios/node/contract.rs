//! What Paddock relies on in a runner. Each scenario runs against GitHub's runner and against the stand-in,
//! which is wrong wherever they differ.

use std::net::TcpListener;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_sim::{Conclusion, Job};
use paddock_tests::{REAL_RUNNER_IMAGE, merged};

use crate::prelude::*;

macro_rules! on_both_runners {
    ($($steps:ident),* $(,)?) => {
        pub mod real {
            use super::*;
            scenarios![$($steps { needs: Some(paddock_tests::REAL_RUNNER) }),*];
            $(fn $steps(s: &Scenario) -> Result<()> {
                super::$steps(s, &json!({"image": REAL_RUNNER_IMAGE}))
            })*
        }
        pub mod stand_in {
            use super::*;
            scenarios![$($steps),*];
            $(fn $steps(s: &Scenario) -> Result<()> { super::$steps(s, &json!({})) })*
        }
    };
}

on_both_runners![
    ten_jobs_pass_and_a_failing_step_fails_only_its_job,
    hooks_report_the_job_and_run_the_templates_own,
    jobs_pass_while_hookd_hangs_or_is_down,
    a_job_runs_through_a_proxy_to_https_with_a_private_ca,
    a_spent_jit_config_is_named,
    a_lost_registration_is_replaced_without_a_pause,
    a_refused_version_is_named,
    a_cancelled_job_ends_its_runner_in_good_order,
    sigterm_is_named_idle_or_busy,
];

/// Serves the scale set `ci`, with `runner` laid over its container.
fn serve<'a>(s: &'a Scenario, runner: &Value, values: &Value) -> Result<ScaleSet<'a>> {
    s.serve("ci", &merged(&json!({"template": runner_with(runner)}), values))
}

/// Starts a job that runs until it is released, and waits for its first step. Returns its ID and its runner's
/// name.
fn start_job(s: &Scenario, set: &ScaleSet) -> Result<(i64, String)> {
    let id = set.queue(set.job().run("echo the step").hold())?[0];
    let name = s.github.wait_until_running(id)?;
    eventually(|| s.github.job(id)?.output.contains("the step").then_some(()).context("no step has run"))?;
    Ok((id, name))
}

fn wait_for_end(s: &Scenario, id: i64) -> Result<Job> {
    eventually(|| Some(s.github.job(id)?).filter(|job| job.conclusion.is_some()).context("the job goes on"))
}

/// Waits until the runner of this name has gone, and returns its last status.
fn last_status(s: &Scenario, runner: &str) -> Result<Value> {
    s.api.wait_until_gone(kinds::RUNNERS, runner)?;
    eventually(|| {
        let last = s.history.versions(kinds::RUNNERS, runner).pop().filter(Object::is_deleting);
        Ok(last.context("the history lags")?["status"].clone())
    })
}

fn assert_no_runner_failed(s: &Scenario) {
    for change in s.history.changes().iter().filter(|it| it.kind == kinds::POOLS) {
        assert!(change.object["status"]["backoff"].is_null(), "{}", change.object["status"]);
    }
}

fn ten_jobs_pass_and_a_failing_step_fails_only_its_job(s: &Scenario, runner: &Value) -> Result<()> {
    s.expect(Exception::FailedJobs);
    let set = serve(s, runner, &json!({"maxRunners": 2}))?;
    for job in set.run(set.job().count(10).run("echo $GITHUB_REPOSITORY on $RUNNER_NAME as $(id -u)"))? {
        assert_mentions(
            &job.output,
            &[&format!("acme/web on {} as 1001\n", job.runner_name.unwrap_or_default())],
        );
    }
    s.nothing_left()?;

    // Now only its log shows that the runner had a job. A fixed size keeps it from being retired first.
    set.edit(&json!({"minRunners": 1, "maxRunners": 1}))?;
    set.wait_for_runners(1)?;
    s.github.fault(Fault::Message { kind: None, effect: paddock_sim::MessageEffect::Cut, times: None })?;
    let job = wait_for_end(s, set.queue(set.job().run("exit 3"))?[0])?;
    assert_eq!(job.conclusion, Some(Conclusion::Failure));
    assert_mentions(&job.output, &["Error: Process completed with exit code 3."]);
    assert_eq!(last_status(s, &job.runner_name.unwrap_or_default())?["phase"], "Succeeded");
    set.wait_for_runners(1)?;
    assert_no_runner_failed(s);
    set.wait_until_ready()
}

fn hooks_report_the_job_and_run_the_templates_own(s: &Scenario, runner: &Value) -> Result<()> {
    let before = "echo own start; echo OWN=set >>$GITHUB_ENV";
    create_config_map(s, "own", &json!({"before.sh": before, "after.sh": "echo own end ${OWN-unset}"}))?;
    let own_hooks = json!({
        "env": [
            {"name": "ACTIONS_RUNNER_HOOK_JOB_STARTED", "value": "/etc/own/before.sh"},
            {"name": "ACTIONS_RUNNER_HOOK_JOB_COMPLETED", "value": "/etc/own/after.sh"},
        ],
        "volumeMounts": [{"name": "own", "mountPath": "/etc/own"}],
    });
    let volumes = json!({"volumes": [{"name": "own", "configMap": {"name": "own"}}]});
    let template = pod_template(&merged(runner, &own_hooks), &volumes);
    let set = s.serve("ci", &json!({"template": template, "jobHooks": {"enabled": true}}))?;

    let (_, output) = run_reported_job(s, &set)?;
    let printed: Vec<_> = output.lines().filter(|it| it.starts_with("own ") || *it == "the step").collect();
    assert_eq!(printed, ["own start", "the step", "own end unset"], "hooks do not see GITHUB_ENV");
    Ok(())
}

fn jobs_pass_while_hookd_hangs_or_is_down(s: &Scenario, runner: &Value) -> Result<()> {
    let never_answers = TcpListener::bind((s.cluster.host_ip(), 0))?;
    let hookd =
        json!({"name": "PADDOCK_HOOKD_URL", "value": format!("http://{}", never_answers.local_addr()?)});
    let set = serve(s, &merged(runner, &json!({"env": [hookd]})), &json!({"jobHooks": {"enabled": true}}))?;

    let (job, _) = start_job(s, &set)?;
    never_answers.set_nonblocking(true)?;
    never_answers.accept().context("the first hook did not call")?;
    drop(never_answers);
    let output = s.github.finish(&[job])?.remove(0).output;
    assert_mentions(&output, &["did not confirm JobStarted", "did not confirm JobCompleted"]);
    Ok(())
}

fn a_job_runs_through_a_proxy_to_https_with_a_private_ca(s: &Scenario, runner: &Value) -> Result<()> {
    let values = json!({
        "githubConfigUrl": format!("{}/acme", s.github.https_url),
        "githubServerTLS": private_ca(s)?,
        "proxy": proxy(s)?,
    });
    let output = serve(s, runner, &values)?.run_script("echo from $GITHUB_SERVER_URL")?;
    assert_mentions(&output, &["from https://"]);
    s.nothing_left()?;
    let state = s.github.state()?;
    assert_eq!(state.proxied_requests, state.requests);
    Ok(())
}

fn a_spent_jit_config_is_named(s: &Scenario, runner: &Value) -> Result<()> {
    let set = serve(s, &json!({}), &json!({}))?;
    let (job, first) = set.start_long_job()?;
    let config = BASE64_STANDARD.decode(s.api.get(kinds::SECRETS, &first)?.text("/data/jitToken"))?;
    s.put_secret("spent", &json!({"SPENT": String::from_utf8(config)?}))?;
    s.github.finish(&[job])?;
    s.nothing_left()?;

    let with_that_config = json!({
        "command": ["sh", "-c", "ACTIONS_RUNNER_INPUT_JITCONFIG=$SPENT exec /home/runner/run.sh"],
        "envFrom": [{"secretRef": {"name": "spent"}}],
    });
    set.edit(&json!({"minRunners": 1, "template": runner_with(&merged(runner, &with_that_config))}))?;
    let message = set.wait_for_problem("RolloutFailed")?;
    assert_mentions(&message, &["exit code 0", "The runner registration has been deleted from the server"]);
    assert!(!message.contains("[RUNNER"), "{message}");
    Ok(())
}

fn a_lost_registration_is_replaced_without_a_pause(s: &Scenario, runner: &Value) -> Result<()> {
    let set = serve(s, runner, &json!({"minRunners": 1}))?;
    let lost = set.wait_for_runners(1)?[0].name().to_owned();
    s.github.fault(Fault::DropRunner(lost.clone()))?;

    assert_eq!(last_status(s, &lost)?["reason"], Value::Null);
    assert_no_runner_failed(s);
    set.wait_for_runners(1).map(drop)
}

/// The real runner is too old to have exit code 7.
fn a_refused_version_is_named(s: &Scenario, runner: &Value) -> Result<()> {
    s.github.fault(Fault::OutdatedRunners)?;
    let set = s.install("ci", &json!({"minRunners": 1, "template": runner_with(runner)}))?;
    assert_mentions(&set.wait_for_problem("RunnerOutdated")?, &["newer image", "is deprecated"]);
    Ok(())
}

fn a_cancelled_job_ends_its_runner_in_good_order(s: &Scenario, runner: &Value) -> Result<()> {
    let set = serve(s, runner, &json!({"jobHooks": {"enabled": true}}))?;
    let (job, name) = start_job(s, &set)?;
    s.github.steer(async |it| it.cancel(&[job]).await)?;

    let Job { conclusion, output, .. } = wait_for_end(s, job)?;
    assert_eq!(conclusion, Some(Conclusion::Cancelled));
    let reported = last_status(s, &name)?["hook"]["jobCompletedAt"].is_string();
    assert!(reported || output.contains("JobCompleted (no answer)"), "the last hook did not run: {output}");
    s.nothing_left()?;
    assert_no_runner_failed(s);
    let labels = [r#"job_result="canceled""#, &format!(r#"namespace="{}""#, s.api.namespace())];
    eventually(|| {
        let log = s.paddock.log(Component::Listener)?;
        let named = log.lines().any(|line| line.contains("canceled") && line.contains(&name));
        ensure!(named, "the listener's log does not name the cancellation");
        let metrics = s.paddock.metrics(Component::Listener)?;
        let counted = metrics.lines().any(|line| labels.iter().all(|label| line.contains(label)));
        counted.then_some(()).context("no metric counts the cancellation")
    })
}

fn sigterm_is_named_idle_or_busy(s: &Scenario, runner: &Value) -> Result<()> {
    s.expect(Exception::FailedJobs);
    let set = serve(s, runner, &json!({"minRunners": 1, "maxRunners": 1}))?;
    let stop = |pod: &str| -> Result<Object> {
        // Otherwise an idle runner may lose its registration, and leave, before the signal comes.
        s.github.fault(Fault::always(Endpoint::RemoveRunner, Effect::Slow(Duration::from_hours(1))))?;
        s.api.delete(kinds::PODS, pod)?;
        let exit = eventually(|| {
            let last = s.history.versions(kinds::PODS, pod).pop().context("no such pod")?;
            last.pointer("/status/containerStatuses/0/state/terminated").cloned().context("it still runs")
        })?;
        assert_eq!(exit["exitCode"], 143);
        s.github.clear_faults()?;
        s.api.wait_until_gone(kinds::RUNNERS, pod)?;
        eventually(|| {
            let registered = s.github.state()?.runners.iter().any(|it| it.name == pod);
            (!registered).then_some(()).context("it is still registered")
        })?;
        eventually(|| {
            let mut events = s.api.list(kinds::EVENTS)?.into_iter();
            let event =
                events.find(|it| it["reason"] == "RunnerInterrupted" && it.text("/message").contains(pod));
            event.context("no Event names the pod")
        })
    };

    let idle = stop(set.wait_for_runners(1)?[0].name())?;
    assert_eq!([&idle["type"], &idle["involvedObject"]["name"]], ["Normal", "ci"]);

    let (job, name) = start_job(s, &set)?;
    set.wait_for_runner_field(&name, "/status/jobId")?;
    set.edit(&json!({"minRunners": 0}))?;
    let busy = stop(&name)?;
    assert_eq!(busy["type"], "Warning");
    assert_mentions(busy.text("/message"), &["had a job"]);
    let job = wait_for_end(s, job)?;
    assert_ne!(job.conclusion, Some(Conclusion::Success));
    assert!(!job.output.contains("lost communication"), "the runner did not report the end: {}", job.output);
    s.nothing_left()?;
    assert_no_runner_failed(s);
    Ok(())
}
