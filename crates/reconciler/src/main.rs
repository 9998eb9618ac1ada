use clap::Parser;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    paddock_reconciler::run(paddock_reconciler::Options::parse()).await
}
