//! The `paddock` command.

mod cluster;
mod exit;
mod output;
mod status;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Shows the state of Paddock's runner pools, and why jobs wait.
#[derive(Parser)]
#[command(name = "paddock", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: cluster::Connection,
}

#[derive(Subcommand)]
enum Command {
    /// List every pool with its jobs, runners and health
    Status(status::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { command, connection } = Arguments::parse();
    exit::finish(match command {
        Command::Status(options) => status::run(&connection, options).await,
    })
}
