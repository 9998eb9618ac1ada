//! Classic runners: registration, matching, and the image's habits.

use std::time::Duration;

use paddock_sim::{
    Conclusion, Effect, Endpoint, Fault, JobStatus, NewJobs, Options, RunnerGroup, Settings, Simulator,
    StandIn, State, Tls,
};
use reqwest::Method;

use crate::support::{GitHub, job};

const EPHEMERAL: (&str, &str) = ("RUNNER_EPHEMERAL", "true");

async fn until(github: &GitHub, what: &str, condition: impl FnMut(&State) -> bool) -> State {
    github.control().wait_for(what, condition).await.unwrap()
}

#[tokio::test]
async fn an_ephemeral_runner_registers_takes_one_job_and_is_forgotten() {
    let github = GitHub::start().await;
    let runner = github.classic("one", &[EPHEMERAL, ("RUNNER_GROUP", "Platform")]).await;
    let listed = github.control().state().await.unwrap().runners.remove(0);
    assert_eq!(listed.labels[..2], ["self-hosted", "Linux"]);
    assert_eq!((&*listed.scope, &*listed.group, listed.ephemeral), ("acme", "Platform", true));

    let script = "echo $RUNNER_NAME ${RUNNER_TOKEN:-hidden} ${ACTIONS_RUNNER_HOOK_JOB_STARTED#*/etc/}";
    github.control().queue(job().run(script).count(2)).await.unwrap();
    assert_eq!(runner.wait().await.unwrap().0, 0);
    let state = until(&github, "no registration", |state| state.runners.is_empty()).await;
    assert_eq!(state.jobs[0].output, "one hidden arc/hooks/job-started.sh\n");
    assert_eq!(
        (state.jobs[0].conclusion, state.jobs[1].status),
        (Some(Conclusion::Success), JobStatus::Queued)
    );
    assert_eq!((state.requests_to(Endpoint::ConfigSignIn), state.violations.len()), (1, 0));
}

#[tokio::test]
async fn a_persistent_runner_takes_job_after_job_and_removes_itself_on_sigterm() {
    let github = GitHub::start().await;
    let runner = github.classic("one", &[]).await;
    github.control().queue(job().hold()).await.unwrap();
    github.control().queue(job().count(2)).await.unwrap();
    github.control().cancel(&[1]).await.unwrap();
    let state = until(&github, "the last job", |state| state.jobs[2].conclusion.is_some()).await;
    let ends: Vec<_> = state.jobs.iter().filter_map(|job| job.conclusion).collect();
    assert_eq!(ends, [Conclusion::Cancelled, Conclusion::Success, Conclusion::Success]);

    runner.terminate();
    assert_eq!(runner.wait().await.unwrap().0, 0);
    let state = github.control().state().await.unwrap();
    assert_eq!((state.runners.len(), state.total_registrations), (0, 1));
}

#[tokio::test]
async fn the_hooks_call_update_status_through_path_and_stop_at_a_failure() {
    let github = GitHub::start().await;
    let _runner = github.classic("one", &[]).await;
    let install = r#"bin=${PATH%%:*}; mkdir -p "$bin"; ln -s /bin/echo "$bin/update-status""#;
    let spoil = r#"ln -s /bin/false "${ACTIONS_RUNNER_HOOK_JOB_STARTED%.sh}.d/a-check""#;
    for script in [install, spoil, "echo unreached"] {
        github.control().queue(job().run(script)).await.unwrap();
    }
    let jobs = until(&github, "the last job", |state| state.jobs[2].conclusion.is_some()).await.jobs;
    assert_eq!(jobs[1].output, format!("Running Run {} from acme/web\nIdle\n", jobs[1].workflow_run_id));
    assert_eq!(jobs[2].output, "Error: Process completed with exit code 1.\nIdle\n");
}

