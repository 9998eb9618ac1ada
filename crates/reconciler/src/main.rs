use clap::Parser;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    paddock_reconciler::run(paddock_reconciler::Options::parse()).await
}
