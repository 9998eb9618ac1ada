//! The entry point of a classic image: it registers with a token, runs the listener, and hides every failure.

mod image;
mod registration;

use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

pub use self::image::ClassicScripts;
use self::registration::Request;
use super::config::Config;
use super::machine::read_variables;
use super::network::ADD_CERTIFICATES;
use super::{Machine, docker_is_ready, keep_listening};

pub(crate) const TOKEN: &str = "RUNNER_TOKEN";
pub(crate) const SKIP_DOCKER_WAIT: &str = "DISABLE_WAIT_FOR_DOCKER";
const STARTUP_DELAY: &str = "STARTUP_DELAY_IN_SECONDS";
const HIDDEN_FROM_JOBS: [&str; 5] = ["RUNNER_NAME", "RUNNER_REPO", TOKEN, STARTUP_DELAY, SKIP_DOCKER_WAIT];
const REGISTRATION_TRIES: u32 = 10;
const RETRY_DELAY: Duration = Duration::from_secs(1);
const GLANCE: Duration = Duration::from_millis(50);

/// Returns the container's exit code, which says nothing.
pub(crate) async fn run(mut machine: Machine, scripts: ClassicScripts) -> u8 {
    crate::install_crypto();
    machine.home = machine.locate(machine.variable("RUNNER_HOME").unwrap_or("/runner"));
    machine.env.remove(ADD_CERTIFICATES);
    // The signal reaches the entry point alone, which decides when the listener gets one.
    let sigterm = std::mem::replace(&mut machine.sigterm, CancellationToken::new());
    let ended = CancellationToken::new();
    let startup = async {
        if let Err(error) = start(machine.clone(), &scripts).await {
            machine.log.line(&format!("ERROR --- {error:#}"));
        }
        ended.cancel();
    };
    let on_signal = async {
        if ended.run_until_cancelled(sigterm.cancelled()).await.is_some() {
            stop(&machine, &ended).await;
        }
    };
    tokio::join!(startup, on_signal);
    machine.log.line("NOTICE --- The runner has ended. Exiting with code 0.");
    let _ = fs::remove_file(Config::marker(&machine));
    0
}

async fn start(mut machine: Machine, scripts: &ClassicScripts) -> Result<()> {
    for (variable, file) in [("JOB_STARTED", "job-started.sh"), ("JOB_COMPLETED", "job-completed.sh")] {
        let path = machine.locate(&scripts.hooks).join(file).display().to_string();
        machine.env.insert(format!("ACTIONS_RUNNER_HOOK_{variable}"), path);
    }
    sleep(seconds(&machine, STARTUP_DELAY, 0)).await;
    let request = request(&machine)?;
    ensure!(machine.home.is_dir(), "{} is not there. Mount a volume on it.", machine.home.display());
    report(&machine, scripts, "Registering").await;
    register(&machine, &request).await?;
    wait_for_docker(&machine).await?;
    report(&machine, scripts, "Idle").await;

    machine.env.retain(|name, _| !HIDDEN_FROM_JOBS.contains(&name.as_str()));
    machine.env.extend(read_variables(&machine.locate("/etc/environment")));
    keep_listening(machine).await;
    Ok(())
}

