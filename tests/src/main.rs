//! The part of `./dev` that is more than a line of shell.

#![expect(clippy::disallowed_methods, reason = "a real cluster runs on the real clock")]

mod demo;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use paddock_tests::cluster::Nodes;
use paddock_tests::{bench, history_bench, lasting, warm_bench};

#[derive(Parser)]
#[command(bin_name = "./dev")]
enum Command {
    /// Run a batch of jobs on a new cluster, then remove it
    Demo,
    /// Measure Paddock beside a bare client and, if it is given, ARC
    Bench(bench::Options),
    /// Measure the command with a million records
    BenchHistory(history_bench::Options),
    /// Replay weeks of jobs with warm runners and with fixed minimums
    BenchWarm(warm_bench::Options),
    /// Run jobs in both modes while one thing after another goes wrong
    Soak {
        #[arg(long, default_value = "5000")]
        jobs: std::num::NonZeroUsize,
        /// Keep the history in PostgreSQL, not SQLite
        #[arg(long)]
        postgres: bool,
    },
    /// Start a cluster that stays, with the simulator and Paddock
    Up {
        /// Leave out Paddock
        #[arg(long)]
        bare: bool,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Demo => best_nodes().and_then(demo::run),
        Command::Bench(options) => bench::run(&options),
        Command::BenchHistory(options) => {
            Nodes::Simulated.check().and_then(|()| history_bench::run(&options))
        }
        Command::BenchWarm(options) => warm_bench::run(&options),
        Command::Soak { jobs, postgres } => {
            Nodes::Simulated.check().and_then(|()| paddock_tests::soak::run(jobs.get(), postgres))
        }
        Command::Up { bare } => up(bare),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn best_nodes() -> Result<Nodes> {
    Nodes::Simulated.check()?;
    let Err(why) = Nodes::Real.check() else { return Ok(Nodes::Real) };
    println!("Nodes will be simulated: {why}.");
    Ok(Nodes::Simulated)
}

fn up(bare: bool) -> Result<()> {
    let folder = std::env::var_os("PADDOCK_CLUSTER").context("run this as `./dev up`")?;
    let nodes = lasting::up(folder.into(), best_nodes()?, !bare)?;
    let inside = if bare { "The simulator is" } else { "The simulator and Paddock are" };
    println!("{inside} up, on a cluster with {nodes}. Try: ./dev exec kubectl get pods --all-namespaces");
    Ok(())
}
