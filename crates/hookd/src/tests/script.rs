//! The script that the controller mounts in runner pods, run with nothing on `PATH`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpSocket};
use tokio::process::Command;
use tokio::time::timeout;

use super::cluster::{merged, token};
use super::{Hookd, PATIENCE};

const SCRIPT: &str = include_str!("../../../pod/src/job-hook.sh");
const BASH: &[&str] = &["/bin/bash", "-e"];
const UNANSWERED: &str = "Paddock's hookd did not confirm JobStarted (no answer). The job is not affected.\n";

/// The projected volume of runner `a`'s pod.
struct Volume {
    folder: TempDir,
    token: String,
    hookd_url: String,
}

impl Volume {
    fn new(hookd_url: &str) -> Self {
        let volume = Self { folder: TempDir::new().unwrap(), token: token("a"), hookd_url: hookd_url.into() };
        volume.add("token", &volume.token);
        volume.add("job-started.sh", SCRIPT);
        volume.add("job-completed.sh", SCRIPT);
        volume
    }

    fn add(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn hook_under(&self, shell: &[&str], name: &str) -> Command {
        let mut command = Command::new(shell[0]);
        command.args(&shell[1..]).arg(self.folder.path().join(name)).kill_on_drop(true);
        command.env_clear().env("PATH", "").env("PADDOCK_HOOKD_URL", &self.hookd_url);
        command.current_dir(self.folder.path());
        command
    }

    /// As a classic image starts it: by its own path, which is not beside the token.
    fn update_status(&self, arguments: &[&str]) -> Command {
        self.add("bin/update-status", SCRIPT);
        let mut command = self.hook_under(&["/bin/bash"], "bin/update-status");
        command.args(arguments).env("PADDOCK_HOOKD_TOKEN_FILE", self.folder.path().join("token"));
        command
    }

    /// As the runner starts it.
    fn hook(&self, name: &str) -> Command {
        self.hook_under(BASH, name)
    }
}

/// The exit status and all output. It returns only when no process holds the output open any more.
async fn run(command: &mut Command) -> (i32, String) {
    let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

/// Runs the hook until it prints what is expected. On a busy machine it may rightly give up on an answer.
async fn run_until(command: &mut Command, expected: &str) {
    let mut result = run(command).await;
    for _ in 0..8 {
        if result.1.contains("(no answer)") {
            result = run(command).await;
        }
    }
    assert_eq!(result, (0, expected.into()));
}

/// The socket holds the port without listening on it.
fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

#[tokio::test]
async fn both_hooks_report_silently_and_past_any_proxy() {
    let (hookd, (_port, proxy)) = (Hookd::start(), closed_port());
    let volume = Volume::new(&format!("{}/", hookd.url));
    for (name, field) in [("job-started.sh", "jobStartedAt"), ("job-completed.sh", "jobCompletedAt")] {
        let mut hook = volume.hook(name);
        hook.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &proxy)));
        hook.env("GITHUB_REPOSITORY", "acme/web").env("GITHUB_RUN_ID", "9007199254740993");
        hook.env("GITHUB_WORKFLOW_REF", "ci.yml@main").env("GITHUB_JOB", "build");

        assert!(hookd.cluster.status("a")["hook"][field].is_null());
        run_until(&mut hook, "").await;
        assert!(hookd.cluster.status("a")["hook"][field].is_string());
    }
    assert_eq!(
        merged(hookd.cluster.status("a"), &json!({"hook": null})),
        json!({
            "jobRepositoryName": "acme/web",
            "workflowRunId": 9_007_199_254_740_993_i64,
            "jobWorkflowRef": "ci.yml@main",
            "jobDisplayName": "build",
        })
    );
}

#[tokio::test]
async fn any_text_arrives_as_text() {
    let hookd = Hookd::start();
    let volume = Volume::new(&hookd.url);
    let awkward = r#"","runId":1} \ \" & %s * $(exit 1) `exit 1` für 🐎"#;
    let mut hook = volume.hook("job-started.sh");
    hook.env("LANG", "C.UTF-8").env("GITHUB_RUN_ID", "1,\"x\":").env("GITHUB_JOB", awkward);
    hook.env("GITHUB_REPOSITORY", OsStr::from_bytes(b"a\r\n\t\x1b\x7fb\xff"));
    hook.env("GITHUB_WORKFLOW_REF", "\"".repeat(100_000));

    run_until(&mut hook, "").await;
    assert_eq!(
        merged(hookd.cluster.status("a"), &json!({"hook": null})),
        json!({"jobDisplayName": awkward, "jobRepositoryName": "ab\u{fffd}", "jobWorkflowRef": "\"".repeat(512)})
    );
}

