use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use paddock_sim::{Control, JobStatus};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::{GitHub, SETS, job, text};

const PROGRAM: &str = env!("CARGO_BIN_EXE_paddock-sim");

fn command(program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().stdout(Stdio::piped()).kill_on_drop(true);
    command
}

async fn first_line(child: &mut Child) -> String {
    BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap()
}

async fn terminate(mut child: Child) -> Option<i32> {
    kill(Pid::from_raw(child.id().unwrap().cast_signed()), Signal::SIGTERM).unwrap();
    child.wait().await.unwrap().code()
}

/// Whether it succeeded, and what it printed.
async fn remote(github: &GitHub, arguments: &str) -> (bool, String) {
    let mut command = command(PROGRAM, &arguments.split(' ').collect::<Vec<_>>());
    let output =
        command.env("SIM_URL", github.sim.url()).env("SIM_TOKEN", github.sim.token()).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn serve_prints_its_url_and_stops_on_sigterm() {
    let mut server = command(PROGRAM, &["serve", "--listen", "127.0.0.1:0", "--token", "t"]).spawn().unwrap();
    let urls: Value = serde_json::from_str(&first_line(&mut server).await).unwrap();
    assert_eq!(Control::new(text(&urls["url"]), "t").unwrap().queue(job()).await.unwrap(), [1]);
    assert_eq!(terminate(server).await, Some(0));
}

#[tokio::test]
async fn the_remote_control_queues_shows_and_breaks() {
    let github = GitHub::start().await;
    assert_eq!(
        remote(&github, "queue --repo acme/web --labels a,b --count 2").await,
        (true, "1\n2\n".into())
    );
    let (passed, words) = remote(&github, "queue --repo acme --labels a").await;
    assert!(!passed && words.contains("OWNER/NAME"), "{words}");

    github.jit_config("one").await;
    let state: Value = serde_json::from_str(&remote(&github, "state").await.1).unwrap();
    let pick = |item: &Value, keys: &[&str]| {
        keys.iter().map(|key| item.get(key).unwrap().clone()).collect::<Value>()
    };
    let job = pick(&state["jobs"][1], &["id", "labels", "status", "conclusion", "runnerName"]);
    assert_eq!(job, json!([2, ["a", "b"], "queued", null, null]));
    let runner = pick(&state["runners"][0], &["id", "name", "labels", "busy", "online"]);
    assert_eq!(runner, json!([1, "one", ["linux", "big"], false, false]));
    assert_eq!(
        pick(&state["scaleSets"][0], &["id", "name", "labels"]),
        json!([1, "linux", ["linux", "big"]])
    );

    for (arguments, status) in [("fault fail get-scale-set --status 503", 503), ("fault clear", 200)] {
        assert!(remote(&github, arguments).await.0);
        assert_eq!(github.call(Method::GET, &format!("{SETS}/1")).await.0, status);
    }
}

#[tokio::test]
async fn the_remote_control_shows_a_jobs_log() {
    let github = GitHub::start().await;
    github.run(job().run("echo one; echo two"), &[]).await.wait().await.unwrap();
    assert_eq!(remote(&github, "log 1").await, (true, "one\ntwo\n".into()));
    assert_eq!(remote(&github, "log 2").await, (false, "error: there is no job 2\n".into()));
}

#[tokio::test]
async fn the_classic_entry_point_reports_through_the_update_status_on_its_path() {
    let (github, home) = (GitHub::start().await, TempDir::new().unwrap());
    std::os::unix::fs::symlink("/bin/echo", home.path().join("update-status")).unwrap();
    github.control().queue(job()).await.unwrap();
    let output = command(PROGRAM, &["classic-runner"])
        .envs([("GITHUB_URL", github.sim.url()), ("RUNNER_ORG", "acme"), ("RUNNER_NAME", "one")])
        .env("RUNNER_TOKEN", github.registration_token("orgs/acme").await)
        .env("RUNNER_EPHEMERAL", "true")
        .env("RUNNER_HOME", home.path())
        .env("PATH", format!("{}:/usr/bin:/bin", home.path().display()))
        .output();
    let log = String::from_utf8(output.await.unwrap().stdout).unwrap();
    assert!(log.starts_with("Registering\n√ Runner successfully added\nIdle\n"), "{log}");
}

#[tokio::test]
async fn the_runner_waits_for_docker_and_exits_143_on_sigterm() {
    let (github, home) = (GitHub::start().await, TempDir::new().unwrap());
    let [docker, dockerd] = ["docker", "dockerd"].map(|name| home.path().join(name));
    for link in [&docker, &dockerd] {
        std::os::unix::fs::symlink(PROGRAM, link).unwrap();
    }
    let host = format!("unix://{}/docker.sock", home.path().display());
    let info = || command(&docker, &["info"]).env("DOCKER_HOST", &host).output();
    assert!(!info().await.unwrap().status.success());

    github.listen(1).await;
    github.control().queue(job().hold()).await.unwrap();
    let mut runner = command(PROGRAM, &["runner", "--jitconfig", &github.jit_config("one").await])
        .envs([("RUNNER_ALLOW_RUNASROOT", "1"), ("RUNNER_MANUALLY_TRAP_SIG", "1"), ("DOCKER_HOST", &host)])
        .env("RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", "600")
        .env("PATH", home.path())
        .current_dir(&home)
        .spawn()
        .unwrap();
    assert_eq!(first_line(&mut runner).await, "Waiting for docker to be ready.");
    let daemon = command(&dockerd, &[&format!("--host={host}"), "--tls=false"]).spawn().unwrap();
    github.job(JobStatus::InProgress).await;
    assert!(info().await.unwrap().status.success());
    assert_eq!(terminate(runner).await, Some(143));
    assert_eq!(terminate(daemon).await, Some(0));
}
