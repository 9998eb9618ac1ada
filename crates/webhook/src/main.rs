use clap::Parser;
use paddock_webhook::Flags;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    paddock_webhook::run(Flags::parse()).await
}
