//! Running programs, to their end or in the background.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::eventually;

/// A command that is not sent through this machine's proxy, since all that it talks to is local.
pub fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    for variable in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(variable).env_remove(variable.to_uppercase());
    }
    command
}

/// Each simulated runner holds a connection to this process, and the usual soft limit is 1,024 open files.
pub fn allow_many_connections() -> Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?)
}

pub trait Run {
    /// Runs to the end and returns standard output. The error holds standard error.
    fn run_with_input(&mut self, input: &str) -> Result<String>;

    fn run(&mut self) -> Result<String> {
        self.run_with_input("")
    }
}

impl Run for Command {
    fn run_with_input(&mut self, input: &str) -> Result<String> {
        let program = Path::new(self.get_program()).display().to_string();
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().with_context(|| format!("cannot run {program}"))?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
            child.wait_with_output()
        })?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program} failed ({}): {}", output.status, complaint.trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// A program in the background, killed with its children when this is dropped.
///
/// It appends to `NAME.log`. `NAME.pid` beside that lets `scripts/teardown` end it if we die first.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(folder: &Path, name: &str, command: &mut Command) -> Result<Self> {
        let log = folder.join(format!("{name}.log"));
        if let Some(left_running) = writer_of(&log) {
            killpg(left_running, Signal::SIGKILL)?;
            eventually(|| has_ended(left_running).then_some(()).with_context(|| format!("{name} survives")))?;
        }
        let output = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        let child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let process = Self { child, log };
        fs::write(process.log.with_extension("pid"), process.child.id().to_string())?;
        Ok(process)
    }

    /// Whether the process of that name, perhaps started by an earlier `./dev up`, still runs.
    pub fn is_running(folder: &Path, name: &str) -> bool {
        writer_of(&folder.join(format!("{name}.log"))).is_some()
    }

    /// Waits for `check` to succeed, but not for a process that has died.
    pub fn wait_until<T>(&mut self, mut check: impl FnMut() -> Result<T>) -> Result<T> {
        let outcome = eventually(|| match self.check_alive() {
            Ok(()) => check().map(Ok),
            Err(died) => Ok(Err(died)),
        });
        outcome.flatten().map_err(|error| {
            anyhow!("{error:#}\n{}", last_lines(&fs::read_to_string(&self.log).unwrap_or_default(), 20))
        })
    }

    pub fn check_alive(&mut self) -> Result<()> {
        let status = self.child.try_wait()?;
        status.map_or(Ok(()), |status| anyhow::bail!("the writer of {} ended ({status})", self.log.display()))
    }

    /// Sends SIGTERM, as a kubelet would, and waits for the exit.
    pub fn terminate(mut self) -> Result<ExitStatus> {
        self.signal(Signal::SIGTERM);
        eventually(|| self.child.try_wait()?.context("the process ignores SIGTERM"))
    }

    /// The same, for a program that must then exit with success.
    pub fn stop(self) -> Result<()> {
        let log = self.log.clone();
        let status = self.terminate()?;
        ensure!(status.success(), "on SIGTERM the writer of {} ended with {status}", log.display());
        Ok(())
    }

    /// Sends SIGINT, and waits for the exit.
    pub(crate) fn interrupt(mut self) -> Result<()> {
        self.signal(Signal::SIGINT);
        eventually(|| self.child.try_wait()?.context("the process ignores SIGINT")).map(drop)
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn pause(&mut self) {
        self.signal(Signal::SIGSTOP);
    }

    pub fn resume(&mut self) {
        self.signal(Signal::SIGCONT);
    }

    fn signal(&mut self, signal: Signal) {
        // Once the child is reaped, its ID may be somebody else's.
        if let Ok(None) = self.child.try_wait() {
            let _ = killpg(Pid::from_raw(self.child.id().cast_signed()), signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let _ = self.child.wait();
    }
}

fn writer_of(log: &Path) -> Option<Pid> {
    let pid = fs::read_to_string(log.with_extension("pid")).ok()?.parse().ok()?;
    let output = fs::read_link(format!("/proc/{pid}/fd/1")).ok()?;
    (output == log.canonicalize().ok()?).then_some(Pid::from_raw(pid))
}

/// Its ports stay taken until the last of its threads has gone.
fn has_ended(pid: Pid) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok();
    status.is_none_or(|it| it.contains("State:\tZ") && it.contains("Threads:\t1\n"))
}

pub(crate) fn last_lines(text: &str, count: usize) -> String {
    let skipped = text.lines().count().saturating_sub(count);
    text.lines().skip(skipped).collect::<Vec<_>>().join("\n")
}