#[tokio::test]
async fn tracing_the_script_does_not_show_the_token() {
    let hookd = Hookd::start();
    let volume = Volume::new(&hookd.url);
    for trace_to in ["1", "2"] {
        let mut hook = volume.hook_under(&["/bin/bash", "-euxv", "-o", "pipefail"], "job-started.sh");
        let (status, output) = run(hook.env("BASH_XTRACEFD", trace_to)).await;
        assert!(
            status == 0 && output.contains("+ method=JobStarted") && !output.contains(&volume.token),
            "{output}"
        );
    }
}

#[tokio::test]
async fn a_refusal_is_mentioned_and_harms_nothing() {
    let hookd = Hookd::start();
    let volume = Volume::new(&hookd.url);
    fs::remove_file(volume.folder.path().join("token")).unwrap();
    run_until(&mut volume.hook("job-started.sh"), &UNANSWERED.replace("no answer", "401")).await;
}

#[tokio::test]
async fn the_job_goes_on_when_hookd_is_down_or_silent() {
    let (_port, closed) = closed_port();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent = format!("http://{}", listener.local_addr().unwrap());
    for url in [closed, silent] {
        assert_eq!(run(&mut Volume::new(&url).hook("job-started.sh")).await, (0, UNANSWERED.into()), "{url}");
    }
}

/// A FIFO that nobody writes blocks the script before it has a connection, as a hanging name lookup does.
#[tokio::test]
async fn the_job_goes_on_when_the_call_hangs_before_it_connects() {
    let (_port, closed) = closed_port();
    let volume = Volume::new(&closed);
    let token = volume.folder.path().join("token");
    fs::remove_file(&token).unwrap();
    assert_eq!(run(Command::new("mkfifo").arg(token)).await.0, 0);
    assert_eq!(run(&mut volume.hook("job-started.sh")).await, (0, UNANSWERED.into()));
}

#[tokio::test]
async fn a_report_still_counts_after_the_hook_has_stopped_waiting() {
    let hookd = Hookd::start();
    let volume = Volume::new(&hookd.url);
    let stall = hookd.cluster.write_stall.write().await;
    while hookd.cluster.objects().reads == 0 {
        assert_eq!(run(&mut volume.hook("job-started.sh")).await, (0, UNANSWERED.into()));
    }
    drop(stall);

    timeout(PATIENCE, hookd.gate.drained()).await.unwrap();
    assert!(hookd.cluster.status("a")["hook"]["jobStartedAt"].is_string());
}

