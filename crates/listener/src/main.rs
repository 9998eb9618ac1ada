use clap::Parser;
use paddock_listener::Flags;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    paddock_listener::run(Flags::parse()).await
}
