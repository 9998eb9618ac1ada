use std::fs;
use std::time::Duration;

use base64::prelude::*;
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use paddock_sim::{App, Conclusion, Containers, Effect, Endpoint, Fault, JobStatus, Settings, StandIn};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{GitHub, RUNNERS, job, send, text};

const STARTED: &str = "ACTIONS_RUNNER_HOOK_JOB_STARTED";
const COMPLETED: &str = "ACTIONS_RUNNER_HOOK_JOB_COMPLETED";

fn script(directory: &TempDir, name: &str, content: &str) -> String {
    let path = directory.path().join(name);
    fs::write(&path, content).unwrap();
    path.display().to_string()
}

async fn idle_runner(github: &GitHub, env: &[(&str, &str)]) -> StandIn {
    let runner = StandIn::start(&github.jit_config("idle").await, env).unwrap();
    github.control().wait_for("a poll", |state| state.requests_to(Endpoint::RunnerPoll) > 0).await.unwrap();
    runner
}

#[tokio::test]
async fn a_job_runs_between_its_hooks() {
    let (github, hooks) = (GitHub::start().await, TempDir::new().unwrap());
    let started =
        script(&hooks, "started.sh", "echo $GITHUB_REPOSITORY $RUNNER_NAME; echo FROM=hook >> $GITHUB_ENV");
    let completed = script(&hooks, "completed.sh", "echo done >&2");
    let step = job().run("echo $FROM ${ACTIONS_RUNNER_INPUT_JITCONFIG:-hidden} ${PWD##*/_work/}");
    let (code, log) =
        github.run(step, &[(STARTED, &started), (COMPLETED, &completed)]).await.wait().await.unwrap();
    let job = github.job(JobStatus::Completed).await;
    assert_eq!(job.output, "acme/web runner-1\nhook hidden web/web\ndone\n");
    assert_eq!(
        (code, job.conclusion, job.runner_name.as_deref()),
        (0, Some(Conclusion::Success), Some("runner-1"))
    );
    for line in ["Listening for Jobs", "Running job: job-1", "Job job-1 completed with result: Succeeded"] {
        assert!(log.contains(line), "{log}");
    }
}

#[tokio::test]
async fn the_stand_in_fails_a_job_with_containers_and_runs_none_of_it() {
    let image = || Some("localhost/busybox:1".to_owned());
    for containers in [
        Containers { container: image(), ..Containers::default() },
        Containers { services: image().into_iter().collect(), ..Containers::default() },
        Containers { docker_step: image(), ..Containers::default() },
    ] {
        let github = GitHub::start().await;
        github.run(job().run("echo ran").containers(containers), &[]).await.wait().await.unwrap();
        let job = github.job(JobStatus::Completed).await;
        assert_eq!(job.conclusion, Some(Conclusion::Failure));
        assert!(job.output.starts_with("Error: The stand-in runner starts no containers"), "{}", job.output);
    }
}

#[tokio::test]
async fn a_bad_step_or_hook_fails_the_job_but_not_the_container() {
    let hooks = TempDir::new().unwrap();
    let (failing, wrong_kind) =
        (script(&hooks, "bad.sh", "false\necho reached"), script(&hooks, "hook", "true"));
    let cases = [
        (None, "exit 3", "Error: Process completed with exit code 3.\n"),
        (Some((STARTED, &*failing)), "echo step", "Error: Process completed with exit code 1.\n"),
        (Some((COMPLETED, &*failing)), "echo step", "step\nError: Process completed with exit code 1.\n"),
        (Some((STARTED, "/nowhere.sh")), "echo step", "Error: File doesn't exist: /nowhere.sh\n"),
        (Some((STARTED, &*wrong_kind)), "echo step", "ends in '.sh', '.ps1' or '.js'.\n"),
    ];
    for (hook, step, output) in cases {
        let github = GitHub::start().await;
        assert_eq!(github.run(job().run(step), hook.as_slice()).await.wait().await.unwrap().0, 0);
        let job = github.job(JobStatus::Completed).await;
        assert_eq!(job.conclusion, Some(Conclusion::Failure));
        assert!(job.output.ends_with(output) && !job.output.contains("reached"), "{}", job.output);
    }
}

#[tokio::test]
async fn a_jit_config_takes_one_job_and_fatal_errors_exit_zero() {
    let github =
        GitHub::with(Settings { deregistration_delay: Duration::from_hours(1), ..Settings::default() }).await;
    github.listen(2).await;
    github.control().queue(job().count(2)).await.unwrap();
    let config = github.jit_config("once").await;
    let cases = [
        (&*config, "Succeeded"),
        (&*config, "has been deleted"),
        ("junk!", "Base-64"),
        ("", "Not configured"),
    ];
    for (config, words) in cases {
        let (code, log) = StandIn::start(config, &[]).unwrap().wait().await.unwrap();
        assert!(code == 0 && log.contains(words), "{code}: {log}");
    }
    assert_eq!(github.control().state().await.unwrap().jobs[1].status, JobStatus::Queued);
}

