//! `paddock-sim`: the simulator, its remote control, and the stand-ins for runner, Docker and kubelet.

mod cli;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use paddock_sim::{ClassicScripts, NodeOptions, Nodes};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

/// A GitHub simulator, its remote control, a stand-in runner and simulated nodes
///
/// The remote control finds the simulator through SIM_URL and SIM_TOKEN.
#[derive(Parser)]
#[command(name = "paddock-sim", version)]
enum Command {
    /// Run the simulator, and print its URLs as one line of JSON
    Serve(Box<cli::serve::Serve>),
    #[command(flatten)]
    Remote(Box<cli::remote::Remote>),
    /// Play the kubelets and the scheduler of the cluster in KUBECONFIG
    Nodes(NodeOptions),
    /// Stand in for the runner image's run.sh, in the current directory
    Runner {
        /// Instead of ACTIONS_RUNNER_INPUT_JITCONFIG
        #[arg(long)]
        jitconfig: Option<String>,
    },
    /// Stand in for the classic image's entry point
    ClassicRunner(ClassicScripts),
    /// Stand in for the classic image's update-status
    UpdateStatus {
        phase: String,
        #[arg(default_value = "")]
        message: String,
    },
    /// Stand in for the Docker daemon
    Dockerd {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Stand in for `docker info` and `docker ps`
    Docker {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn"));
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(io::stderr).init();
    run(Command::parse_from(arguments())).await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// Under the name `docker` or `dockerd`, the program is that subcommand.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let name = arguments.first().and_then(|program| Path::new(program).file_name());
    if let Some(name) = name.filter(|name| *name == "docker" || *name == "dockerd") {
        arguments.insert(1, name.to_owned());
    }
    arguments
}

async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Serve(serve) => {
            allow_many_connections();
            let stop = stop_signal()?;
            let _simulator = serve.start().await?;
            stop.cancelled().await;
        }
        Command::Remote(remote) => remote.run().await?,
        Command::Nodes(options) => {
            allow_many_connections();
            let stop = stop_signal()?;
            let client =
                kube::Client::try_default().await.context("cannot find a cluster; set KUBECONFIG")?;
            let _nodes = Nodes::start(client, options).await?;
            print("nodes are ready")?;
            stop.cancelled().await;
        }
        Command::Runner { jitconfig } => {
            return Ok(paddock_sim::run_runner(jitconfig, stop_signal()?).await?.into());
        }
        Command::ClassicRunner(scripts) => {
            return Ok(paddock_sim::run_classic_runner(scripts, stop_signal()?).await?.into());
        }
        Command::UpdateStatus { phase, message } => cli::update_status::run(&phase, &message).await?,
        Command::Dockerd { arguments } => {
            stop_signal()?.run_until_cancelled(cli::docker::daemon(&arguments)).await.transpose()?;
        }
        Command::Docker { arguments } => cli::docker::client(&arguments).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Each runner holds a connection, and the usual soft limit is 1,024 open files.
fn allow_many_connections() {
    let files = Resource::RLIMIT_NOFILE;
    if let Err(error) = getrlimit(files).and_then(|(_, hard)| setrlimit(files, hard, hard)) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// Cancelled by SIGTERM or SIGINT.
fn stop_signal() -> Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

/// A reader that has left, such as `head`, is no error.
fn print(line: &str) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
