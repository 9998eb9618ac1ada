use clap::Parser;
use paddock_hookd::Flags;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    paddock_hookd::run(Flags::parse()).await
}