#[tokio::test]
async fn a_token_request_must_be_signed_by_the_runner_for_this_url_and_in_date() {
    let github = GitHub::start().await;
    let unpack =
        |text: &str| serde_json::from_slice::<Value>(&BASE64_STANDARD.decode(text).unwrap()).unwrap();
    let oauth = &unpack(text(&unpack(&github.jit_config("one").await)[".credentials"]))["data"];
    let (id, url, now) = (&oauth["clientId"], text(&oauth["authorizationUrl"]), Timestamp::now().as_second());
    let another_key = EncodingKey::from_rsa_pem(App::generate().unwrap().private_key.as_bytes()).unwrap();
    for (audience, end, error) in [
        (url, now + 300, "invalid_client"),
        (github.sim.url(), now + 300, "invalid_request"),
        (url, now - 1, "invalid_request"),
    ] {
        let claims = json!({ "iss": id, "sub": id, "aud": audience, "nbf": now - 2, "exp": end });
        let assertion = jsonwebtoken::encode(&Header::new(Algorithm::PS256), &claims, &another_key).unwrap();
        let form = [
            ("grant_type", "client_credentials"),
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
            ("client_assertion", &assertion),
        ];
        let (status, reply) = send(github.http.post(url).form(&form)).await;
        assert_eq!((status, text(&reply["error"])), (400, error));
    }
}

#[tokio::test]
async fn an_idle_runner_exits_zero_when_removed() {
    let github = GitHub::start().await;
    let runner = idle_runner(&github, &[]).await;
    assert_eq!(github.call(Method::DELETE, &format!("{RUNNERS}/1")).await.0, 204);
    assert_eq!(runner.wait().await.unwrap().0, 0);
}

#[tokio::test]
async fn exit_code_seven_shows_only_when_asked_for() {
    for (value, expected) in [("1", 7), ("true", 0)] {
        let github = GitHub::start().await;
        let runner =
            idle_runner(&github, &[("ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE", value)]).await;
        github.control().fault(Fault::OutdatedRunners).await.unwrap();
        assert_eq!(runner.wait().await.unwrap().0, expected);
    }
}

#[tokio::test]
async fn sigterm_leaves_an_idle_runner_registered() {
    let github = GitHub::start().await;
    let runner = idle_runner(&github, &[]).await;
    runner.terminate();
    assert_eq!(runner.wait().await.unwrap().0, 143);
    github.control().wait_for("an offline runner", |state| !state.runners[0].online).await.unwrap();
}

#[tokio::test]
async fn sigterm_fails_a_job_and_skips_its_hook_but_a_cancellation_runs_it() {
    for (sigterm, code, conclusion) in [(true, 143, Conclusion::Failure), (false, 0, Conclusion::Cancelled)] {
        let (github, directory) = (GitHub::start().await, TempDir::new().unwrap());
        let (hook, marker) =
            (script(&directory, "hook.sh", "echo hook ran"), directory.path().join("running"));
        let step = job().run(&format!("touch {}; exec sleep 600", marker.display()));
        let runner = github.run(step, &[(COMPLETED, &hook)]).await;
        github.control().wait_for("the step", |_| marker.exists()).await.unwrap();
        if sigterm {
            runner.terminate();
        } else {
            github.control().cancel(&[1]).await.unwrap();
        }
        assert_eq!(runner.wait().await.unwrap().0, code);
        let job = github.job(JobStatus::Completed).await;
        assert_eq!((job.conclusion, job.output.contains("hook ran")), (Some(conclusion), !sigterm));
    }
}

#[tokio::test]
async fn a_job_whose_runner_dies_fails_when_its_lease_ends() {
    let github = GitHub::start().await;
    let runner = github.run(job().hold(), &[]).await;
    github
        .control()
        .wait_for("the lease", |state| state.requests_to(Endpoint::RunnerRenewJob) > 0)
        .await
        .unwrap();
    github.control().configure(Settings { job_lease: Duration::ZERO, ..Settings::default() }).await.unwrap();
    drop(runner);
    let job = github.job(JobStatus::Completed).await;
    assert_eq!(job.conclusion, Some(Conclusion::Failure));
    assert!(job.output.contains("lost communication"));
    github.control().wait_for("deregistration", |state| state.runners.is_empty()).await.unwrap();
}

#[tokio::test]
async fn a_version_below_the_minimum_and_a_bare_403_both_end_in_exit_code_7() {
    let github = GitHub::start().await;
    let last_words = async |name| {
        let env = [("ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE", "1")];
        let (code, log) = StandIn::start(&github.jit_config(name).await, &env).unwrap().wait().await.unwrap();
        assert!(code == 7 && log.contains("is deprecated"), "{code}: {log}");
        log
    };
    let strict = Settings { minimum_runner_version: Some([2, 1000, 0]), ..Settings::default() };
    github.control().configure(strict).await.unwrap();
    assert!(!last_words("old").await.contains("Forbidden"));

    github.control().configure(Settings::default()).await.unwrap();
    github.control().fault(Fault::always(Endpoint::RunnerPoll, Effect::status(403))).await.unwrap();
    assert!(last_words("blocked").await.contains("Error: Forbidden Runner version"));
}
