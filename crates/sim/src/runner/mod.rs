//! A stand-in for GitHub's runner and the scripts around it, with their contract and their bad habits.

mod broker;
pub(crate) mod classic;
mod config;
mod job;
mod listener;
mod machine;
mod network;
mod step;

use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
pub(crate) use machine::{Log, Machine};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::classic::ClassicScripts;
use self::listener::Exit;
use crate::InProcess;

const JIT_CONFIG: &str = "ACTIONS_RUNNER_INPUT_JITCONFIG";
const TRAP_SIGNALS: &str = "RUNNER_MANUALLY_TRAP_SIG";
pub(crate) const WAIT_FOR_DOCKER: &str = "RUNNER_WAIT_FOR_DOCKER_IN_SECONDS";
const RELAUNCH_DELAY: Duration = Duration::from_secs(5);
pub(crate) const EXIT_TERMINATED: u8 = 143;
const EXIT_OUTDATED: u8 = 7;
const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "ARM64" } else { "X64" };

/// A stand-in runner in this process. Dropping it is like SIGKILL.
pub struct StandIn {
    task: AbortOnDropHandle<u8>,
    sigterm: CancellationToken,
    log: Log,
    _root: TempDir,
}

impl StandIn {
    /// Starts a runner with this encoded JIT config, as the image would with these variables added.
    pub fn start(jit_config: &str, env: &[(&str, &str)]) -> Result<Self> {
        Self::spawn(&[env, &[(JIT_CONFIG, jit_config)]].concat(), |machine| Ok(run(machine)))
    }

    /// The same in a simulation.
    pub fn in_process(jit_config: &str, github: InProcess) -> Result<Self> {
        Self::spawn(&[(JIT_CONFIG, jit_config)], |machine| Ok(run(machine.in_simulation(github)?)))
    }

    /// Starts a runner as the classic image would, with these variables and a volume on `/runner`.
    pub fn classic(env: &[(&str, &str)]) -> Result<Self> {
        Self::spawn(env, |machine| {
            std::fs::create_dir(machine.locate("/runner"))?;
            Ok(classic::run(machine.with_classic_scripts()?, ClassicScripts::of_image("")))
        })
    }

    fn spawn<F>(env: &[(&str, &str)], container: impl FnOnce(Machine) -> Result<F>) -> Result<Self>
    where
        F: Future<Output = u8> + Send + 'static,
    {
        let root = TempDir::with_prefix("paddock-runner-")?;
        let env = env.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        let (log, sigterm) = (Log::in_memory(), CancellationToken::new());
        let container = container(Machine::simulated(root.path(), env, log.clone(), sigterm.clone())?)?;
        Ok(Self { task: AbortOnDropHandle::new(tokio::spawn(container)), sigterm, log, _root: root })
    }

    /// Like SIGTERM.
    pub fn terminate(&self) {
        self.sigterm.cancel();
    }

    /// Waits for the container's exit code, and returns it with the log.
    pub async fn wait(self) -> Result<(u8, String)> {
        Ok((self.task.await?, self.log.text()))
    }

    /// What the container has printed so far.
    pub fn log(&self) -> String {
        self.log.text()
    }
}

/// Runs as this process's one job, in the current directory, and returns the container's exit code.
pub async fn run_runner(jit_config: Option<String>, sigterm: CancellationToken) -> Result<u8> {
    let mut machine = Machine::of_this_process(sigterm)?;
    machine.env.extend(jit_config.map(|config| (JIT_CONFIG.to_owned(), config)));
    if nix::unistd::geteuid().is_root() && machine.variable("RUNNER_ALLOW_RUNASROOT").is_none() {
        machine.log.line("Must not run interactively with sudo");
        return Ok(machine.variable(TRAP_SIGNALS).is_some().into());
    }
    Ok(run(machine).await)
}

/// Runs as a classic image's entry point, and returns the container's exit code.
pub async fn run_classic_runner(scripts: ClassicScripts, sigterm: CancellationToken) -> Result<u8> {
    Ok(classic::run(Machine::of_this_process(sigterm)?, scripts).await)
}

/// The part of `run.sh`, as the official image's command.
pub(crate) async fn run(mut machine: Machine) -> u8 {
    crate::install_crypto();
    if machine.variable(TRAP_SIGNALS).is_none() {
        // Without the trap, bash as PID 1 ignores the signal.
        machine.sigterm = CancellationToken::new();
    }
    machine.sigterm.run_until_cancelled(wait_for_docker(&machine)).await;
    keep_listening(machine).await
}

/// Relaunches the listener, and hides most of its failures behind exit code 0.
async fn keep_listening(mut machine: Machine) -> u8 {
    machine.load_dot_env();
    let jit_config = machine.env.remove(JIT_CONFIG);
    let show_outdated = machine.variable("ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE") == Some("1");
    let (verdict, code) = loop {
        let exit = listener::run(&machine, jit_config.as_deref()).await;
        if machine.sigterm.is_cancelled() {
            machine.log.line("Exiting...");
            return EXIT_TERMINATED;
        }
        match exit {
            Exit::Finished => break ("exit with 0 return code", 0),
            Exit::Outdated if show_outdated => {
                break ("exit with deprecated version exit code", EXIT_OUTDATED);
            }
            Exit::Fatal | Exit::Outdated => break ("exit with terminated error", 0),
            Exit::SessionConflict => break ("exit with Session Conflict error", 0),
            Exit::Retryable => {
                machine.log.line("Runner listener exit with retryable error, re-launch runner in 5 seconds.");
                machine.sigterm.run_until_cancelled(tokio::time::sleep(RELAUNCH_DELAY)).await;
            }
        }
    };
    machine.log.line(&format!("Runner listener {verdict}, stop the service, no retry needed."));
    machine.log.line("Exiting runner...");
    code
}

/// Starts regardless once the tries are used up.
async fn wait_for_docker(machine: &Machine) {
    let tries = machine.variable(WAIT_FOR_DOCKER).and_then(|tries| tries.parse::<u32>().ok());
    for _ in 0..tries.unwrap_or_default() {
        if docker_is_ready(machine).await {
            machine.log.line("Docker is ready.");
            return;
        }
        machine.log.line("Waiting for docker to be ready.");
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn docker_is_ready(machine: &Machine) -> bool {
    let status = machine.command("docker").arg("ps").stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.await.is_ok_and(|status| status.success())
}
