use clap::Parser;
use paddock_hookd::Flags;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    paddock_hookd::run(Flags::parse()).await
}
