//! What surrounds a runner: a container, or a directory and a task that play one.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::Context;
use jiff::Timestamp;
use paddock_clock as clock;
use parking_lot::Mutex;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::InProcess;

/// A container's output.
#[derive(Clone)]
pub(crate) enum Log {
    Stdout,
    Memory(Arc<Mutex<Vec<(Timestamp, String)>>>),
}

impl Log {
    pub fn in_memory() -> Self {
        Self::Memory(Arc::default())
    }

    pub fn line(&self, line: &str) {
        match self {
            Self::Stdout => _ = writeln!(io::stdout(), "{line}"),
            Self::Memory(lines) => lines.lock().push((clock::now(), line.to_owned())),
        }
    }

    pub(super) fn stamped(&self, line: &str) {
        self.line(&format!("{}: {line}", clock::now().strftime("%Y-%m-%d %H:%M:%SZ")));
    }

    pub fn text(&self) -> String {
        self.read(false)
    }

    pub fn read(&self, timestamps: bool) -> String {
        let Self::Memory(lines) = self else { return String::new() };
        let show = |(at, line): &(Timestamp, String)| {
            if timestamps { format!("{at:.9} {line}\n") } else { format!("{line}\n") }
        };
        lines.lock().iter().map(show).collect()
    }

    /// A kubelet serves only the newest file of a log, which here begins with `line`.
    pub fn rotate(&self, line: &str) {
        if let Self::Memory(lines) = self {
            lines.lock().clear();
        }
        self.line(line);
    }
}

#[derive(Clone)]
pub(crate) struct Machine {
    /// Where the container's `/` is.
    pub(super) root: PathBuf,
    /// The runner's own directory.
    pub(super) home: PathBuf,
    pub(super) env: BTreeMap<String, String>,
    pub(super) log: Log,
    pub(super) sigterm: CancellationToken,
    /// Set in a simulation. Its clock would not wait for another process, so no program runs there.
    pub(super) in_process: Option<InProcess>,
}

impl Machine {
    /// A diagnostic line of the `RUNNER` or the `WORKER` program, which only the official image prints.
    pub(super) fn trace(&self, program: &str, line: &str) {
        if self.variable("ACTIONS_RUNNER_PRINT_LOG_TO_STDOUT").is_some() {
            self.log.line(&format!("[{program} {:.0} INFO] {line}", clock::now()));
        }
    }

    /// The container that this process runs in.
    pub(super) fn of_this_process(sigterm: CancellationToken) -> anyhow::Result<Self> {
        let env = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let home = std::env::current_dir().context("cannot find the current directory")?;
        Ok(Self { root: "/".into(), home, env, log: Log::Stdout, sigterm, in_process: None })
    }

    /// The runner image, unpacked at `root`, with this process's programs and `env` on top of the image's variables.
    pub fn simulated(
        root: &Path,
        env: impl IntoIterator<Item = (String, String)>,
        log: Log,
        sigterm: CancellationToken,
    ) -> io::Result<Self> {
        let home = root.join("home/runner");
        fs::create_dir_all(&home)?;
        let image = [
            (super::TRAP_SIGNALS, "1".to_owned()),
            ("HOME", home.display().to_string()),
            ("PATH", std::env::var("PATH").unwrap_or_default()),
        ];
        let env = image.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(env).collect();
        Ok(Self { root: root.to_owned(), home, env, log, sigterm, in_process: None })
    }

    /// The same in a simulation, where the only volume is the one that a classic image needs.
    pub fn in_simulation(self, github: InProcess) -> io::Result<Self> {
        fs::create_dir_all(self.locate(self.variable("RUNNER_HOME").unwrap_or("/runner")))?;
        Ok(Self { in_process: Some(github), ..self })
    }

    /// `path` below `base`, even if it is absolute or tries to climb out.
    pub fn below(base: &Path, path: &str) -> PathBuf {
        let steps = Path::new(path).components().filter(|step| matches!(step, Component::Normal(_)));
        base.components().chain(steps).collect()
    }

    pub fn write_file(file: &Path, content: &[u8], mode: u32) -> io::Result<()> {
        file.parent().map(fs::create_dir_all).transpose()?;
        fs::write(file, content)?;
        fs::set_permissions(file, fs::Permissions::from_mode(mode))
    }

    /// Where a path of the container's really is. A variable may have been pointed there already.
    pub(super) fn locate(&self, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix(&self.root).ok().and_then(Path::to_str) {
            Some(inside) => Self::below(&self.root, inside),
            None => Self::below(if path.starts_with('/') { &self.root } else { &self.home }, path),
        }
    }

    /// An empty variable counts as unset.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn load_dot_env(&mut self) {
        self.env.extend(read_variables(&self.home.join(".env")));
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).stdin(Stdio::null()).kill_on_drop(true);
        command
    }
}

/// The `NAME=value` lines of a file that need not exist.
pub(super) fn read_variables(file: &Path) -> Vec<(String, String)> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
