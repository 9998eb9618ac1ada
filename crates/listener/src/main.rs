use clap::Parser;
use paddock_listener::Flags;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    paddock_listener::run(Flags::parse()).await
}