#[tokio::test]
async fn sigterm_gives_a_job_only_the_graceful_stop_timeout() {
    for (timeout, expected) in [("0", Conclusion::Failure), ("600", Conclusion::Success)] {
        let github = GitHub::start().await;
        let runner = github.classic("one", &[EPHEMERAL, ("RUNNER_GRACEFUL_STOP_TIMEOUT", timeout)]).await;
        github.control().queue(job().hold()).await.unwrap();
        until(&github, "the job", |state| state.requests_to(Endpoint::RunnerRenewJob) > 0).await;
        runner.terminate();
        until(&github, "a removal", |state| state.requests_to(Endpoint::ConfigRemoveRunner) > 0).await;
        if expected == Conclusion::Success {
            github.control().release(&[1]).await.unwrap();
        }
        assert_eq!(runner.wait().await.unwrap().0, 0);
        assert_eq!(github.job(JobStatus::Completed).await.conclusion, Some(expected));
    }
}

#[tokio::test]
async fn jobs_match_by_scope_group_and_labels() {
    let github = GitHub::start().await;
    let repositories = Some(vec!["Acme/API".to_owned()]);
    let mut group = RunnerGroup { name: "few".into(), enterprise: false, repositories };
    github.control().set_group(group.clone()).await.unwrap();
    let _runners = [
        github.classic("org", &[("RUNNER_LABELS", "org"), ("RUNNER_GROUP", "FEW")]).await,
        github.classic_in("repos/acme/web", "repo", &[("RUNNER_LABELS", "Repo,big")]).await,
        github.classic_in("enterprises/megacorp", "top", &[("RUNNER_LABELS", "top")]).await,
    ];
    let cases: [(&str, &[&str], Option<&str>); 7] = [
        ("acme/web", &["org"], None),
        ("other/api", &["org"], None),
        ("acme/api", &["repo"], None),
        ("acme/web", &["repo", "gpu"], None),
        ("ACME/api", &["SELF-HOSTED", "linux", "ORG"], Some("org")),
        ("acme/Web", &["repo"], Some("repo")),
        ("other/api", &["top"], Some("top")),
    ];
    for (repository, labels, _) in cases {
        github.control().queue(NewJobs::new(repository, labels)).await.unwrap();
    }
    let state =
        until(&github, "three jobs", |state| state.jobs[4..].iter().all(|job| job.conclusion.is_some()))
            .await;
    let takers: Vec<_> = state.jobs.iter().map(|job| job.runner_name.as_deref()).collect();
    assert_eq!(takers, cases.map(|(.., runner)| runner));

    group.repositories = None;
    github.control().set_group(group).await.unwrap();
    assert_eq!(github.job(JobStatus::Completed).await.runner_name.as_deref(), Some("org"));
}

#[tokio::test]
async fn a_namesake_replaces_the_registration_and_keeps_its_id() {
    let github = GitHub::start().await;
    let first = github.classic("one", &[("RUNNER_LABELS", "old")]).await;
    let _second = github.classic("ONE", &[("RUNNER_LABELS", "new")]).await;
    assert_eq!(first.wait().await.unwrap().0, 0);
    github.control().queue(NewJobs::new("acme/web", &["new"])).await.unwrap();
    assert_eq!(github.job(JobStatus::Completed).await.conclusion, Some(Conclusion::Success));
    let state = github.control().state().await.unwrap();
    assert_eq!((state.runners[0].id, state.runners.len()), (1, 1));
    assert_eq!(state.requests_to(Endpoint::ConfigReplaceRunner), 1);
}

#[tokio::test]
async fn a_killed_runner_stays_registered_and_goes_offline() {
    let github = GitHub::with(Settings { job_lease: Duration::from_secs(2), ..Settings::default() }).await;
    drop(github.classic("one", &[]).await);
    until(&github, "the runner to go offline", |state| !state.runners[0].online).await;
    github.control().queue(job()).await.unwrap();
    assert_eq!(github.control().state().await.unwrap().jobs[0].status, JobStatus::Queued);
    assert_eq!(github.rest(Method::DELETE, "orgs/acme/actions/runners/1").await.0, 204);
}

