//! The `paddock` command.

mod status;

use clap::{Parser, Subcommand};

/// Shows the state of Paddock's runner pools.
#[derive(Parser)]
#[command(name = "paddock", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List scale sets, and say what is wrong with those that are not ready
    Status(status::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    match Arguments::parse().command {
        Command::Status(options) => status::run(options).await,
    }
}
