use clap::Parser;

/// Listens to GitHub for the jobs of every scale set, and sets how many runners each should have.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    service: paddock_service::Options,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    paddock_listener::run(Cli::parse().service).await
}
