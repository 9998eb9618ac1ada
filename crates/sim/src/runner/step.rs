//! Running one script of a job: a hook or a step.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio_util::sync::CancellationToken;

use super::Machine;
use super::config::RunnerFile;
use super::machine::read_variables;

const STEP_SCRIPT: &str = "step.sh";
const MAX_OUTPUT: u64 = 128 << 10;
/// What an interrupted step is sent, and how long it then has.
const ESCALATION: [(Signal, Duration); 2] =
    [(Signal::SIGINT, Duration::from_millis(7500)), (Signal::SIGTERM, Duration::from_millis(2500))];

/// A step and whatever it started. All of it dies with the job.
struct ProcessGroup(Pid);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

/// A job's directories and variables.
pub(super) struct Workspace<'a> {
    machine: &'a Machine,
    directory: PathBuf,
    temp: PathBuf,
    env: BTreeMap<String, String>,
    /// What was written to `GITHUB_ENV`. Steps see it, and hooks do not.
    exported: BTreeMap<String, String>,
    groups: Vec<ProcessGroup>,
}

impl<'a> Workspace<'a> {
    pub fn prepare(
        machine: &'a Machine,
        runner: &RunnerFile,
        variables: &[(String, String)],
    ) -> Result<Self> {
        let mut env: BTreeMap<String, String> = variables.iter().cloned().collect();
        let repository =
            env.get("GITHUB_REPOSITORY").and_then(|name| name.rsplit('/').next()).unwrap_or_default();
        let work = machine.locate(&runner.work_folder);
        let (pipeline, temp) = (Machine::below(&work, repository), work.join("_temp"));
        let directory = Machine::below(&pipeline, repository);
        for path in [&directory, &temp] {
            fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))?;
        }
        fs::write(temp.join("event.json"), "{}")?;

        let paths = [
            ("GITHUB_WORKSPACE", &directory),
            ("GITHUB_EVENT_PATH", &temp.join("event.json")),
            ("GITHUB_ENV", &temp.join("env")),
            ("GITHUB_PATH", &temp.join("path")),
            ("RUNNER_WORKSPACE", &pipeline),
            ("RUNNER_TEMP", &temp),
            ("RUNNER_TOOL_CACHE", &work.join("_tool")),
        ];
        let facts = [
            ("CI", "true"),
            ("GITHUB_ACTIONS", "true"),
            ("RUNNER_NAME", &runner.agent_name),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", super::ARCHITECTURE),
            ("RUNNER_ENVIRONMENT", "self-hosted"),
            ("PATH", machine.variable("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin")),
        ];
        env.extend(paths.map(|(name, path)| (name.to_owned(), path.display().to_string())));
        env.extend(facts.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok(Self { machine, directory, temp, env, exported: BTreeMap::new(), groups: Vec::new() })
    }

    pub fn save_script(&self, script: &str) -> Result<PathBuf> {
        let file = self.temp.join(STEP_SCRIPT);
        fs::write(&file, script)?;
        Ok(file)
    }

    /// The extension picks the interpreter. The execute bit and any `#!` line count for nothing.
    pub async fn run(&mut self, file: &Path, stop: &CancellationToken) -> Result<()> {
        ensure!(file.is_file(), "File doesn't exist: {}", file.display());
        let (program, flags): (_, &[&str]) = match file.extension().and_then(|extension| extension.to_str()) {
            Some("sh") => (if self.has_program("bash") { "bash" } else { "sh" }, &["-e"]),
            Some("ps1") => ("pwsh", &["-File"]),
            Some("js") => ("node", &[]),
            _ => bail!(
                "{} is not a valid path to a script. Make sure it ends in '.sh', '.ps1' or '.js'.",
                file.display()
            ),
        };
        // A file, unlike a pipe, lets the step end while a process that it started lives on.
        let output = File::create(self.temp.join("output"))?;
        let mut command = self.machine.command(program);
        if file == self.temp.join(STEP_SCRIPT) {
            command.envs(&self.exported);
        }
        command.args(flags).arg(file).envs(&self.env).current_dir(&self.directory).process_group(0);
        let child = command.stdout(output.try_clone()?).stderr(output).spawn();
        let mut child = child.with_context(|| format!("cannot start {program}"))?;
        let group = Pid::from_raw(child.id().context("the step has no process")?.cast_signed());
        self.groups.push(ProcessGroup(group));

        let Some(status) = stop.run_until_cancelled(child.wait()).await.transpose()? else {
            for (signal, patience) in ESCALATION {
                if killpg(group, signal).is_err()
                    || tokio::time::timeout(patience, child.wait()).await.is_ok()
                {
                    break;
                }
            }
            self.groups.pop();
            bail!("The operation was canceled.");
        };
        // An empty group's id can be reused, so it must not be signalled later.
        if killpg(group, None).is_err() {
            self.groups.pop();
        }
        self.read_file_commands();
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default();
        ensure!(status.success(), "Process completed with exit code {code}.");
        Ok(())
    }

    /// What the last script printed.
    pub fn take_output(&self) -> String {
        let (path, mut bytes) = (self.temp.join("output"), Vec::new());
        let _ = File::open(&path).and_then(|file| file.take(MAX_OUTPUT).read_to_end(&mut bytes));
        let _ = fs::remove_file(path);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn has_program(&self, name: &str) -> bool {
        self.env
            .get("PATH")
            .is_some_and(|path| std::env::split_paths(path).any(|folder| folder.join(name).is_file()))
    }

    /// Takes in what the script wrote to `GITHUB_ENV` and `GITHUB_PATH`.
    fn read_file_commands(&mut self) {
        let (env_file, path_file) = (self.temp.join("env"), self.temp.join("path"));
        self.exported.extend(read_variables(&env_file));
        let path = self.env.entry("PATH".to_owned()).or_default();
        for folder in fs::read_to_string(&path_file).unwrap_or_default().lines() {
            path.insert_str(0, &format!("{folder}:"));
        }
        for file in [env_file, path_file] {
            let _ = fs::remove_file(file);
        }
    }
}