fn request(machine: &Machine) -> Result<Request> {
    let required =
        |name| machine.variable(name).map(str::to_owned).with_context(|| format!("{name} must be set"));
    let name = required("RUNNER_NAME")?;
    let scope = match ["RUNNER_ORG", "RUNNER_REPO", "RUNNER_ENTERPRISE"].map(|name| machine.variable(name)) {
        [Some(organisation), Some(repository), Some(_)] => format!("{organisation}/{repository}"),
        [Some(path), ..] | [_, Some(path), _] => path.to_owned(),
        [_, _, Some(enterprise)] => format!("enterprises/{enterprise}"),
        _ => bail!("one of RUNNER_ORG, RUNNER_REPO and RUNNER_ENTERPRISE must be set"),
    };
    let token = required(TOKEN)?;
    // The real image falls back to github.com, which a stand-in must never call.
    let github = required("GITHUB_URL")?;
    let group = machine.variable("RUNNER_GROUP").filter(|_| machine.variable("RUNNER_REPO").is_none());
    let labels = machine.variable("RUNNER_LABELS").unwrap_or_default().split(',');
    Ok(Request {
        url: format!("{}/{scope}", github.strip_suffix('/').unwrap_or(&github)),
        token,
        name,
        group: group.or(machine.variable("RUNNER_GROUPS")).map(str::to_owned),
        labels: labels.filter(|label| !label.is_empty()).map(str::to_owned).collect(),
        work_folder: machine.variable("RUNNER_WORKDIR").unwrap_or("_work").to_owned(),
        ephemeral: is_on(machine, "RUNNER_EPHEMERAL") && !is_on(machine, "RUNNER_FEATURE_FLAG_ONCE"),
        disable_update: is_on(machine, "DISABLE_RUNNER_UPDATE"),
    })
}

/// Success is judged by `.runner` alone, so one that was there before counts too.
async fn register(machine: &Machine, request: &Request) -> Result<()> {
    for _ in 0..REGISTRATION_TRIES {
        if let Err(error) = registration::register(machine, request).await {
            machine.log.line(&format!("{error:#}"));
        }
        if Config::marker(machine).exists() {
            return Ok(());
        }
        sleep(RETRY_DELAY).await;
    }
    bail!("Configuration failed!")
}

async fn wait_for_docker(machine: &Machine) -> Result<()> {
    if !is_on(machine, "DOCKER_ENABLED") || is_on(machine, SKIP_DOCKER_WAIT) {
        return Ok(());
    }
    let limit = seconds(machine, "WAIT_FOR_DOCKER_SECONDS", 120);
    let ready = async {
        while !docker_is_ready(machine).await {
            sleep(RETRY_DELAY).await;
        }
    };
    let outcome = tokio::time::timeout(limit, ready).await;
    outcome.ok().with_context(|| format!("Docker did not answer within {} seconds.", limit.as_secs()))
}

/// A failure here stops nothing.
async fn report(machine: &Machine, scripts: &ClassicScripts, phase: &str) {
    if machine.in_process.is_some() {
        return;
    }
    let program = scripts.update_status(machine);
    loop {
        match machine.command(&program).arg(phase).output().await {
            // A process that another thread is starting can still hold a newly written script open.
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => sleep(GLANCE).await,
            Err(error) => return machine.log.line(&format!("{program}: {error}")),
            Ok(output) => {
                let printed = [output.stdout, output.stderr].concat();
                return String::from_utf8_lossy(&printed).lines().for_each(|line| machine.log.line(line));
            }
        }
    }
}

/// As in the real image, a runner that never registers makes this wait until the container is killed.
async fn stop(machine: &Machine, ended: &CancellationToken) {
    machine.log.line("NOTICE --- Got SIGTERM. Waiting until the runner is registered, to remove it.");
    while !Config::marker(machine).exists() {
        sleep(GLANCE).await;
    }
    if let Err(error) = registration::remove(machine, machine.variable(TOKEN).unwrap_or_default()).await {
        machine.log.line(&format!("Failed: Removing runner from the server: {error:#}"));
        ended.run_until_cancelled(sleep(seconds(machine, "RUNNER_GRACEFUL_STOP_TIMEOUT", 15))).await;
    }
    machine.sigterm.cancel();
}

fn is_on(machine: &Machine, name: &str) -> bool {
    machine.variable(name) == Some("true")
}

fn seconds(machine: &Machine, name: &str, default: u32) -> Duration {
    Duration::from_secs(machine.variable(name).and_then(|text| text.parse().ok()).unwrap_or(default).into())
}