#[tokio::test]
async fn update_status_reports_its_arguments_and_the_job() {
    let hookd = Hookd::with_classic_runner();
    let volume = Volume::new(&hookd.url);
    run_until(&mut volume.update_status(&["Registering"]), "").await;
    assert_eq!(merged(hookd.cluster.status("a"), &json!({"hook": null})), json!({"phase": "Registering"}));

    let mut running = volume.update_status(&["Running", r#"Run "42" \ $(exit 1)"#]);
    running.env("GITHUB_REPOSITORY", "acme/web").env("GITHUB_REPOSITORY_OWNER", "acme");
    running.env("GITHUB_RUN_ID", "42").env("GITHUB_RUN_NUMBER", "7").env("GITHUB_WORKFLOW", "CI");
    run_until(running.env("GITHUB_JOB", "build").env("GITHUB_ACTION", "__run"), "").await;
    let workflow = json!({
        "repository": "acme/web", "repositoryOwner": "acme", "runID": "42", "runNumber": "7",
        "name": "CI", "job": "build", "action": "__run",
    });
    assert_eq!(
        merged(hookd.cluster.status("a"), &json!({"hook": null})),
        json!({"phase": "Running", "message": r#"Run "42" \ $(exit 1)"#, "workflow": workflow})
    );
}

#[tokio::test]
async fn update_status_fails_only_without_a_phase() {
    let (_port, closed) = closed_port();
    let volume = Volume::new(&closed);
    let unanswered = UNANSWERED.replace("JobStarted", "UpdateStatus");
    assert_eq!(run(&mut volume.update_status(&["Idle"])).await, (0, unanswered));
    assert_eq!(
        run(&mut volume.update_status(&[])).await,
        (64, "Usage: update-status PHASE [MESSAGE]\n".into())
    );
}

/// Runs the job-started hook with `next` chained and hookd down, and returns what `next` made of it.
async fn chain(shell: &[&str], files: &[(&str, &str)], next: &str) -> (i32, String) {
    let (_port, closed) = closed_port();
    let volume = Volume::new(&closed);
    let folder = volume.folder.path();
    for (name, content) in files {
        volume.add(name, content);
    }
    std::os::unix::fs::symlink("/bin/sh", folder.join("sh")).unwrap();

    let mut hook = volume.hook_under(shell, "job-started.sh");
    hook.env("PATH", folder).env("PADDOCK_NEXT_HOOK_JOB_STARTED", folder.join(next));
    let (status, output) = run(hook.env("PADDOCK_NEXT_HOOK_JOB_COMPLETED", "other.sh")).await;
    (status, output.replace(UNANSWERED, "").replace(folder.to_str().unwrap(), ""))
}

#[tokio::test]
async fn the_templates_own_hook_runs_next_and_decides_the_result() {
    let files = [("my hook.sh", "echo mine; (exit 7); echo too far")];
    for shell in [BASH, &["/bin/sh", "-e"]] {
        assert_eq!(chain(shell, &files, "my hook.sh").await, (7, "mine\n".into()), "{shell:?}");
    }
}

#[tokio::test]
async fn the_images_hook_runs_next_unless_the_template_names_another_or_none() {
    let (_port, closed) = closed_port();
    let volume = Volume::new(&closed);
    let folder = volume.folder.path();
    volume.add("the gate.sh", r#"echo gate; /bin/sh "$PADDOCK_AGAIN"; exit 7"#);
    volume.add("mine.sh", "echo mine");
    volume.add("JOB_STARTED", &format!("{}/the gate.sh\n", folder.display()));
    let mine = folder.join("mine.sh");
    for (own, expected) in [(None, (7, "gate\n")), (mine.to_str(), (0, "mine\n")), (Some(""), (0, ""))] {
        let mut hook = volume.hook("job-started.sh");
        hook.env("PADDOCK_NEXT_HOOKS", folder).env("PADDOCK_AGAIN", folder.join("job-started.sh"));
        let (status, output) = run(hook.envs(own.map(|it| ("PADDOCK_NEXT_HOOK_JOB_STARTED", it)))).await;
        assert_eq!((status, &*output.replace(UNANSWERED, "")), expected);
    }
}

#[tokio::test]
async fn a_hook_that_the_runner_could_not_run_still_fails_the_job() {
    let (status, output) = chain(BASH, &[], "missing.sh").await;
    assert!(status != 0 && output.contains("/missing.sh: No such file"), "{status} {output}");
    let refusal = "The job hook /hook.py must end in .sh, .ps1 or .js.\n";
    assert_eq!(chain(BASH, &[("hook.py", "")], "hook.py").await, (1, refusal.into()));
}

#[tokio::test]
async fn chaining_to_itself_ends() {
    assert_eq!(chain(BASH, &[], "job-started.sh").await, (0, String::new()));
}

#[tokio::test]
async fn powershell_and_javascript_hooks_get_their_interpreters() {
    let pwsh = [("pwsh", "#!/bin/sh\necho \"$* $PADDOCK_HOOK\"; exit 3")];
    assert_eq!(chain(BASH, &pwsh, "it's.ps1").await, (3, "-command . $env:PADDOCK_HOOK /it's.ps1\n".into()));

    let node = [("node", "#!/bin/sh\necho \"$0 $*\"; exit 4")];
    assert_eq!(chain(BASH, &node, "hook.js").await, (4, "/node /hook.js\n".into()));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn javascript_runs_on_the_node_that_comes_with_the_runner() {
    let (_port, closed) = closed_port();
    let volume = Volume::new(&closed);
    volume.add("runner/externals/node20/bin/node", "#!/bin/sh\necho \"bundled $*\"");
    let mut worker = volume.hook_under(&["/bin/bash", "-c", "/bin/bash -e \"$0\"; exit"], "job-started.sh");
    worker.arg0(volume.folder.path().join("runner/bin/Runner.Worker"));

    let result = run(worker.env("PADDOCK_NEXT_HOOK_JOB_STARTED", "hook.js")).await;
    assert_eq!(result, (0, format!("{UNANSWERED}bundled hook.js\n")));
}
