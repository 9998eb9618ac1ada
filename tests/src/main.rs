//! The part of `./dev` that is more than a line of shell.

mod demo;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use paddock_tests::cluster::Nodes;
use paddock_tests::lasting;

#[derive(Parser)]
#[command(bin_name = "./dev")]
enum Command {
    /// Run a batch of jobs on a new cluster, then remove it
    Demo,
    /// Start a cluster that stays, with the simulator and Paddock
    Up {
        /// Leave out Paddock
        #[arg(long)]
        bare: bool,
        #[arg(long, env = "PADDOCK_CLUSTER", hide = true)]
        folder: PathBuf,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Demo => best_nodes().and_then(demo::run),
        Command::Up { bare, folder } => up(folder, bare),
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

fn up(folder: PathBuf, bare: bool) -> Result<()> {
    let nodes = lasting::up(folder, best_nodes()?, !bare)?;
    let inside = if bare { "The simulator is" } else { "The simulator and Paddock are" };
    println!("{inside} up, on a cluster with {nodes}. Try: ./dev exec kubectl get pods --all-namespaces");
    Ok(())
}