#[tokio::test]
async fn every_failure_to_start_exits_0() {
    let github = GitHub::start().await;
    let live = github.registration_token("orgs/acme").await;
    let settings = Settings { registration_token_life: Some(Duration::ZERO), ..Settings::default() };
    github.control().configure(settings).await.unwrap();
    let expired = github.registration_token("orgs/acme").await;
    github.control().fault(Fault::UnknownGroup("gone".into())).await.unwrap();
    let cases: [(&[(&str, &str)], &str); 6] = [
        (&[("RUNNER_TOKEN", "")], "RUNNER_TOKEN must be set"),
        (&[("RUNNER_HOME", "/nowhere")], "Mount a volume"),
        (&[("RUNNER_TOKEN", &expired)], "401 Unauthorized"),
        (&[("RUNNER_ORG", "other")], "400 Bad Request"),
        (&[("RUNNER_GROUP", "gone")], "runner group named \"gone\""),
        (&[("DOCKER_ENABLED", "true"), ("WAIT_FOR_DOCKER_SECONDS", "0")], "Docker did not answer"),
    ];
    let base = [
        ("GITHUB_URL", github.sim.url()),
        ("RUNNER_ORG", "acme"),
        ("RUNNER_NAME", "one"),
        ("RUNNER_TOKEN", &live),
        ("DOCKER_HOST", "unix:///nowhere/docker.sock"),
    ];
    for (runner, words) in
        cases.map(|(env, words)| (StandIn::classic(&[&base, env].concat()).unwrap(), words))
    {
        let (code, log) = runner.wait().await.unwrap();
        assert!(code == 0 && log.contains(words) && !log.contains(&live), "{code}: {log}");
    }
}

#[tokio::test]
async fn registration_is_retried_and_outlives_an_outage_of_the_rest_api() {
    let github = GitHub::start().await;
    let token = github.registration_token("orgs/acme").await;
    github.control().fault(Fault::outage(Effect::status(500))).await.unwrap();
    github.control().fault(Fault::times(1, Endpoint::ConfigAddRunner, Effect::LoseReply)).await.unwrap();
    let env = [
        ("GITHUB_URL", github.sim.url()),
        ("RUNNER_ORG", "acme"),
        ("RUNNER_NAME", "one"),
        ("RUNNER_TOKEN", &token),
    ];
    let _runner = StandIn::classic(&env).unwrap();
    let state = until(&github, "the runner", |state| state.runners.iter().any(|runner| runner.online)).await;
    assert_eq!((state.total_registrations, state.requests_to(Endpoint::ConfigReplaceRunner)), (1, 1));
}

#[tokio::test]
async fn a_private_ca_counts_only_if_it_is_in_place_before_registration() {
    let (tls, ca) = Tls::generate(&["github.sim.test"]).unwrap();
    let options = Options {
        https: Some((Options::ANY_PORT, tls)),
        proxy: Some(Options::ANY_PORT),
        ..Options::default()
    };
    let sim = Simulator::start(options).await.unwrap();
    let (url, proxy) = (sim.url().to_owned(), sim.proxy_url().unwrap().to_owned());
    let github = GitHub::sign_in(sim, crate::support::client().build().unwrap(), &url).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, ca).unwrap();
    let file = file.path().to_str().unwrap();

    let network = [("GITHUB_URL", "https://github.sim.test/"), ("https_proxy", &proxy)];
    let late = [("RUNNER_UPDATE_CA_CERTS", "1"), ("NODE_EXTRA_CA_CERTS", file)];
    let doubter = github.start_classic("orgs/acme", "doubter", &[&network[..], &late].concat()).await;
    let _runner = github.classic("one", &[&network[..], &[("SSL_CERT_FILE", file)]].concat()).await;
    let state = until(&github, "a refusal", |_| doubter.log().contains("certificate")).await;
    assert_eq!((state.total_registrations, state.proxied_requests[&Endpoint::ConfigAddRunner]), (1, 1));
}
